"""The uses of Scrapy that it does not promise to keep. Each has a test of its own."""

from pydispatch import dispatcher
from scrapy.crawler import Crawler
from scrapy.http import Request, Response

Headers = dict[bytes, list[bytes]]
"""The names are in title case, which is how Scrapy stores them."""
_ANY_SENDER = id(dispatcher.Any)


def has_listeners(crawler: Crawler, signal: object) -> bool:
    """Sending a signal is slow even when nobody listens, and each request has eight."""
    tables = dispatcher.connections
    return signal in tables.get(id(crawler), ()) or signal in tables.get(_ANY_SENDER, ())


def headers_of(message: Request | Response) -> Headers:
    return dict(dict.items(message.headers))


def set_headers(response: Response, headers: Headers) -> None:
    """Scrapy's own way checks and converts every name and value again."""
    dict.update(response.headers, headers)
