"""Making and reading Scrapy's requests and responses."""

from functools import lru_cache

from scrapy import Request
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from crawlerproj.net.internals import Headers, set_headers, values_of
from crawlerproj.net.meta import PURPOSE, Purpose
from crawlerproj.rules.text import media_type
from crawlerproj.rules.urls import Origin, split_url

_class_for_type = lru_cache(maxsize=256)(responsetypes.from_content_type)


def new_request(url: str, purpose: Purpose, method: str = "GET") -> Request:
    """`url` is in normal form already, and is sent exactly as it is."""
    meta = {"verbatim_url": True, PURPOSE: purpose}
    return Request(url, method=method, meta=meta, dont_filter=True)


def new_response(request: Request, status: int, headers: Headers, body: bytes) -> Response:
    """It has the class that Scrapy would give it, so `text` and `css()` work on a page."""
    kind = _class_for_type(headers[b"Content-Type"][-1]) if headers.get(b"Content-Type") else None
    if kind is None and not body and PURPOSE in request.meta:
        kind = Response
    elif kind is None or kind is Response:
        kind = responsetypes.from_args(url=request.url, body=body)
    response = kind(request.url, status=status, body=body, request=request)
    set_headers(response, headers)
    return response


def origin_of(request: Request) -> Origin | None:
    """None unless it is a valid http or https URL. A plain spider may ask for file: or data:."""
    try:
        return split_url(request.url)[0]
    except ValueError:
        return None


def header(response: Response, name: bytes) -> str:
    """`name` is in title case."""
    values = values_of(response, name)
    return values[-1].decode("latin-1") if values else ""


def content_type(response: Response) -> str:
    return header(response, b"Content-Type")


def media_type_of(response: Response) -> str:
    return media_type(content_type(response))
