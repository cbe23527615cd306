"""Every use of something that Scrapy does not promise to keep. Each has a test of its own."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydispatch.dispatcher import getAllReceivers
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.middleware import MiddlewareManager
from scrapy.utils.deprecate import argument_is_required


def has_listeners(crawler: Crawler, signal: object) -> bool:
    """Sending a signal costs as much as the rest of a row, even when nobody listens."""
    return any(True for _ in getAllReceivers(crawler, signal))


def hooks(crawler: Crawler, manager: MiddlewareManager, name: str) -> list[Callable[..., Any]]:
    """The enabled components' methods of that name, in the order of calling."""
    return [
        partial(hook, spider=crawler.spider) if argument_is_required(hook, "spider") else hook
        for hook in manager.methods[name]
        if hook is not None
    ]


def item_pipelines(crawler: Crawler) -> list[Callable[..., Any]]:
    return hooks(crawler, crawler.engine.scraper.itemproc, "process_item")


def response_with_headers(
    request: Request, status: int, headers: dict[bytes, list[bytes]], body: bytes
) -> Response:
    """`headers` has title-case names, which is how Scrapy stores them after much checking."""
    response = Response(request.url, status=status, body=body, request=request)
    dict.update(response.headers, headers)
    return response
