"""Renders in Chromium, each page in a fresh profile."""

import asyncio
import os

from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.chromium import Chromium
from crawlerproj.render.engine import Rendered, Source
from crawlerproj.render.loads import Loads
from crawlerproj.render.setup import Setup


class Browser:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._chromium = Chromium(setup)
        self._tabs = asyncio.Semaphore(min(os.cpu_count() or 1, setup.arguments.concurrency))

    async def start(self) -> None:
        await self._chromium.running()

    async def close(self) -> None:
        await self._chromium.close()

    async def render(self, source: Source, loads: Loads) -> Rendered:
        # Only now is the extra known to be installed.
        from crawlerproj.render.tab import Tab

        async with self._tabs:
            # A crash of the whole browser also hits the pages that did not cause it.
            for _ in range(2):
                browser = await self._chromium.running()
                try:
                    return await Tab(self._setup, source, loads).render(browser)
                except FetchError:
                    if browser.is_connected():
                        raise
        raise FetchError(Reason.RENDER, "it crashes Chromium")
