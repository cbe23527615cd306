from collections.abc import Hashable
from dataclasses import dataclass

from crawlerproj.items import Row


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
