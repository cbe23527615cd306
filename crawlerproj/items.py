"""One row type for each feed. The order of the fields is the order of the columns."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from enum import StrEnum

MISSING_ANCHOR = "missing-anchor"
NOT_A_COLUMN = {"column": False}


@dataclass(slots=True)
class Row:
    @classmethod
    def columns(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.metadata.get("column", True)]

    def identity(self) -> Hashable:
        """Rows with equal identities and positions are one row."""
        raise NotImplementedError

    def position(self) -> int:
        """Rows of one identity must come in rising order of this."""
        return 0


@dataclass(slots=True)
class RurlRow(Row):
    url: str
    depth: int
    found_on: str | None
    error: str | None

    def identity(self) -> Hashable:
        return self.url


@dataclass(slots=True)
class MatchRow(Row):
    url: str
    line_number: int | None
    line: str | None
    depth: int
    error: str | None = None

    def identity(self) -> Hashable:
        return self.url, self.error

    def position(self) -> int:
        return self.line_number or 0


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


@dataclass(slots=True)
class SavedRow(Row):
    url: str
    file: str | None
    depth: int
    status: int | None
    bytes: int | None
    error: str | None

    def identity(self) -> Hashable:
        return self.url, self.error


@dataclass(slots=True)
class ProbeRow(Row):
    line: int
    url: str
    host: str | None = None
    port: int | None = None
    path: str | None = None
    query: str | None = None
    ip: str | None = None
    stage: str = "parse"
    error: str | None = None
    robots_status: int | None = None
    status: int | None = None
    bytes: int | None = None
    links: int | None = None
    dns_ms: int | None = None
    robots_connect_ms: int | None = None
    robots_load_ms: int | None = None
    connect_ms: int | None = None
    load_ms: int | None = None
    parse_ms: int | None = None
    robots_bytes: int | None = field(default=None, metadata=NOT_A_COLUMN)
    detail: str = field(default="", metadata=NOT_A_COLUMN)

    def identity(self) -> Hashable:
        return self.line
