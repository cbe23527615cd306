from collections.abc import Hashable
from dataclasses import dataclass

from crawlerproj.items import Row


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
