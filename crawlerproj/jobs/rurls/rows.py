from collections.abc import Hashable
from dataclasses import dataclass

from crawlerproj.items import Row


@dataclass(slots=True)
class RurlRow(Row):
    url: str
    depth: int
    found_on: str | None
    error: str | None

    def identity(self) -> Hashable:
        return self.url
