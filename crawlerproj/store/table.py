"""A mapping from strings that keeps its recent entries in memory, and the rest in SQLite."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from crawlerproj.store import scratch

if TYPE_CHECKING:
    from crawlerproj.store.database import Database

T = TypeVar("T")


class Table(Generic[T]):
    """A value is never None. It may come back as a copy, so change none after it is stored."""

    def __init__(
        self, size_of: Callable[[T], int] | None = None, most_bytes: int = 0, *, most_items: int = 0
    ) -> None:
        """Give `size_of`, in bytes, for values that may be large."""
        self._size_of = size_of
        self._most_bytes = most_bytes or scratch.MOST_BYTES
        self._most_items = most_items or scratch.MOST_ITEMS
        self._recent: dict[str, T] = {}
        self._reread: dict[str, T] = {}
        """Entries that came back from disk, and need not be written again."""
        self._bytes = self._reread_bytes = 0
        self._database: Database | None = None

    def __setitem__(self, key: str, value: T) -> None:
        if len(self._recent) >= self._most_items or self._bytes > self._most_bytes:
            self._spill()
        self._recent[key] = value
        if self._size_of is not None:
            self._bytes += self._size_of(value)

    def __getitem__(self, key: str) -> T:
        if (value := self.get(key)) is None:
            raise KeyError(key)
        return value

    def get(self, key: str) -> T | None:
        value = self._recent.get(key)
        if value is not None or not self._database:
            return value
        if (value := self._reread.get(key)) is None and (data := self._database.get(key)):
            if len(self._reread) >= scratch.MOST_ITEMS or self._reread_bytes > scratch.MOST_BYTES:
                self._reread, self._reread_bytes = {}, 0
            self._reread[key] = value = scratch.unpacked(data)
            self._reread_bytes += len(data)
        return value

    def setdefault(self, key: str, value: T) -> T:
        if (known := self.get(key)) is not None:
            return known
        self[key] = value
        return value

    def pop(self, key: str) -> T | None:
        value = self._recent.pop(key, None)
        if value is not None and self._size_of is not None:
            self._bytes -= self._size_of(value)
        if self._database and (data := self._database.pop(key)):
            self._reread.pop(key, None)
            value = scratch.unpacked(data) if value is None else value
        return value

    def items(self) -> Iterator[tuple[str, T]]:
        """In the order in which the keys were first stored. Store no new key meanwhile."""
        if self._database is None:
            yield from [*self._recent.items()]
        else:
            yield from ((key, scratch.unpacked(data)) for key, data in self._spill().items())

    def _spill(self) -> "Database":
        from crawlerproj.store.database import Database

        if self._database is None:
            self._database = Database()
        self._database.update((key, scratch.packed(each)) for key, each in self._recent.items())
        self._recent, self._bytes = {}, 0
        self._reread, self._reread_bytes = {}, 0
        return self._database
