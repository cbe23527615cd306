"""What a crawl learns about a URL."""

from enum import Enum, auto
from typing import Any, Generic, NamedTuple, TypeVar

from crawlerproj.net.redirects import Redirect
from crawlerproj.outcomes import SKIPS, UNREACHED, FetchError, Reason, is_unwanted
from crawlerproj.rules.variations import Hints

C = TypeVar("C")
_BYTES_OF_A_LINK = 120

Entry = tuple[str, int, str | None]
"""A URL in the frontier, its depth, and the page that it was found on."""


class Reading(NamedTuple, Generic[C]):
    """What a reader takes from a page, as plain data."""

    links: tuple[str, ...] = ()
    """Distinct, in document order."""
    content: C | None = None
    body: bytes = b""
    """Bytes that the visit needs. They wait on disk when there are many."""
    loaded: tuple[str, ...] = ()
    """The files that the page loads by itself. Only a crawl with credentials needs to know them."""
    marked: tuple[str, ...] = ()
    """Likewise the links that the page marks as actions, wherever it has them."""
    content_bytes: int = 0
    """A rough size of the content, where that may be large."""
    hints: Hints | None = None
    """What tells a page of a crawler trap from content. An ordinary page has none."""

    def size(self) -> int:
        links = len(self.links) + len(self.loaded) + len(self.marked)
        words = len(self.hints[-1]) if self.hints else 0
        return _BYTES_OF_A_LINK * links + len(self.body) + self.content_bytes + words


class PageKind(Enum):
    """A page that was served in place of the one that was asked for."""

    LOGIN_PAGE = auto()
    EMPTY_SHELL = auto()
    CATCH_ALL = auto()
    """The site gives it for any URL at all."""
    STUB_TO_START = auto()
    """It redirects to the start by a meta refresh or a Refresh header."""


class Answer(NamedTuple):
    """The result of one hop. Every link and redirect that leads there shares it."""

    url: str
    status: int | None = None
    reason: str | None = None
    detail: str = ""
    is_conclusive: bool = True
    page_kind: PageKind | None = None
    redirect: Redirect | None = None
    reading: Reading[Any] | None = None
    reading_key: str = ""
    """Where the cache keeps the reading, once it has taken that out."""

    @classmethod
    def of_error(cls, url: str, error: FetchError, status: int | None = None) -> "Answer":
        return cls(url, status or error.status, error.reason, error.detail, error.is_conclusive)


class Visit(NamedTuple, Generic[C]):
    """The outcome of an accepted URL. Its first fields are those of Entry and Answer, in order."""

    url: str
    depth: int
    found_on: str | None
    final_url: str
    status: int | None = None
    reason: str | None = None
    detail: str = ""
    is_conclusive: bool = True
    page_kind: PageKind | None = None
    redirects: tuple[Redirect, ...] = ()
    reading: Reading[C] | None = None
    """Only the first visit that ends at a page has it."""
    was_tried: bool = False
    is_repeat: bool = False
    """An earlier visit got this very page."""

    @property
    def content(self) -> C | None:
        return self.reading.content if self.reading else None

    @property
    def is_start(self) -> bool:
        return self.depth == 0

    @property
    def is_news(self) -> bool:
        """It was not fetched, and the user would want to hear of this very URL."""
        if self.reason is None or self.reason in UNREACHED:
            return False
        return self.is_start or not is_unwanted(self.reason, self.status)

    @property
    def cost_a_request(self) -> bool:
        is_free = self.is_repeat or (self.reason in SKIPS and self.status is None)
        return self.was_tried and (bool(self.redirects) or not is_free)

    @property
    def cause(self) -> str:
        """The reason, for a message."""
        cause = f"{self.reason} ({self.detail})" if self.detail else str(self.reason)
        if self.reason == Reason.ROBOTS and self.is_start:
            return f"{cause}; robots=ignore lifts the rule"
        return cause
