"""Renders each page in a fresh profile of a Chromium that can reach no network."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from crawlerproj.errors import RunError
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.engine import CrawlContext, Document, Rendered
from crawlerproj.render.loader import ResourceLoader
from crawlerproj.render.plugins import browser_provider

if TYPE_CHECKING:
    from playwright.async_api import Browser

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_HOW_TO_INSTALL = "install it (apt-get install chromium) or name it with -s CHROMIUM_PATH=FILE"
_NO_SANDBOX = (
    "Chromium's sandbox does not start on this system; to run pages without it, give "
    """-s 'PLAYWRIGHT_LAUNCH_OPTIONS={"chromium_sandbox": false}'"""
)
# If a request gets past Playwright's routes, no name or address resolves, not even the proxy's.
OFFLINE_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)


class Chromium:
    def __init__(self, crawl: CrawlContext) -> None:
        self._crawl = crawl
        self._provider = browser_provider(crawl.settings)
        self._options = options = self._provider.config.launch_options
        given = crawl.settings["CHROMIUM_PATH"] or options.get("executable_path")
        found = [path for name in ([given] if given else NAMES) if (path := shutil.which(name))]
        if not found:
            place = f"at {given}" if given else "on PATH"
            raise RunError(f"render=browser finds no Chromium {place}; {_HOW_TO_INSTALL}")
        options["executable_path"] = found[0]
        options["args"] = [*options.get("args", ()), *OFFLINE_FLAGS]
        # The crawl handles signals itself. The browser ends when its pipe to us closes.
        options.update(handle_sigint=False, handle_sigterm=False)
        self._driver: asyncio.Task[None] | None = None
        self._browser: Browser | None = None
        self._launching = asyncio.Lock()
        self._tabs = asyncio.Semaphore(min(os.cpu_count() or 1, crawl.arguments.concurrency))

    async def start(self) -> None:
        await self.running()

    async def render(self, document: Document, loader: ResourceLoader) -> Rendered:
        from crawlerproj.render.tab import Tab  # It needs the browser extra.

        async with self._tabs:
            # A crash of the whole browser also hits the pages that did not cause it.
            for _ in range(2):
                browser = await self.running()
                try:
                    return await Tab(self._crawl, document, loader).render(browser)
                except FetchError:
                    if browser.is_connected():
                        raise
        raise FetchError(Reason.RENDER, "it crashes Chromium")

    async def close(self) -> None:
        """The driver closes the browser before it exits."""
        if self._driver is not None:
            with suppress(Exception):
                await self._driver
                await self._provider.close()

    async def running(self) -> "Browser":
        """Launches the browser unless it is running. Raises RunError."""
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

    async def _launch(self) -> "Browser":
        from playwright.async_api import Error

        self._driver = self._driver or asyncio.create_task(self._provider.start())
        await asyncio.shield(self._driver)  # A half-started driver could not be stopped.
        launch: Callable[[], Awaitable[Browser]] = self._provider.launch_browser
        # Playwright turns the sandbox off by default. The sandbox never works for root.
        if "chromium_sandbox" in self._options or not os.geteuid():
            return await launch()
        self._options["chromium_sandbox"] = True
        with suppress(Error):
            return await launch()
        # If it starts without the sandbox, then the sandbox is the cause. It is shown no page.
        self._options["chromium_sandbox"] = False
        await (await launch()).close()
        raise RunError(_NO_SANDBOX)
