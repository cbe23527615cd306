"""A finding, and the row that reports it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from crawlerproj.items import NOT_A_COLUMN, Row
from crawlerproj.outcomes import Reason, is_unwanted

MISSING_ANCHOR = "missing-anchor"
REMOVED = "removed"
WRONG_TYPE = "wrong-type"
CATCH_ALL = "catch-all"
_ONLY_COUNTED = (Reason.IGNORED, Reason.NEEDS_BUILD, Reason.TRAP)


class Verdict(StrEnum):
    OK = "ok"
    REDIRECTED = "redirected"
    BROKEN = "broken"
    BROKEN_ANCHOR = "broken-anchor"
    UNSURE = "unsure"
    SKIPPED = "skipped"
    ORPHAN = "orphan"


BROKEN = (Verdict.BROKEN, Verdict.BROKEN_ANCHOR)


class Change(StrEnum):
    """How a finding compares with the baseline, or that `fix` fixed it. FIXED goes with OK."""

    NEW = "new"
    KNOWN = "known"
    FIXED = "fixed"


class Finding(NamedTuple):
    """What is wrong with a target, wherever it is linked from."""

    verdict: Verdict
    reason: str | None
    status: int | None = None
    suggestion: str | None = None
    is_safe: bool = False
    """`fix` may apply the suggestion."""
    is_outside: bool = False


@dataclass(slots=True)
class LinkRow(Row):
    """A finding at one place, or a page that was checked."""

    url: str
    verdict: str
    """A Verdict, or the name of another of the job's rules."""
    reason: str | None = None
    status: int | None = None
    source: str | None = None
    line: int | None = None
    column: int | None = None
    text: str | None = None
    suggestion: str | None = None
    change: Change | None = None
    end: tuple[int, int] | None = field(default=None, metadata=NOT_A_COLUMN)
    """The line and column just after the link."""
    is_failing: bool = field(default=False, metadata=NOT_A_COLUMN)
    """The run's policy counts it as a failure, unless the baseline knows it."""

    def identity(self) -> Hashable:
        return self.url, self.verdict, self.source, self.line, self.column, self.change

    @property
    def target(self) -> str:
        """The URL, with its fragment only if the finding is about the anchor."""
        is_anchor = self.verdict is Verdict.BROKEN_ANCHOR or self.reason == MISSING_ANCHOR
        return self.url if is_anchor or self.change is Change.FIXED else self.url.partition("#")[0]

    @property
    def is_page(self) -> bool:
        return self.verdict is Verdict.OK and self.change is None

    @property
    def fails(self) -> bool:
        """Whether it makes the exit status 1."""
        return self.is_failing and self.change != Change.KNOWN

    @property
    def is_left_out(self) -> bool:
        """It was left unchecked on purpose, so only the feed and the last line show it."""
        return self.reason in _ONLY_COUNTED or is_unwanted(self.reason, self.status)
