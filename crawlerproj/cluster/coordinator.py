"""Hands a spider's jobs to the replicas, and serves what only one place may decide."""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from math import ceil
from time import monotonic
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.cluster import pickling
from crawlerproj.cluster.briefing import briefing_of
from crawlerproj.cluster.central import central_of
from crawlerproj.cluster.connection import Connection, Node
from crawlerproj.cluster.core_roles import Clustered, assign_all
from crawlerproj.cluster.link import Link
from crawlerproj.cluster.roles import Roles
from crawlerproj.cluster.routing import place_of
from crawlerproj.cluster.seat import Seat
from crawlerproj.errors import RunError
from crawlerproj.net.meta import Purpose
from crawlerproj.net.network import network_of
from crawlerproj.net.redirects import Hop
from crawlerproj.rules.urls import split_url
from crawlerproj.run.status import run_of

_LEASE_SECONDS = 10
_WAIT_SECONDS = 60
# One process can download for about two that parse.
_CORES_FOR_A_REPLICA = 3
_JOBS_ON_THEIR_WAY = 1000


class Coordinator(Roles):
    def __init__(self, crawler: Crawler, spider: Clustered) -> None:
        """Raises RunError."""
        super().__init__()
        settings, given = crawler.settings, spider.arguments
        if settings.getint("CLOSESPIDER_PAGECOUNT"):
            raise RunError("CLOSESPIDER_PAGECOUNT cannot count a cluster's pages; use max_pages")
        self._crawler, self._spider = crawler, spider
        self._run, self._network = run_of(crawler), network_of(crawler)
        lease = settings.getfloat("CLUSTER_LEASE_SECONDS", _LEASE_SECONDS)
        self.patience = settings.getfloat("CLUSTER_WAIT_SECONDS", _WAIT_SECONDS)
        self.connection = Connection(given.cluster, lease)
        self._renders = getattr(given, "render", "none") != "none"
        self._is_replay = getattr(given, "replay", None) is not None
        self._seats: list[Seat] = []
        self._keepers: list[asyncio.Task[None]] = []
        self._links: list[Link] = []
        self._changes: list[tuple[int, tuple[Any, ...]]] = []
        """Every call so far of a method that runs everywhere, for the replicas still to come."""
        self._silent_since: dict[str, float] = {}
        self._central = central_of(crawler)
        assign_all(self, crawler, spider)

    async def open(self) -> None:
        """Returns once every replica is ready. Raises RunError."""
        self.briefing = pickling.dumps(briefing_of(self._crawler, self._spider), None)
        await self.connection.open()
        await self._refuse_loopback()
        cores = [node.cores for node in self.connection.nodes]
        count = len(cores) if self._renders else sum(ceil(n / _CORES_FOR_A_REPLICA) for n in cores)
        self._seats = [Seat(self, self._network.turns.longest_wait()) for _ in range(count or 1)]
        self._network.jobs_elsewhere = _JOBS_ON_THEIR_WAY * len(self._seats)
        self._keepers = [asyncio.create_task(self._keep(seat)) for seat in self._seats]
        for seat in self._seats:
            await seat.is_filled.wait()

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        self.connection.close()
        for link in self._links:
            await link.close()

    # What a seat asks for.

    def choose_node(self) -> Node | None:
        """The least busy. One that fell silent comes last, since Ray takes long to notice."""
        taken = Counter(seat.node for seat in self._seats)
        return min(
            self.connection.nodes,
            key=lambda node: (self._silent_since.get(node.id, 0), taken[node] / node.cores),
            default=None,
        )

    def new_link(self, seat: Seat, send: Callable[[bytes], None]) -> Link:
        link = Link(self._spider, send, self._on_call, partial(self._on_note, seat), self._run.fail)
        link.note("seat", self._seats.index(seat), len(self._seats))
        for change in self._changes:
            link.note("change", *change)
        self._links.append(link)
        return link

    def note_loss(self, node: Node, *, was_silent: bool) -> None:
        if was_silent:
            self._silent_since[node.id] = monotonic()
        self._crawler.stats.inc_value("crawlerproj/cluster/workers_lost")
        self._run.say(f"lost a worker on {node.address}; what it had not finished is done again")

    # Where each kind of method runs.

    def _job(self, number: int, *arguments: Any) -> Any:
        return self._delegate(number, arguments, is_job=True)

    def _at_host(self, number: int, *arguments: Any) -> Any:
        return self._delegate(number, arguments, is_job=False)

    def _everywhere(self, number: int, *arguments: Any, source: Seat | None = None) -> Any:
        result = self.methods[number](*arguments)
        self._changes.append((number, arguments))
        for seat in self._seats:
            if seat.link is not None and seat is not source:
                seat.link.note("change", number, arguments)
        return result

    async def _delegate(self, number: int, arguments: tuple[Any, ...], *, is_job: bool) -> Any:
        """Raises FetchError for a URL that `unique` rules out. That depends on the order here."""
        subject: Hop | Request = arguments[0]
        host, lookup, pin = split_url(subject.url)[0].host, None, None
        is_on_disk = host == self._network.starts.host_on_disk
        if self._central.unique and not is_on_disk:
            request = (
                subject.request(Purpose(subject.owner)) if isinstance(subject, Hop) else subject
            )
            pin = await self._central.ask_unique(request)
        if is_on_disk or self._is_replay or (is_job and self._renders):
            # Rendering is more work than its downloads, which the owners then do.
            seat = min(self._seats, key=lambda seat: seat.calls)
        else:
            place, lookup = await place_of(host, self._network)
            seat = self._seats[place % len(self._seats)]
        return await seat.call(number, arguments, host, lookup, pin, is_job=is_job)

    # What the replicas send.

    async def _on_call(self, number: int, arguments: tuple[Any, ...], is_for_host: bool) -> Any:
        if is_for_host:
            return await self._at_host(number, *arguments)
        return await self.methods[number](*arguments)

    def _on_note(self, seat: Seat, kind: str, *content: Any) -> None:
        match kind, content:
            case "figures", (counts, received, rest):
                for name, count in counts.items():
                    self._crawler.stats.inc_value(name, count)
                self._run.tally.bytes += received
                seat.rest = rest
            case "change", (number, arguments):
                self._everywhere(number, *arguments, source=seat)
            case "note", (number, arguments):
                self.methods[number](*arguments)
            case "log", (name, level, text):
                logging.getLogger(name).log(level, "%s", text)
            case "error", (text,):
                self._run.fail(RunError(text))

    async def _keep(self, seat: Seat) -> None:
        with self._run.guard():
            await seat.keep_filled()

    async def _refuse_loopback(self) -> None:
        """On another machine, a start on loopback would be that machine."""
        strangers = [node for node in self.connection.nodes if not _is_this_machine(node.address)]
        for host in self._network.starts.hosts if strangers and not self._is_replay else ():
            lookup = (await place_of(host, self._network))[1]
            with suppress(ValueError):
                if ip_address(lookup.addresses[0] if lookup else host).is_loopback:
                    raise RunError(
                        f"{host} is this machine only, and the node {strangers[0].address} is "
                        "another; start from an address that every node can reach"
                    )


def _is_this_machine(address: str) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return True
