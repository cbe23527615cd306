"""The one name that differs from a missing one only in case or punctuation."""

from collections.abc import Iterable

from crawlerproj.rules.urls import lookalike_key
from crawlerproj.store.table import Table


class Lookalikes:
    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: Table[str] = Table()
        """A key that several names have leads to the empty string."""
        for name in names:
            if self._by_key.setdefault(key := lookalike_key(name), name) != name:
                self._by_key[key] = ""

    def of(self, missing: str) -> str | None:
        found = self._by_key.get(key) if (key := lookalike_key(missing)) else None
        return None if found == missing else found or None
