from collections.abc import Hashable
from dataclasses import dataclass, field

from crawlerproj.items import NOT_A_COLUMN, Row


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
        return "probe"

    def position(self) -> int:
        return self.line
