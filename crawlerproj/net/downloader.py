"""Scrapy's downloader, with limits that hold as the server counts them."""

from functools import partial
from inspect import isawaitable
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawlerproj.internals import has_listeners, hooks
from crawlerproj.net.handler import StaleConnection
from crawlerproj.net.transfer import new_request, transfer_of
from crawlerproj.run import run_of


class PoliteDownloader(Downloader):
    """Runs the middlewares and the handler in the caller's own task.

    Scrapy's way costs two tasks, several Deferreds and three signals for each request.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._turns = run_of(crawler).turns
        self._tally = run_of(crawler).tally
        self._on_request = hooks(crawler, self.middleware, "process_request")
        self._on_response = hooks(crawler, self.middleware, "process_response")
        self._on_exception = hooks(crawler, self.middleware, "process_exception")
        self._announces = has_listeners(crawler, signals.response_received)

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        """The engine's way in, for a plain Scrapy request."""
        url = request.url.partition("#")[0]
        request.meta["transfer"] = new_request(url, url)[1]
        self.active.add(request)
        result: Deferred[Response | Request] = deferred_from_coro(self._attempt(request))

        def leave(outcome: Any) -> Any:
            self.active.discard(request)
            return outcome

        return result.addBoth(leave)

    async def download(self, request: Request) -> Response:
        """Raises FetchError. A redirect is returned, not followed."""
        while isinstance(result := await self._attempt(request), Request):
            request = result
        self._tally.bytes += transfer_of(request).received or 0
        if self._announces:
            self.signals.send_catch_log(
                signals.response_received,
                response=result,
                request=request,
                spider=self.crawler.spider,
            )
        return result

    async def _attempt(self, request: Request) -> Response | Request:
        result: Any = None
        try:
            for hook in self._on_request:
                if (result := hook(request=request)) is not None:
                    result = await result if isawaitable(result) else result
                    if result is not None:
                        break
            else:
                result = await self._send(request)
        except Exception as error:
            for hook in self._on_exception:
                result = hook(request=request, exception=error)
                if (result := await result if isawaitable(result) else result) is not None:
                    break
            else:
                raise
        for hook in self._on_response:
            if isinstance(result, Request):
                break
            result = hook(request=request, response=result)
            if not isinstance(result, Response | Request):
                result = await result
        outcome: Response | Request = result
        return outcome

    async def _send(self, request: Request) -> Response:
        send = partial(self.handlers.download_request_async, request)
        transfer = transfer_of(request)
        while True:
            try:
                return await self._turns.take(transfer.origin.host, transfer.begun, send)
            except StaleConnection:
                continue  # Each of these uses up an idle connection, so it ends.
