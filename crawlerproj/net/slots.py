"""A semaphore that serves the oldest work first."""

import asyncio
from heapq import heappop, heappush
from itertools import count


class Slots:
    """In order of arrival, thousands of hosts would be asked for robots.txt before any page."""

    def __init__(self, free: int) -> None:
        self._free = self._all = free
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []
        self._arrivals = count()

    @property
    def is_idle(self) -> bool:
        return self._free == self._all

    async def acquire(self, begun: float) -> None:
        """`begun` is when the work began that this request is a part of."""
        if self._free:
            self._free -= 1
            return
        granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heappush(self._waiting, (begun, next(self._arrivals), granted))
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release()
            raise

    def release(self) -> None:
        while self._waiting:
            if not (granted := heappop(self._waiting)[2]).cancelled():
                granted.set_result(None)
                return
        self._free += 1
