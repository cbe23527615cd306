"""Scrapy's downloader, with limits that hold as the server counts them."""

import asyncio
import logging
from collections.abc import Awaitable, Container
from functools import cached_property, partial
from time import monotonic
from typing import NamedTuple, TypeVar

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotSupported
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector
from scrapy.utils.log import logformatter_adapter
from twisted.internet.defer import Deferred

from crawlerproj.net import internals
from crawlerproj.net.faults import Skipped, as_fetch_error, for_scrapy
from crawlerproj.net.handler import HttpHandler
from crawlerproj.net.health import HostHealth
from crawlerproj.net.messages import IS_DERIVED, MEASUREMENTS, OPTIONS, origin_of
from crawlerproj.net.network import network_of
from crawlerproj.net.resolver import Route
from crawlerproj.net.tasks import Deadline
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import Origin, split_url
from crawlerproj.run.status import per_crawler, run_of

T = TypeVar("T")
logger = logging.getLogger("scrapy.core.engine")
_MOST_REPLACEMENTS = 100
_REPLACEMENTS = "crawlerproj_replacements"
_PAUSE_POLL_SECONDS = 0.1
request_ended = object()
"""A signal: a request from the engine has ended with `result`, a response or an exception."""


class PoliteDownloader(Downloader):
    """Keeps Scrapy's middlewares, handlers and signals, with a rate limiter for its queues."""

    def __init__(self, crawler: Crawler) -> None:
        self._network = network_of(crawler)
        super().__init__(crawler)
        self.slots = self._network.limiter.hosts  # type: ignore[assignment]
        self._run = run_of(crawler)
        self._through_middlewares = internals.OwnMiddlewares(self.middleware).download_async
        self._signal = partial(internals.send_signal, crawler)
        self._for_engine: set[asyncio.Task[Response | Request]] = set()
        self._run.on_stop(self._cancel)

    @cached_property
    def _heard(self) -> Container[object]:
        return internals.signals_heard(self.crawler)

    @cached_property
    def _web_handlers(self) -> dict[str, object]:
        return {each: internals.handler_for(self.handlers, each) for each in ("http", "https")}

    def get_slot_key(self, request: Request) -> str:
        origin = origin_of(request)
        return self._network.limiter.key_of(request, origin.host if origin else "")

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        """Scrapy's engine calls this for a plain spider's request."""
        self.active.add(request)

        # The engine gets the result one loop iteration later, and must not seem idle until then.
        def release(result: T) -> T:
            self.active.discard(request)
            return result

        return Deferred.fromFuture(asyncio.ensure_future(self._fetch(request))).addBoth(release)

    async def attempt(self, request: Request) -> Response | Request:
        """One pass through the middlewares, in the caller's own task."""
        meta = request.meta
        meta.pop(MEASUREMENTS, None)
        self._network.limiter.release_body_slot()
        result = await self._through_middlewares(self._send, request)
        if isinstance(result, Request):
            if OPTIONS in meta:
                result.meta.setdefault(OPTIONS, meta[OPTIONS])
            if result.url != request.url:
                result.meta[IS_DERIVED] = True
        elif MEASUREMENTS in meta:
            self._run.tally.bytes += meta[MEASUREMENTS].received or 0
        return result

    async def send_check(self, request: Request) -> None:
        """A health check skips the middlewares: it has passed them, and no cache may answer it."""
        origin = split_url(request.url).origin
        await self._send_limited(request, origin, self._network.health_of(origin), is_check=True)

    async def _fetch(self, request: Request) -> Response | Request:
        if origin := origin_of(request):
            self._network.credentials.notice(request, origin)
        self._for_engine.add(task := asyncio.create_task(self.attempt(request)))
        task.add_done_callback(self._for_engine.discard)
        if self._run.stopped:
            task.cancel()
        result: Response | Request | Exception
        try:
            result = await task
        except asyncio.CancelledError:
            result = Skipped(Reason.INTERRUPTED)
        except Exception as error:
            result = error
        if request_ended in self._heard and not isinstance(result, Request):
            self._signal(request_ended, request=request, result=result)
        if isinstance(result, Exception):
            raise result
        return result

    async def _send(self, request: Request) -> Response:
        if signals.request_reached_downloader in self._heard:
            self._signal(signals.request_reached_downloader, request=request)
        try:
            if (origin := origin_of(request)) is None:
                try:
                    return await self._transfer(request, "", None)
                except NotSupported as error:
                    raise FetchError(Reason.SCHEME, str(error)) from None
            health = self._network.health_of(origin)
            while True:
                is_check = health.is_suspect and await health.wait_until_up(self.send_check)
                if response := await self._send_limited(request, origin, health, is_check):
                    return response
        except FetchError as error:
            raise for_scrapy(error) from None
        finally:
            if signals.request_left_downloader in self._heard:
                self._signal(signals.request_left_downloader, request=request)

    async def _send_limited(
        self, request: Request, origin: Origin, health: HostHealth, is_check: bool
    ) -> Response | None:
        """None if the server became suspect while the request waited."""
        limiter = self._network.limiter
        route = await self._network.resolver.route(request, origin)
        key = limiter.key_of(request, origin.host)

        async def send() -> Response | None:
            if health.is_suspect and not is_check:
                return None
            sent = monotonic()
            try:
                if is_check:
                    with Deadline(health.check_timeout, "no complete reply", is_exact=False):
                        response = await self._transfer(request, key, route)
                else:
                    response = await self._transfer(request, key, route)
            except Exception as error:
                health.failed(error, sent, is_check)
                raise
            health.answered(request, response, sent, is_check)
            return response

        address = min(route.addresses) if route.addresses else ""
        return await limiter.run(request, key, address, send)

    async def _transfer(self, request: Request, key: str, route: Route | None) -> Response:
        if route and type(handler := self._web_handlers[route.origin.scheme]) is HttpHandler:
            response = await handler.download_request(request, route)
        else:
            response = await self.handlers.download_request_async(request)
        if signals.response_downloaded in self._heard:
            # AutoThrottle finds the host by this key. Left there, it would stick to a redirect.
            is_ours = self.DOWNLOAD_SLOT not in request.meta
            request.meta[self.DOWNLOAD_SLOT] = key
            self._signal(signals.response_downloaded, request=request, response=response)
            if is_ours:
                del request.meta[self.DOWNLOAD_SLOT]
        return response

    def _cancel(self) -> None:
        for task in self._for_engine:
            task.cancel()


class Download(NamedTuple):
    request: Request


class Client:
    """Downloads for a caller that waits, without the tasks and Deferreds of Scrapy's engine."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._is_for_job = hasattr(crawler.spidercls, "arguments_class")
        self._logs_each = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)
        self._bus = run_of(crawler).bus
        self._bus.subscribe(Download, self._download)

    @cached_property
    def _heard(self) -> Container[object]:
        return internals.signals_heard(self._crawler)

    @cached_property
    def _engine_and_stats(self) -> tuple[ExecutionEngine, StatsCollector]:
        return self._crawler.engine, self._crawler.stats

    def download(self, request: Request) -> Awaitable[Response]:
        """Raises FetchError. A redirect is returned, not followed."""
        if self._bus.transport:
            return self._bus.transport.ask_owner(Download(request))
        return self._download(request)

    async def _download(self, request: Request) -> Response:
        engine, stats = self._engine_and_stats
        downloader = engine.downloader
        try:
            if not (self._is_for_job and isinstance(downloader, PoliteDownloader)):
                return await engine.download_async(request)
            while request.meta.get(_REPLACEMENTS, 0) < _MOST_REPLACEMENTS:
                if (signal := signals.request_scheduled) in self._heard:
                    internals.send_signal(self._crawler, signal, IgnoreRequest, request=request)
                stats.inc_value("scheduler/enqueued")
                stats.inc_value("scheduler/dequeued")
                while engine.paused:
                    await asyncio.sleep(_PAUSE_POLL_SECONDS)
                if isinstance(result := await downloader.attempt(request), Response):
                    stats.inc_value("response_received_count")
                    result.request = result.request or request
                    if self._logs_each or signals.response_received in self._heard:
                        self._announce(result.request, result)
                    return result
                is_retry = result.meta.get("retry_times") != request.meta.get("retry_times")
                result.meta[_REPLACEMENTS] = request.meta.get(_REPLACEMENTS, 0) + (not is_retry)
                if origin_of(result) not in (None, origin_of(request)):
                    break
                request = result
            else:
                raise FetchError(Reason.REDIRECT_LOOP, "a middleware keeps replacing it")
        except Exception as exception:
            if (error := as_fetch_error(exception)) is None:
                raise
            error.meta = request.meta
            raise error from None
        return await self.download(result)  # In a cluster, that host may be another worker's.

    def _announce(self, request: Request, response: Response) -> None:
        crawler, spider = self._crawler, self._crawler.spider if self._logs_each else None
        if spider and (entry := crawler.logformatter.crawled(request, response, spider)):
            logger.log(*logformatter_adapter(entry), extra={"spider": spider})
        signal = signals.response_received
        internals.send_signal(crawler, signal, response=response, request=request)


client_of = per_crawler(Client)
