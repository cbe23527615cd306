"""What travels with a request through the middlewares, and what is measured on the way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from scrapy import Request
from scrapy.http import Response

from crawlerproj.outcomes import FetchError
from crawlerproj.rules.text import media_type
from crawlerproj.rules.urls import Origin, split_url

MAX_HEADER_BYTES = 256 * 1024
BodyFilter = Callable[[str, int, str], bool]
"""From a URL, its status and its media type: is the body worth downloading?"""


def any_body(url: str, status: int, media_type: str) -> bool:
    return True


@dataclass(slots=True)
class Transfer:
    origin: Origin
    target: str
    """The path and query."""
    owner: object
    """The accepted URL that this request serves, through redirects and retries."""
    begun: float = field(default_factory=monotonic)
    wants_body: BodyFilter = any_body
    is_robots: bool = False
    listed_origin: Origin | None = None
    """The origin of the line that this request serves, when the user gave a list."""
    has_cookies: bool = False
    """An earlier hop of the redirect chain set cookies, so the reply may be its own."""
    body_is_optional: bool = False
    """A fault in the body then only drops it."""
    keeps_prefix: bool = False
    """A body over the cap is cut there, instead of failing."""
    accepts_compression: bool = True
    max_bytes: int | None = None
    max_header_bytes: int = MAX_HEADER_BYTES
    max_seconds: float | None = None
    addresses: tuple[str, ...] = ()
    lookup_error: FetchError | None = None
    """Raised only if the request needs an address: an archive or a proxy does without."""
    retries: int = 0

    dns_ms: int | None = None
    connect_ms: int | None = None
    load_ms: int | None = None
    received: int | None = None
    """Bytes on the wire, headers included."""
    status: int | None = None
    media_type: str = ""
    peer: str | None = None
    """Which of several addresses answered."""
    body_dropped: bool = False
    is_stored: bool = False
    """The answer came from an archive or an earlier download, and not from the server."""
    robots: "Transfer | None" = None
    """The request for robots.txt that decided about this one."""
    robots_refused: bool = False


def new_request(url: str, owner: object, method: str = "GET") -> tuple[Request, Transfer]:
    """`url` is in normal form already, and is sent exactly as it is."""
    origin, target = split_url(url)
    transfer = Transfer(origin, target, owner)
    meta = {"verbatim_url": True, "transfer": transfer}
    return Request(url, method=method, meta=meta, dont_filter=True), transfer


def transfer_of(request: Request) -> Transfer:
    transfer: Transfer = request.meta["transfer"]
    return transfer


def header(response: Response, name: bytes) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def headers_of(response: Response) -> dict[bytes, list[bytes]]:
    return {name: response.headers.getlist(name) for name in response.headers}


def content_type(response: Response) -> str:
    return header(response, b"Content-Type")


def media_type_of(response: Response) -> str:
    return media_type(content_type(response))


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
