"""One row type for each feed. The order of the fields is the order of the columns."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields

NOT_A_COLUMN = {"column": False}


@dataclass(slots=True)
class Row:
    @classmethod
    def columns(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.metadata.get("column", True)]

    def identity(self) -> Hashable:
        """Rows with equal identities are one row."""
        raise NotImplementedError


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
        return self.url, self.line_number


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
