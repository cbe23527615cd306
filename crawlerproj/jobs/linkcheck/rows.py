from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum

from crawlerproj.items import Row

MISSING_ANCHOR = "missing-anchor"


class Verdict(StrEnum):
    OK = "ok"
    REDIRECTED = "redirected"
    BROKEN = "broken"
    BROKEN_ANCHOR = "broken-anchor"
    UNSURE = "unsure"
    SKIPPED = "skipped"
    ORPHAN = "orphan"


class Change(StrEnum):
    """How a finding stands to the baseline. A fixed one has the verdict ok."""

    NEW = "new"
    KNOWN = "known"
    FIXED = "fixed"


@dataclass(slots=True)
class LinkRow(Row):
    url: str
    verdict: Verdict
    reason: str | None = None
    status: int | None = None
    source: str | None = None
    line: int | None = None
    column: int | None = None
    text: str | None = None
    suggestion: str | None = None
    change: Change | None = None

    def identity(self) -> Hashable:
        return self.url, self.verdict, self.source, self.line, self.column, self.change

    @property
    def target(self) -> str:
        """What is at fault: the anchor if that is missing, else the URL without its fragment."""
        is_anchor = self.verdict is Verdict.BROKEN_ANCHOR or self.reason == MISSING_ANCHOR
        return self.url if is_anchor or self.change is Change.FIXED else self.url.partition("#")[0]

    @property
    def is_page(self) -> bool:
        return self.verdict is Verdict.OK and self.change is None

    @property
    def fails(self) -> bool:
        """Whether it makes the exit status 1."""
        return (
            self.verdict in (Verdict.BROKEN, Verdict.BROKEN_ANCHOR) and self.change != Change.KNOWN
        )
