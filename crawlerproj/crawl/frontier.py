"""The URLs that a crawl has accepted, in breadth-first order. Plain data only."""

from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple

from crawlerproj.run.store import Store


class Entry(NamedTuple):
    url: str
    depth: int
    found_on: str | None


class Frontier:
    """Pages are settled in the order of this queue, so a URL's first offer is its nearest."""

    def __init__(self, store: Store) -> None:
        self._seen = store.keys()
        self._announced = store.queue()
        self._unannounced = store.queue()

    def __len__(self) -> int:
        return len(self._announced) + len(self._unannounced)

    def add(self, urls: Iterable[str], depth: int, found_on: str | None) -> int:
        """Accept those of the distinct `urls` that are new, and say how many they were."""
        new = self.unseen(urls)
        self._seen.update(new)
        self._unannounced.extend([Entry(url, depth, found_on) for url in new])
        return len(new)

    def unseen(self, urls: Iterable[str]) -> list[str]:
        return [*filterfalse(self._seen.__contains__, urls)]

    def upcoming(self, within: int) -> Iterator[Entry]:
        """Yield each entry once, as soon as it is among the next `within` of the queue."""
        while self._unannounced and len(self._announced) < within:
            self._announced.append(entry := self._unannounced.popleft())
            yield entry

    def pop(self) -> Entry | None:
        queue = self._announced or self._unannounced
        return queue.popleft() if queue else None
