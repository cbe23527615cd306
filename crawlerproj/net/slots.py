"""A semaphore that serves the oldest work first."""

import asyncio
from heapq import heappop, heappush
from itertools import count

_arrivals = count()


class Slots:
    """In order of arrival, thousands of hosts would be asked for robots.txt before any page."""

    __slots__ = ("_all", "_free", "_waiting")

    def __init__(self, free: int) -> None:
        self._free = self._all = free
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []

    @property
    def is_idle(self) -> bool:
        return self._free == self._all

    def take_if_free(self) -> bool:
        """It saves the cost of `acquire` where nobody has to wait."""
        if is_free := self._free > 0:
            self._free -= 1
        return is_free

    async def acquire(self, begun: float = 0) -> None:
        """`begun` is when the work began that this request is a part of."""
        if self.take_if_free():
            return
        granted: asyncio.Future[None] = asyncio.Future()
        heappush(self._waiting, (begun, next(_arrivals), granted))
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
