"""When a request may go out: the overall limit, and each host's limit, delay and pause."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import TypeVar

from crawlerproj.net.slots import Slots

T = TypeVar("T")

_CAREFUL_REQUESTS = 10


class _Host:
    def __init__(self, limit: int, delay: float) -> None:
        self.slots = asyncio.Semaphore(limit)
        self.single_file = asyncio.Lock()
        self.delay = delay
        self.last_end = -float("inf")
        self.paused_until = 0.0
        self.careful_for = 0
        self.users = 0

    @property
    def is_paced(self) -> bool:
        return bool(self.delay or self.careful_for)

    def seconds_to_wait(self) -> float:
        return max(self.last_end + self.delay, self.paused_until) - monotonic()


class Turns:
    """A request takes one of the overall slots last, so waiting for a host holds up no other."""

    def __init__(self, concurrency: int, per_host: int, delay: float, *, as_one_host: bool) -> None:
        self._slots = Slots(concurrency)
        self._per_host = per_host
        self._delay = delay
        self._as_one_host = as_one_host
        self._hosts: dict[str, _Host] = {}

    async def take(self, name: str, begun: float, send: Callable[[], Awaitable[T]]) -> T:
        host = self._host(name)
        host.users += 1
        try:
            async with host.slots:
                if not host.is_paced:
                    await self._slots.acquire(begun)
                    try:
                        if not host.is_paced:
                            return await send()
                    finally:
                        self._slots.release()
                return await self._take_paced(host, begun, send)
        finally:
            host.users -= 1
            if not (host.users or host.is_paced):
                del self._hosts[self._key(name)]

    def space_out(self, name: str, delay: float) -> None:
        """Keep at least this delay from now on, starting after the request that just ended."""
        if delay and delay > (host := self._host(name)).delay:
            host.delay, host.last_end = delay, monotonic()

    def pause(self, name: str, seconds: float) -> None:
        """Send nothing for a while, and then the next few requests one at a time."""
        host = self._host(name)
        host.paused_until = max(host.paused_until, monotonic() + seconds)
        host.careful_for = _CAREFUL_REQUESTS

    async def _take_paced(self, host: _Host, begun: float, send: Callable[[], Awaitable[T]]) -> T:
        # The delay runs from the end of a request, since only that bounds when the server saw it.
        async with host.single_file:
            while True:
                while (wait := host.seconds_to_wait()) > 0:
                    await asyncio.sleep(wait)
                await self._slots.acquire(begun)
                if host.seconds_to_wait() <= 0:
                    break
                self._slots.release()
            host.careful_for = max(0, host.careful_for - 1)
            try:
                return await send()
            finally:
                host.last_end = monotonic()
                self._slots.release()

    def _key(self, name: str) -> str:
        return "" if self._as_one_host else name

    def _host(self, name: str) -> _Host:
        key = self._key(name)
        if key not in self._hosts:
            self._hosts[key] = _Host(self._per_host, self._delay)
        return self._hosts[key]
