"""Downloads a request for a caller that waits for it, as Scrapy's engine would.

The engine's own way costs two tasks and several Deferreds for each request. Our spiders keep
their own queue, so they need neither those nor the scheduler.
"""

import asyncio
import logging
from collections.abc import Callable, Container
from functools import cached_property

from scrapy import Request, signals
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.log import logformatter_adapter
from twisted.python.failure import Failure

from crawlerproj.net.downloader import PoliteDownloader
from crawlerproj.net.faults import fault_in
from crawlerproj.net.internals import signals_heard
from crawlerproj.net.messages import origin_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.run.per_crawler import per_crawler

logger = logging.getLogger("scrapy.core.engine")
_MOST_REPLACEMENTS = 100
_REPLACEMENTS = "crawlerproj_replacements"
_SECONDS_BETWEEN_LOOKS = 0.1


class Client:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._is_for_job = hasattr(crawler.spidercls, "arguments_class")
        self._logs_each = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)

    @cached_property
    def _heard(self) -> Container[object]:
        return signals_heard(self._crawler)

    @cached_property
    def _engine(self) -> ExecutionEngine:
        return self._crawler.engine

    @cached_property
    def _count(self) -> Callable[[str], None]:
        return self._crawler.stats.inc_value

    async def download(self, request: Request) -> Response:
        """Raises FetchError. A redirect is returned, not followed."""
        engine = self._engine
        try:
            if not (
                self._is_for_job and isinstance(downloader := engine.downloader, PoliteDownloader)
            ):
                return await engine.download_async(request)
            while request.meta.get(_REPLACEMENTS, 0) < _MOST_REPLACEMENTS:
                self._schedule(request)
                while engine.paused:
                    await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                if isinstance(result := await downloader.attempt(request), Response):
                    self._receive(request, result)
                    return result
                is_retry = result.meta.get("retry_times") != request.meta.get("retry_times")
                result.meta[_REPLACEMENTS] = request.meta.get(_REPLACEMENTS, 0) + (not is_retry)
                if origin_of(result) not in (None, origin_of(request)):
                    break
                request = result
            else:
                raise FetchError(Reason.REDIRECT_LOOP, "a middleware keeps replacing it")
        except Exception as error:
            if (fault := fault_in(error)) is None:
                raise
            fault.meta = request.meta
            raise fault from None
        return await self.download(result)  # In a cluster, that host may be another replica's.

    def _schedule(self, request: Request) -> None:
        crawler = self._crawler
        if signals.request_scheduled in self._heard:
            for _, result in crawler.signals.send_catch_log(
                signals.request_scheduled,
                request=request,
                spider=crawler.spider,
                dont_log=IgnoreRequest,
            ):
                if isinstance(result, Failure) and isinstance(result.value, IgnoreRequest):
                    raise result.value
        self._count("scheduler/enqueued")
        self._count("scheduler/dequeued")

    def _receive(self, request: Request, response: Response) -> None:
        crawler, spider = self._crawler, self._crawler.spider
        self._count("response_received_count")
        response.request = request = response.request or request
        if (
            self._logs_each
            and spider
            and (words := crawler.logformatter.crawled(request, response, spider))
        ):
            logger.log(*logformatter_adapter(words), extra={"spider": spider})
        if signals.response_received in self._heard:
            crawler.signals.send_catch_log(
                signals.response_received, response=response, request=request, spider=spider
            )


client_of = per_crawler(Client)
