"""Work that is done once for a key, however many tasks ask for it meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, MutableMapping
from typing import Any, Generic, TypeVar

from crawlerproj.outcomes import FetchError

T = TypeVar("T")


class Once(Generic[T]):
    """Remembers a FetchError like a result. If a task is cancelled, the next one does the work."""

    def __init__(self, results: MutableMapping[Any, T | FetchError] | None = None) -> None:
        self.results = {} if results is None else results
        self._running: dict[Hashable, asyncio.Event | None] = {}

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        while key in self._running:
            ended = self._running[key] = self._running[key] or asyncio.Event()
            await ended.wait()
        if (result := self.results.get(key)) is None:
            self._running[key] = None
            try:
                result = self.results[key] = await work()
            except FetchError as error:
                result = self.results[key] = error.copy()
            finally:
                if waiting := self._running.pop(key):
                    waiting.set()
        if isinstance(result, FetchError):
            raise result.copy()
        return result
