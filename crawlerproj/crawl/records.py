"""What a crawl learns about a URL."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from crawlerproj.net.redirects import Redirect
from crawlerproj.outcomes import UNREACHED, Reason, is_unwanted


class Reading(NamedTuple):
    """What a spider takes from a body. The body itself is not kept."""

    links: tuple[str, ...] = ()
    """Distinct, in document order."""
    content: Any = None


@dataclass(slots=True)
class Answer:
    """The reply for one URL. Every link and redirect that leads there shares it."""

    url: str
    status: int | None = None
    reason: str | None = None
    detail: str = ""
    redirect: Redirect | None = None
    reading: Reading | None = None


@dataclass(slots=True)
class Visit:
    """The one outcome of an accepted URL, after any redirects."""

    url: str
    depth: int
    found_on: str | None
    final_url: str
    status: int | None = None
    reason: str | None = None
    detail: str = ""
    redirects: tuple[Redirect, ...] = ()
    reading: Reading | None = None
    """Only the first visit that ends at a page has it."""
    was_tried: bool = False
    is_repeat: bool = False
    """An earlier visit got this very page."""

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
    def cause(self) -> str:
        """The reason, for a message."""
        cause = f"{self.reason} ({self.detail})" if self.detail else str(self.reason)
        if self.reason == Reason.ROBOTS and self.is_start:
            return f"{cause}; robots=ignore lifts the rule"
        return cause
