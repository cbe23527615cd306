"""A page's max_seconds, which run only while an engine is at work on it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from crawlerproj.outcomes import FetchError, Reason

# Counting ticks, and not reading a clock, also leaves out time in which this process stood still.
_TICK_SECONDS = 0.05


class Allowance:
    def __init__(self, seconds: float) -> None:
        self._seconds = self._left = seconds
        self._pauses = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises FetchError in the block that uses up the rest."""
        try:
            async with asyncio.timeout(None) as timeout:
                ticking = asyncio.create_task(self._tick(timeout))
                try:
                    yield
                finally:
                    ticking.cancel()
        except TimeoutError:
            raise self.overrun() from None

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1

    def overrun(self) -> FetchError:
        return FetchError(Reason.TIMEOUT, f"not rendered within {self._seconds:g} s")

    async def _tick(self, timeout: asyncio.Timeout) -> None:
        while self._left > 0:
            await asyncio.sleep(_TICK_SECONDS)
            if not self._pauses:
                self._left -= _TICK_SECONDS
        timeout.reschedule(0)
