"""The uses of Scrapy that it does not promise to keep. Each has a test of its own."""

from collections import ChainMap
from collections.abc import Awaitable, Callable, Container
from typing import Any, cast

from pydispatch import dispatcher
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.exceptions import _InvalidOutput
from scrapy.http import Request, Response
from scrapy.statscollectors import MemoryStatsCollector
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.python import global_object_name
from twisted.python.failure import Failure

Headers = dict[bytes, list[bytes]]
"""The names are in title case, which is how Scrapy stores them."""
_ANY_SENDER = id(dispatcher.Any)
_MESSAGES = (Response, Request)


def signals_heard(crawler: Crawler) -> Container[object]:
    """The signals that anyone listens to. Sending one is slow even if nobody does.

    Once the crawl has begun, the result stays up to date, and can be kept.
    """
    tables = dispatcher.connections
    own: dict[object, object] = tables.get(id(crawler), {})
    return ChainMap(own, tables[_ANY_SENDER]) if _ANY_SENDER in tables else own


def send_signal(crawler: Crawler, signal: object, veto: Any = (), **values: object) -> None:
    """Raises a listener's exception if it is of the class `veto`, as Scrapy's engine would."""
    send = crawler.signals.send_catch_log
    for _, result in send(signal, spider=crawler.spider, dont_log=veto, **values):
        if isinstance(result, Failure) and isinstance(result.value, veto):
            raise result.value


def start_delay(crawler: Crawler) -> float:
    """AutoThrottle leaves the delay for new hosts on the downloader when the spider opens."""
    return getattr(crawler.engine.downloader, "_delay", 0.0)


def handler_for(handlers: DownloadHandlers, scheme: str) -> object:
    """Scrapy's way to the handler parses each URL once more."""
    return handlers._get_handler(scheme)


def headers_of(message: Request | Response) -> Headers:
    return dict(dict.items(message.headers))


def header(response: Response, name: bytes) -> str:
    """`name` is in title case."""
    values: list[bytes] | None = dict.get(response.headers, name)
    return values[-1].decode("latin-1") if values else ""


def set_headers(response: Response, headers: Headers) -> None:
    """Scrapy's own way checks and converts every name and value again."""
    dict.update(response.headers, headers)


def add_missing_headers(request: Request, defaults: Headers) -> None:
    headers = request.headers
    for name, values in dict.items(defaults):
        dict.setdefault(headers, name, values.copy())


def pipeline_hooks(crawler: Crawler) -> list[Callable[[Any], Any]]:
    """Each takes an item. It returns the item, or something to pass to `ensure_awaitable`."""
    manager: Any = crawler.engine.scraper.itemproc
    return [
        (lambda item, hook=hook: hook(item, crawler.spider))  # type: ignore[misc]
        if hook in manager._mw_methods_requiring_spider
        else hook
        for hook in manager.methods["process_item"]
    ]


def _checked(manager: DownloaderMiddlewareManager, hook: Any, *names: str) -> Callable[..., Any]:
    """Calls a user's hook as Scrapy would. A user's components may lie in `crawlerproj.spiders`."""
    if hook.__module__.startswith(("crawlerproj.middlewares.", "crawlerproj.cluster.")):
        return cast(Callable[..., Any], hook)

    async def call(*values: object) -> Any:
        result = manager._handle_mw_method(hook, **dict(zip(names, values, strict=True)))
        if result is not None and not isinstance(result, _MESSAGES):
            result = await ensure_awaitable(result, _warn=global_object_name(hook))
        if not (isinstance(result, _MESSAGES) or (result is None and "response" not in names)):
            raise _InvalidOutput(f"Middleware {hook.__qualname__} must not return {result!r}")
        return result

    return call


class OwnMiddlewares:
    """Replaces Scrapy's manager, whose checks and coroutines our own middlewares do not need."""

    def __init__(self, manager: DownloaderMiddlewareManager) -> None:
        self._on_request, self._on_response, self._on_exception = (
            [_checked(manager, hook, *names) for hook in manager.methods[f"process_{names[-1]}"]]
            for names in (["request"], ["request", "response"], ["request", "exception"])
        )

    async def download_async(
        self, send: Callable[[Request], Awaitable[Response]], request: Request
    ) -> Response | Request:
        result: Any = None
        try:
            for hook in self._on_request:
                result = hook(request)
                if result and (isinstance(result, _MESSAGES) or (result := await result)):
                    break
            else:
                result = await send(request)
        except Exception as error:
            for hook in self._on_exception:
                result = hook(request, error)
                if result and (isinstance(result, _MESSAGES) or (result := await result)):
                    break
            else:
                raise
        for hook in self._on_response:
            if isinstance(result, Request):
                break
            if not isinstance(result := hook(request, result), _MESSAGES):
                result = await result
        outcome: Response | Request = result
        return outcome


class QuickStats(MemoryStatsCollector):
    """Scrapy checks each call for a deprecated argument, which costs more than the counting."""

    __getattribute__ = object.__getattribute__
