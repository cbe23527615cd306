"""What we keep in a request's meta: why it is made, and what was measured on its way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from scrapy import Request

from crawlerproj.rules.urls import Origin

PURPOSE = "crawlerproj_purpose"
PIN = "crawlerproj_pin"
MEASURED = "crawlerproj_measured"
IS_DERIVED = "crawlerproj_is_derived"
"""A middleware made this request from one for another URL."""

BodyFilter = Callable[[str, int, str], bool]
"""Says from a URL, its status and its media type whether the body is worth downloading."""


def any_body(url: str, status: int, media_type: str) -> bool:
    return True


def no_body(url: str, status: int, media_type: str) -> bool:
    return False


class Purpose(NamedTuple):
    """Why a request is made. It stays the same when a middleware replaces the request."""

    owner: object = None
    """Names the accepted URL that this request serves, through redirects and retries."""
    begun: float = 0
    """When the work on that URL began. Older work gets a free connection first."""
    wants_body: BodyFilter = any_body
    likes_body: BodyFilter = no_body
    """These bodies are downloaded too, but a fault in one of them only drops it."""
    prefix: int | None = None
    """Keep this much of the body and leave the rest, in place of the size cap."""
    max_header_bytes: int = 256 * 1024
    is_robots: bool = False
    listed_origin: Origin | None = None
    """The origin of the line that this request serves, when the user gave a list."""
    has_cookies: bool = False
    """An earlier hop of the redirect chain set cookies, so the reply may be for this chain only."""
    variant: str = ""
    """A script made it, and this is a digest of its body and its own headers."""
    is_login: bool = False
    objection: str = ""
    """Why it may be an action, which must not be requested with the user's credentials."""


NO_PURPOSE = Purpose()
"""What a plain Scrapy request has."""


class Pin(NamedTuple):
    """The only addresses at which the host may be contacted."""

    host: str
    addresses: tuple[str, ...]
    dns_ms: int


@dataclass(slots=True)
class Measured:
    """What the handler saw of one attempt."""

    status: int | None = None
    connect_ms: int | None = None
    load_ms: int | None = None
    received: int | None = None
    """The bytes of the headers and of the body before decoding."""
    sent: int = 0
    peer: str | None = None
    """Which of several addresses answered."""
    media_type: str = ""
    encoding: bytes = b""
    """The Content-Encoding that the body came in."""
    body_dropped: bool = False
    is_stored: bool = False
    """The answer came from an archive or an earlier download, and not from the server."""


def purpose_of(request: Request) -> Purpose:
    purpose: Purpose = request.meta.get(PURPOSE, NO_PURPOSE)
    return purpose


def measured_in(meta: Mapping[str, Any]) -> Measured:
    return meta.get(MEASURED) or Measured()


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
