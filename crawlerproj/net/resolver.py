"""Name lookups: once for each host, many at a time, each with a timeout."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from time import monotonic
from typing import NamedTuple

from crawlerproj.net.deadline import Deadline
from crawlerproj.net.once import Once
from crawlerproj.net.transfer import milliseconds
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.addresses import is_address
from crawlerproj.threads import DaemonThreads

_MAX_LOOKUPS = 512


class Lookup(NamedTuple):
    addresses: tuple[str, ...]
    ms: int


Ask = Callable[[str], Awaitable[Lookup]]


def system_lookup(host: str) -> list[str]:
    """The default of the DNS_LOOKUP setting. It blocks, and raises OSError for an unknown name."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


class Resolver:
    def __init__(
        self, lookup: Callable[[str], Sequence[str]], concurrency: int, timeout: float
    ) -> None:
        self._blocking_lookup = lookup
        self._timeout = timeout
        self._turns = asyncio.Semaphore(min(concurrency, _MAX_LOOKUPS))
        self._threads = DaemonThreads()
        self._known: Once[Lookup] = Once()
        self.ask: Ask = self._ask
        """An archive puts itself in here."""

    async def lookup(self, host: str) -> Lookup:
        """An answer holds for the whole run, so the address checked is the address contacted."""
        if is_address(host):
            return Lookup((host,), 0)
        return await self._known.get(host, lambda: self.ask(host))

    async def _ask(self, host: str) -> Lookup:
        async with self._turns:
            with Deadline(self._timeout, f"no address for {host}"):
                return await self._threads.run(lambda: self._timed_lookup(host))

    def _timed_lookup(self, host: str) -> Lookup:
        started = monotonic()
        try:
            addresses = dict.fromkeys(self._blocking_lookup(host))
        except (OSError, UnicodeError):
            addresses = {}
        if not addresses:
            raise FetchError(Reason.DNS, f"no address for {host}")
        # IPv4 first: a broken IPv6 route is common, and silent.
        ordered = sorted(addresses, key=lambda address: ":" in address)
        return Lookup(tuple(ordered), milliseconds(monotonic() - started))
