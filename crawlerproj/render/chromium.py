"""Finds, starts and stops a Chromium that can reach no network."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from crawlerproj.errors import RunError
from crawlerproj.render.plugins import browser_provider
from crawlerproj.render.setup import Setup

if TYPE_CHECKING:
    from playwright.async_api import Browser

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_HOW_TO_INSTALL = "install it (apt-get install chromium) or name it with -s CHROMIUM_PATH=FILE"
_NO_SANDBOX = (
    "Chromium's sandbox does not start on this system; to run pages without it, give "
    """-s 'PLAYWRIGHT_LAUNCH_OPTIONS={"chromium_sandbox": false}'"""
)
# For whatever gets past the routes: no name or address resolves, not even the proxy's.
OFFLINE_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)


class Chromium:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._provider = browser_provider(setup.settings)
        self._options = options = self._provider.config.launch_options
        options["executable_path"] = _find(
            setup.settings["CHROMIUM_PATH"] or options.get("executable_path")
        )
        options["args"] = [*options.get("args", ()), *OFFLINE_FLAGS]
        # Signals are the crawl's to handle. The browser ends when its pipe to us closes.
        options.update(handle_sigint=False, handle_sigterm=False)
        self._driver: asyncio.Task[None] | None = None
        self._browser: Browser | None = None
        self._launching = asyncio.Lock()

    async def running(self) -> "Browser":
        """Starts it, also after a crash. Raises RunError."""
        async with self._launching:
            if self._browser is None or not self._browser.is_connected():
                try:
                    self._browser = await self._launch()
                except RunError:
                    raise
                except Exception as error:  # A lost driver is a bare Exception.
                    cause = str(error).partition("\n")[0]
                    path = self._options["executable_path"]
                    raise RunError(f"cannot start {path} ({cause}); {_HOW_TO_INSTALL}") from None
            return self._browser

    async def close(self) -> None:
        """The driver closes the browser before it exits."""
        if self._driver is not None:
            with suppress(Exception):
                await self._driver
                await self._provider.close()

    async def _launch(self) -> "Browser":
        from playwright.async_api import Error

        self._driver = self._driver or asyncio.create_task(self._provider.start())
        await asyncio.shield(self._driver)  # Half started, it could not be stopped.
        launch: Callable[[], Awaitable[Browser]] = self._provider.launch_browser
        # Playwright turns the sandbox off unless it is asked. It never works for root.
        if "chromium_sandbox" in self._options or not os.geteuid():
            return await launch()
        self._options["chromium_sandbox"] = True
        with suppress(Error):
            return await launch()
        # No page is shown to this one. That it starts tells us that the sandbox is the cause.
        self._options["chromium_sandbox"] = False
        await (await launch()).close()
        raise RunError(_NO_SANDBOX)


def _find(given: str | None) -> str:
    for name in (given,) if given else NAMES:
        if path := shutil.which(name):
            return path
    place = f"at {given}" if given else "on PATH"
    raise RunError(f"render=browser finds no Chromium {place}; {_HOW_TO_INSTALL}")
