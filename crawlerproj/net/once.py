"""Work that is done once for a key, however many tasks ask for it meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from crawlerproj.outcomes import FetchError

T = TypeVar("T")


class Once(Generic[T]):
    """Remembers a FetchError like a result. A cancelled task hands the work on."""

    def __init__(self) -> None:
        self._results: dict[Hashable, T | FetchError] = {}
        self._running: dict[Hashable, asyncio.Event] = {}

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        while key in self._running:
            await self._running[key].wait()
        if key not in self._results:
            self._running[key] = asyncio.Event()
            try:
                self._results[key] = await work()
            except FetchError as error:
                self._results[key] = error.copy()
            finally:
                self._running.pop(key).set()
        result = self._results[key]
        if isinstance(result, FetchError):
            raise result.copy()
        return result
