"""One page in Chromium. Every request that it makes is answered, or refused, from here."""

import asyncio
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, BrowserContext, Error, Page, Route

from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.asking import PLAIN, Asking
from crawlerproj.render.engine import Rendered, Source, outcome, prelude, unreadable
from crawlerproj.render.loads import Loads
from crawlerproj.render.setup import Setup

_FLUSH_URL = "https://flush.crawlerproj.invalid/"
_READ_TYPES = ("fetch", "xhr")
_LOADED_TYPES = ("script", "stylesheet", *_READ_TYPES)
# For work that nothing announces, such as compiling a module that has just arrived.
_QUIET_SECONDS = 0.1


class Tab:
    def __init__(self, setup: Setup, source: Source, loads: Loads) -> None:
        self._setup = setup
        self._source = source
        self._loads = loads
        self._has_document = False
        self._requests = 0
        self._answering: set[asyncio.Task[None]] = set()
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    async def render(self, browser: Browser) -> Rendered:
        """Raises FetchError."""
        try:
            context = await browser.new_context(
                user_agent=self._setup.settings["USER_AGENT"],
                service_workers="block",
                accept_downloads=False,
                bypass_csp=True,  # A page's policy could forbid the flush.
            )
            try:
                return await self._read_or_fail(await self._open(context))
            finally:
                await self._close(context)
        except Error as error:
            raise FetchError(Reason.RENDER, error.message.partition("\n")[0][:200]) from None

    async def _open(self, context: BrowserContext) -> Page:
        await context.add_init_script(prelude("chromium.js", self._setup, flushUrl=_FLUSH_URL))
        self._context = context
        await self._show_cookies()
        await context.route("**", self._on_request)
        return await context.new_page()

    async def _show_cookies(self) -> None:
        self._loads.has_new_cookies = False
        for cookie in self._loads.visible_cookies():
            with suppress(Error):  # Chromium refuses some names and values.
                await self._context.add_cookies(
                    [{"name": cookie.name, "value": cookie.value, "url": self._source.url}]
                )

    async def _close(self, context: BrowserContext) -> None:
        for task in self._answering:
            task.cancel()
        if not self._setup.run.stopped:  # Or else the whole browser is about to go.
            with suppress(Error):
                await context.close()

    async def _read_or_fail(self, page: Page) -> Rendered:
        reading = asyncio.create_task(self._read(page))
        try:
            async with self._loads.allowance.running():
                endings: list[asyncio.Future[Any]] = [reading, self._failure]
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if self._failure.done():
                raise self._failure.result()
            return reading.result()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _read(self, page: Page) -> Rendered:
        await page.goto(self._source.url, wait_until="commit", timeout=0)
        await page.evaluate("__crawlerproj.loaded")
        while not await self._has_settled(page):
            pass
        most = self._setup.arguments.max_bytes
        result = await page.evaluate("most => __crawlerproj.result(most)", most)
        if not isinstance(result, dict):
            raise unreadable()
        return outcome(result.get("html"), result.get("destination"), most)

    async def _has_settled(self, page: Page) -> bool:
        before = self._requests
        for pause in (0, _QUIET_SECONDS if before else 0):
            await asyncio.sleep(pause)
            await page.evaluate("__crawlerproj.flush()")
            if self._answering or self._requests != before:
                await self._await_answers()
                return False
            if not await page.evaluate("__crawlerproj.advance()"):
                return False
        return True

    async def _await_answers(self) -> None:
        while self._answering:
            await asyncio.wait(self._answering)

    async def _on_request(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # The tab has closed.
            if request.is_navigation_request():
                await self._navigate(route)
            elif request.url == _FLUSH_URL:
                await route.fulfill(status=204)
            elif request.resource_type not in _LOADED_TYPES:
                if request.method != "GET":
                    self._loads.hold_back(request.method, request.url)
                await route.abort()
            else:
                self._requests += 1
                self._answering.add(task := asyncio.create_task(self._answer(route)))
                task.add_done_callback(self._answering.discard)

    async def _navigate(self, route: Route) -> None:
        if self._has_document:
            await route.fulfill(status=204)  # A frame stays blank, and the page stays.
        else:
            self._has_document = True
            body = self._source.html.encode(errors="replace")
            await route.fulfill(body=body, content_type=self._source.content_type)

    async def _answer(self, route: Route) -> None:
        request = route.request
        is_read = request.resource_type in _READ_TYPES or "origin" in request.headers
        try:
            asking = PLAIN
            if request.resource_type in _READ_TYPES:
                asking = Asking.of(request.method, request.headers, request.post_data_buffer or b"")
            resource = await self._loads.get(request.url, asking, is_read=is_read)
        except Exception as error:
            if not self._failure.done():
                self._failure.set_result(error)
            return
        if self._loads.has_new_cookies:
            await self._show_cookies()
        with suppress(Error):
            if resource is None:
                await route.abort()
            else:
                status, headers, body = resource.status, resource.headers, resource.body
                await route.fulfill(status=status, headers=headers, body=body)
