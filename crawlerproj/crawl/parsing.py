"""Decides where a document is parsed: in the loop if it is small, else on another core."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from crawlerproj.net.deadline import Deadline
from crawlerproj.threads import DaemonThreads

T = TypeVar("T")

_INLINE_BYTES = 32 * 1024
_THREADS = 2
_SLOWEST_HONEST_BYTES_PER_SECOND = 1024 * 1024


class Parser:
    """Lexbor releases the GIL. It also takes quadratic time on some markup, hence the deadline."""

    def __init__(self, max_seconds: float) -> None:
        self._max_seconds = max_seconds
        self._threads = DaemonThreads()
        self._turns = asyncio.Semaphore(_THREADS)

    async def run(self, size: int, parse: Callable[[], T]) -> T:
        """Raises FetchError when the time is up."""
        if size <= _INLINE_BYTES:
            return parse()
        seconds = self._max_seconds + size // _SLOWEST_HONEST_BYTES_PER_SECOND
        async with self._turns:
            with Deadline(seconds, "not parsed"):
                return await self._threads.run(parse)
