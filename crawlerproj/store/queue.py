"""A first-in, first-out queue whose middle lies on disk."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO, Generic, TypeVar

from crawlerproj.store import scratch

T = TypeVar("T")


class Queue(Generic[T]):
    """An item may come back as a copy, so change none after it is added."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._head: deque[T] = deque()
        self._batches: deque[tuple[int, int]] = deque()
        """The length and offset of each in the file."""
        self._tail: list[T] = []
        self._file: IO[bytes] | None = None
        self._length = self._bytes = 0
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        """The items stay in the queue."""
        yield from self._head
        for batch in self._batches:
            yield from self._read(batch)
        yield from self._tail

    def append(self, item: T, size: int = 0) -> None:
        """Give the `size` in bytes of an item that may be large."""
        if len(self._tail) >= scratch.MOST_ITEMS or self._bytes > scratch.MOST_BYTES:
            self._spill()
        self._tail.append(item)
        self._length += 1
        self._bytes += size

    def popleft(self) -> T:
        if not self._head:
            if self._batches:
                self._head.extend(self._read(self._batches.popleft()))
            else:
                self._head, self._tail, self._bytes = deque(self._tail), [], 0
        item = self._head.popleft()
        self._length -= 1
        return item

    def _spill(self) -> None:
        self._file = file = self._file or scratch.new_file()
        offset = file.seek(0, os.SEEK_END if self._batches else os.SEEK_SET)
        file.truncate()
        scratch.write(file, data := scratch.packed(self._tail))
        self._batches.append((len(data), offset))
        self._tail, self._bytes = [], 0

    def _read(self, batch: tuple[int, int]) -> list[T]:
        assert self._file is not None
        items: list[T] = scratch.unpacked(os.pread(self._file.fileno(), *batch))
        return items
