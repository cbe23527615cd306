"""When a request may go out: the limits on all requests, on each address and on each host."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import inf
from time import monotonic
from typing import Any

from scrapy.core.downloader import Slot
from scrapy.http import Request, Response

from crawlerproj.net.messages import options_of
from crawlerproj.outcomes import is_success
from crawlerproj.store.table import Table

Send = Callable[[], Awaitable[Response | None]]
_SERIAL_REQUESTS_AFTER_A_PAUSE = 10
_HOSTS_PER_ADDRESS = 4
_MOST_IDLE_HOSTS = 256
_arrivals = count()


class PrioritySemaphore:
    """Serves the oldest work first, or thousands of robots.txt would come before any page."""

    def __init__(self, size: int) -> None:
        self.free = self.size = size
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []

    async def acquire(self, begun: float = 0) -> None:
        if self.free > 0:
            self.free -= 1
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
        self.free += 1


class Host(Slot):
    """Scrapy's `delay`, which AutoThrottle adjusts, runs from one request's start to the next.

    Our `gap` runs from the end of a request, since the server may have seen it that late.
    """

    def __init__(self, limit: int, gap: float, delay: float, serial_requests: int) -> None:
        super().__init__(limit, delay, 0.0)
        self.connections, self.one_at_a_time = PrioritySemaphore(limit), PrioritySemaphore(1)
        self.gap, self.serial_requests = gap, serial_requests
        self.lastseen = self.last_end = self.paused_until = -inf

    def seconds_to_wait(self, least_gap: float = 0) -> float:
        gap = max(self.gap, least_gap)
        opens = max(self.lastseen + self.delay, self.last_end + gap, self.paused_until)
        return opens - monotonic()


class _Lease:
    """Keeps one of the overall slots for a body that has arrived and is not parsed yet."""

    def __init__(self, slots: PrioritySemaphore) -> None:
        self._slots, self.is_open, self.has_slot = slots, True, False

    def __enter__(self) -> None:
        self._token = _lease.set(self)

    def __exit__(self, *exception: object) -> None:
        if self.has_slot:
            self._slots.release()
        self.is_open = self.has_slot = False
        _lease.reset(self._token)


_lease: ContextVar[_Lease | None] = ContextVar("lease", default=None)


class RateLimiter:
    def __init__(
        self,
        concurrency: int,
        per_host: int,
        gap: float,
        by_host: Mapping[str, Any],
        *,
        start_delay: Callable[[], float] = float,
        is_one_host: bool = False,
    ) -> None:
        """`by_host` is like Scrapy's DOWNLOAD_SLOTS. `start_delay` gives a new host's `delay`."""
        self._concurrency, self._per_host, self._gap = concurrency, per_host, gap
        self._by_host, self._start_delay = by_host, start_delay
        self.treats_all_hosts_as_one = is_one_host
        self.hosts: dict[str, Host] = {}
        self._most_hosts = _MOST_IDLE_HOSTS
        self._evicted: Table[tuple[float, float, int]] = Table()
        """The gap, the delay and the serial requests of the hosts that have left `hosts`."""
        self._slots = PrioritySemaphore(concurrency)
        self._by_address: dict[str, PrioritySemaphore] = {}
        self._longest_gap = max([gap, *(each.get("delay", 0) for each in by_host.values())])
        self._last_pause_ends = self.least_gap = 0.0
        self.running = asyncio.Event()
        """While it is clear, no request goes out. A request's time limit has not begun by then."""
        self.running.set()
        self.buffering_body = partial(_Lease, self._slots)
        """A body that arrives in this `with` block counts against `concurrency` until it ends."""

    def key_of(self, request: Request, host: str) -> str:
        chosen: str | None = request.meta.get("download_slot")
        return "" if self.treats_all_hosts_as_one else host if chosen is None else chosen

    def limit_of(self, key: str) -> int:
        return int(self._by_host.get(key, {}).get("concurrency", self._per_host))

    async def run(self, request: Request, key: str, address: str, send: Send) -> Response | None:
        """Call `send` once the limits allow it. `address` is empty if a proxy looks it up."""
        host, options = self.hosts.get(key) or self._host(key), options_of(request)
        held: list[PrioritySemaphore] = []
        host.active.add(request)
        try:
            await self._acquire(host, address, options.begun or monotonic(), held)
            host.lastseen = monotonic()
            if host.serial_requests:
                host.serial_requests -= 1
            host.transferring.add(request)
            try:
                response = await send()
            finally:
                host.last_end = monotonic()
                host.transferring.discard(request)
            has_body = response is not None and response.body and is_success(response.status)
            lease = _lease.get() if has_body and not options.is_robots else None
            if lease and lease.is_open and not lease.has_slot:
                held.remove(self._slots)
                lease.has_slot = True
            return response
        finally:
            host.active.discard(request)
            while held:
                held.pop().release()
            if (shared := self._by_address.get(address)) and shared.free == shared.size:
                del self._by_address[address]

    def space_out(self, key: str, gap: float) -> None:
        """Keep at least this gap from now on, starting after the request that just ended."""
        if gap > (host := self._host(key)).gap:
            host.gap, host.last_end = gap, monotonic()
            self._longest_gap = max(self._longest_gap, gap)

    def pause(self, key: str, seconds: float) -> None:
        """Send nothing for a while, and then the next few requests one at a time."""
        host = self._host(key)
        host.paused_until = max(host.paused_until, monotonic() + seconds)
        host.serial_requests = _SERIAL_REQUESTS_AFTER_A_PAUSE
        self._last_pause_ends = max(self._last_pause_ends, host.paused_until)

    def slow_down(self, least_gap: float) -> None:
        """Keep at least this gap at every host, until the next call."""
        self.least_gap = least_gap

    def longest_wait(self) -> float:
        """After so many seconds without a request, any host may be asked."""
        return max(self._longest_gap, self._last_pause_ends - monotonic())

    async def hold(self, request: Request) -> None:
        """Wait for room for a body that comes from somewhere other than the network."""
        if (lease := _lease.get()) and lease.is_open and not options_of(request).is_robots:
            self.release_body_slot()
            await self._slots.acquire(options_of(request).begun)
            lease.has_slot = True

    def release_body_slot(self) -> None:
        """A task calls this before its next request, which might otherwise wait for its slot."""
        if (lease := _lease.get()) and lease.has_slot:
            lease.has_slot = False
            self._slots.release()

    async def _acquire(
        self, host: Host, address: str, begun: float, held: list[PrioritySemaphore]
    ) -> None:
        """The shared slots come last and are given back for a wait, so no host delays another."""
        await host.connections.acquire()
        held.append(host.connections)
        limit = _HOSTS_PER_ADDRESS * host.concurrency
        while True:
            if address and limit < self._concurrency and address not in self._by_address:
                self._by_address[address] = PrioritySemaphore(limit)
            of_address = self._by_address.get(address)
            shared = (of_address, self._slots) if of_address else (self._slots,)
            for semaphore in shared:
                await semaphore.acquire(begun)
                held.append(semaphore)
            is_serial = host.gap or host.serial_requests or self.least_gap
            must_queue = is_serial and host.one_at_a_time not in held
            wait = host.seconds_to_wait(self.least_gap)
            if wait <= 0 and not must_queue and self.running.is_set():
                return
            for _ in shared:
                held.pop().release()
            if must_queue:
                await host.one_at_a_time.acquire()
                held.append(host.one_at_a_time)
            else:
                # The user may speed up again in the meantime.
                await asyncio.sleep(min(wait, 0.5) if self.least_gap else wait)
                await self.running.wait()

    def _host(self, key: str) -> Host:
        if key not in self.hosts:
            if len(self.hosts) > self._most_hosts:
                self._evict_idle_hosts()
            gap = self._by_host.get(key, {}).get("delay", self._gap)
            pace = self._evicted.pop(key) or (gap, self._start_delay(), 0)
            self.hosts[key] = Host(self.limit_of(key), *pace)
        return self.hosts[key]

    def _evict_idle_hosts(self) -> None:
        for key, host in [*self.hosts.items()]:
            if not host.active and host.seconds_to_wait(self.least_gap) <= 0:
                del self.hosts[key]
                if host.gap > self._gap or host.delay or host.serial_requests:
                    self._evicted[key] = host.gap, host.delay, host.serial_requests
        self._most_hosts = max(_MOST_IDLE_HOSTS, 2 * len(self.hosts))
