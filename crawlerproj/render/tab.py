"""One page in Chromium. Every request that it makes is answered, or refused, from here."""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, Error, Page, Request, Route

from crawlerproj.net.network import network_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.engine import CrawlContext, Document, Rendered, outcome, prelude, unreadable
from crawlerproj.render.loader import HELD_BACK, MAX_REQUESTS, ResourceLoader, ScriptRequest
from crawlerproj.rules.urls import split_url

_FLUSH_URL = "https://flush.crawlerproj.invalid/"
_READ_TYPES = ("fetch", "xhr")
_LOADED_TYPES = ("script", "stylesheet", *_READ_TYPES)
# An error handler may ask for an image again and again, and then the page would never load.
_MAX_TRIES_OF_AN_IMAGE = 10
_BLANK_IMAGE = '<svg xmlns="http://www.w3.org/2000/svg"/>'
# Time for work that we cannot observe, such as compiling a module that has just arrived.
_QUIET_SECONDS = 0.1


class Tab:
    is_login = False

    def __init__(self, crawl: CrawlContext, document: Document, loader: ResourceLoader) -> None:
        self._crawl, self._document, self._loader = crawl, document, loader
        self._has_document = False
        self._requests = 0
        self._images: Counter[str] = Counter()
        self._known_cookies: set[tuple[str, str]] = set()
        self._answering: set[asyncio.Task[None]] = set()
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    async def render(self, browser: Browser) -> Rendered:
        """Raises FetchError."""
        try:
            self._context = await browser.new_context(
                user_agent=self._crawl.settings["USER_AGENT"],
                service_workers="block",
                accept_downloads=False,
                bypass_csp=True,  # A page's policy could forbid the flush.
            )
            try:
                return await self._read_or_fail(await self._open())
            finally:
                await self._close()
        except Error as error:
            raise FetchError(Reason.RENDER, error.message.partition("\n")[0][:200]) from None

    async def _open(self) -> Page:
        origin = split_url(self._document.url).origin.text
        storage = network_of(self._crawl.crawler).credentials.storage.get(origin, [])
        given = {"flushUrl": _FLUSH_URL, "isLogin": self.is_login, "storage": storage}
        await self._context.add_init_script(prelude("chromium.js", self._crawl, **given))
        await self._set_cookies()
        await self._context.route("**", self._on_request)
        return await self._context.new_page()

    async def _set_cookies(self) -> None:
        for cookie in self._loader.visible_cookies():
            name, value, url = cookie.name, cookie.value, self._document.url
            self._known_cookies.add((name, value))
            with suppress(Error):  # Chromium refuses some names and values.
                await self._context.add_cookies([{"name": name, "value": value, "url": url}])

    async def _close(self) -> None:
        for task in self._answering:
            task.cancel()
        if not self._crawl.run.stopped:  # After a stop, the whole browser is about to close.
            with suppress(Error):
                await self._context.close()

    async def _read_or_fail(self, page: Page) -> Rendered:
        reading = asyncio.create_task(self._read(page))
        try:
            async with self._loader.budget.running():
                endings: list[asyncio.Future[Any]] = [reading, self._failure]
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if self._failure.done():
                raise self._failure.result()
            return reading.result()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _read(self, page: Page) -> Rendered:
        await self._load(page)
        while not self._loader.is_half_spent and await page.evaluate("__crawlerproj.scroll()"):
            await self._settle(page)
        most = self._crawl.arguments.max_bytes
        result = await page.evaluate("most => __crawlerproj.result(most)", most)
        if not isinstance(result, dict):
            raise unreadable()
        return outcome(result.get("html"), result.get("destination"), most)

    async def _load(self, page: Page) -> None:
        await page.goto(self._document.url, wait_until="commit", timeout=0)
        await page.evaluate("__crawlerproj.loaded")
        await self._settle(page)

    async def _settle(self, page: Page, *, extends: bool = False) -> None:
        """Waits for the page's requests and timers. `extends` gives the timers more time."""
        if extends:
            await page.evaluate("__crawlerproj.extend()")
        while not await self._is_idle(page):
            pass
        self._requests = 0

    async def _is_idle(self, page: Page) -> bool:
        before = self._requests
        for pause in (0, _QUIET_SECONDS if before else 0):
            await asyncio.sleep(pause)
            await page.evaluate("__crawlerproj.flush()")
            if self._answering or self._requests != before:
                while self._answering:
                    await asyncio.wait(self._answering)
                return False
            if not await page.evaluate("__crawlerproj.advance()"):
                return False
        return True

    async def _on_request(self, route: Route) -> None:
        request = route.request
        if request.resource_type == "image":
            self._images[request.url] += 1
        with suppress(Error):  # The tab has closed.
            if request.is_navigation_request():
                await self._on_navigation(route)
            elif request.url == _FLUSH_URL:
                await route.fulfill(status=204)
            elif self._images[request.url] > _MAX_TRIES_OF_AN_IMAGE:
                await route.fulfill(body=_BLANK_IMAGE, content_type="image/svg+xml")
            elif request.resource_type not in _LOADED_TYPES and not self._shows(request):
                if request.method != "GET":
                    self._loader.report(request.url, FetchError(HELD_BACK), request.method)
                await route.abort()
            else:
                self._requests += 1
                self._answering.add(task := asyncio.create_task(self._answer(route)))
                task.add_done_callback(self._answering.discard)

    def _shows(self, request: Request) -> bool:
        """The layout of a copy depends on its images."""
        is_wanted = request.resource_type == "image" and self._crawl.is_copy and not self.is_login
        return is_wanted and len(self._images) <= MAX_REQUESTS

    async def _on_navigation(self, route: Route) -> None:
        if self._has_document:
            await route.fulfill(status=204)  # A frame stays blank, and the page is not left.
        else:
            self._has_document = True
            await route.fulfill(body=self._body(), content_type=self._document.content_type)

    def _body(self) -> bytes:
        return self._document.html.encode(errors="replace")

    async def _answer(self, route: Route) -> None:
        request = route.request
        is_data, asked = request.resource_type in _READ_TYPES, ScriptRequest()
        try:
            if is_data:
                body = request.post_data_buffer or b""
                asked = ScriptRequest.of(request.method, request.headers, body)
            is_read = is_data or "origin" in request.headers
            if request.resource_type == "image":
                resource = await self._loader.image(request.url)
            else:
                resource = await self._loader.get(request.url, asked, is_read=is_read)
        except asyncio.CancelledError:
            with suppress(Error):
                await route.abort()
            raise
        except Exception as error:
            if not self._failure.done():
                self._failure.set_result(error)
            return
        if self._loader.has_new_cookies:
            await self._set_cookies()
        with suppress(Error):
            if resource is None:
                await route.abort()
            else:
                status, headers, body = resource.status, resource.headers, resource.body
                await route.fulfill(status=status, headers=headers, body=body)
