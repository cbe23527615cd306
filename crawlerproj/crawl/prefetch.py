"""The frontier, and the fetches that run ahead of the walk within bounds."""

import asyncio
import sys
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

from scrapy.crawler import Crawler

from crawlerproj.crawl.action_links import ActionLinks
from crawlerproj.crawl.location import Site
from crawlerproj.crawl.records import Answer, Entry
from crawlerproj.crawl.redirect_chains import Fetch, RedirectFollower
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop, Redirect
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.urls import is_web_url, split_url
from crawlerproj.rules.variations import may_multiply
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

MOST_AHEAD = 100_000
"""How far fetching may run ahead of a URL that is slow. What has arrived waits on disk."""
MOST_UNDER_WAY = 8000
"""Fetches that wait for their host or their reply. They are held in memory."""
FULL_BACKLOG = 200
"""A host's further URLs are parked, so that a slow host leaves room for the others."""
# A host with this many fetches in its queue will not idle. Following more of its links early would
# only delay the URLs that the walk needs next.
_AMPLE_BACKLOG = 32
# This close to max_pages, a page that is fetched early could well fall beyond the limit.
_NO_EARLY_LINKS_WITHIN = 1000
# Most pages are visited in a moment, and their links need not be looked at twice.
_SECONDS_BEFORE_EARLY_LINKS = 0.01

Arrival = tuple[str | None, Answer | None, tuple[Redirect, ...]]
"""The page that a URL was fetched for, its answer unless the run stopped, and its redirects."""


class Limits(NamedTuple):
    max_pages: int = sys.maxsize
    max_depth: int = sys.maxsize
    follows_early: bool = True
    """The links of a page may be fetched before its visit."""
    stops_at_gap: bool = False
    """After Ctrl-C, pages that arrived behind an unfinished one count as interrupted too."""
    avoids_traps: bool = False


class Prefetcher:
    def __init__(
        self,
        crawler: Crawler,
        site: Site,
        fetcher: Fetcher[Hop, Answer],
        actions: ActionLinks | None,
        target_of: Callable[[str, int], str],
        limits: Limits,
    ) -> None:
        self._run, self._scope = site.run, site.scope
        self._target_of, self._limits, self._max_depth = target_of, limits, limits.max_depth
        self._follower = RedirectFollower(crawler, site, fetcher, actions, self._arrived)
        self._backlog = self._follower.dispatcher.backlog
        self.answers = self._follower.answers
        self.seen = HashedSet()
        # The frontier is these two queues in a row. It is in breadth-first order.
        self._requested: Queue[Entry] = Queue()
        self._unrequested: Queue[Entry] = Queue()
        self._parked: dict[str, Queue[tuple[Entry, str]]] = {}
        self._under_way: dict[str, Fetch] = {}
        self._arrivals: Table[Arrival] = Table()
        self._begun = 0
        """How many are under way or have arrived."""
        self._early: defaultdict[str, deque[tuple[Answer, int]]] = defaultdict(
            lambda: deque(maxlen=MOST_UNDER_WAY)
        )
        """By host, the pages that arrived before their visit, with their depth."""
        self._room = 0
        self._timer: asyncio.TimerHandle | None = None
        self._awaited: Fetch | None = None
        self._wake = asyncio.Event()
        self._run.on_stop(self._wake.set)

    @property
    def is_empty(self) -> bool:
        return not (self._requested.length or self._unrequested.length)

    def add(self, entry: Entry) -> bool:
        """Says whether the URL is new."""
        if is_new := self.seen.add(entry[0]):
            self._unrequested.append(entry, len(entry[0]))
        return is_new

    def pop(self) -> tuple[Entry, Fetch | Arrival | None] | None:
        """The next URL of the frontier, and what has been begun for it."""
        if not (queue := self._requested if self._requested.length else self._unrequested).length:
            return None
        url, _, found_on = entry = queue.popleft()
        if (begun := self._under_way.pop(url, None) or self._arrivals.pop(url)) is None:
            return entry, None
        self._begun -= 1
        # Whether a link may lead to a private address depends on its page.
        fetched_for = begun.entry[2] if isinstance(begun, Fetch) else begun[0]
        is_valid = fetched_for == found_on or _same_host(fetched_for, found_on)
        return entry, begun if is_valid else None

    def advance(self, room: int, starts: int = 0) -> None:
        """Request the next `room` URLs of the frontier. The first `starts` go out at once."""
        self._room = room
        requested, unrequested = self._requested, self._unrequested
        while unrequested.length and requested.length < room:
            is_full = requested.length >= MOST_AHEAD or len(self._under_way) >= MOST_UNDER_WAY
            if starts <= 0 and (is_full or self._run.stopped):
                break
            requested.append(entry := unrequested.popleft(), len(entry[0]))
            if entry[1] <= self._max_depth:
                self._request(entry, may_park=starts <= 0)
            starts -= 1

    def start(self, entry: Entry, target: str) -> Fetch:
        """Fetch a URL now. If it is parked, it is the first of its host."""
        parked = self._parked.get(split_url(target).origin.host)
        if parked and next(iter(parked))[0] == entry:
            parked.popleft()
        return self._follower.start(entry, target)

    async def end_of(self, url: str) -> str | None:
        """Where a URL leads that has been requested, and is still in the frontier."""
        if (fetch := self._under_way.get(url)) is not None:
            return ((await self.arrival(fetch))[1] or fetch.chain).url
        arrival = self._arrivals.get(url)
        return arrival[1].url if arrival and arrival[1] else None

    async def arrival(self, fetch: Fetch) -> Arrival:
        while fetch.answer is None and not self._run.stopped:
            self._awaited = fetch
            self._wake.clear()
            await self._wake.wait()
        return fetch.entry[2], fetch.answer, fetch.chain.redirects

    async def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        await self._follower.dispatcher.aclose()

    def _request(self, entry: Entry, *, may_park: bool) -> None:
        url, depth, _ = entry
        if url in self._under_way or self._arrivals.get(url) is not None:
            return
        try:
            target = self._target_of(url, depth)
        except FetchError:
            return
        host = split_url(target).origin.host
        if may_park and (host in self._parked or self._backlog(host) >= FULL_BACKLOG):
            if host not in self._parked:
                self._parked[host] = Queue()
            self._parked[host].append((entry, target), len(url))
        else:
            self._under_way[url] = self._follower.start(entry, target)
            self._begun += 1

    def _unpark(self, host: str) -> None:
        parked = self._parked[host]
        for _ in range(min(len(parked), FULL_BACKLOG - self._backlog(host))):
            entry, target = parked.popleft()
            self._under_way[entry[0]] = self._follower.start(entry, target)
            self._begun += 1
        if not parked:
            del self._parked[host]

    def _arrived(self, fetch: Fetch) -> None:
        url, depth, found_on = fetch.entry
        if is_awaited := fetch is self._awaited:
            self._wake.set()
        if self._under_way.get(url) is fetch and (answer := fetch.answer):
            self._arrivals[url] = found_on, answer, fetch.chain.redirects
            del self._under_way[url]
            is_early = self._limits.follows_early and answer.reading_key and not is_awaited
            if is_early and depth < self._max_depth:
                self._early[fetch.host].append((answer, depth))
        if fetch.host in self._parked and self._backlog(fetch.host) < FULL_BACKLOG // 2:
            self._unpark(fetch.host)
        if self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(_SECONDS_BEFORE_EARLY_LINKS, self._keep_hosts_busy)

    def _keep_hosts_busy(self) -> None:
        self._timer = None
        if self._run.stopped or not self._scope.is_fixed:
            return
        with self._run.guard():
            for host in [*self._parked]:
                self._unpark(host)
            self.advance((room := self._room) - 1)  # The visit in progress may count too.
            self._room = room
            for host, early in [*self._early.items()]:
                while early and self._backlog(host) < _AMPLE_BACKLOG:
                    self._request_links(*early.popleft())
                if not early:
                    del self._early[host]

    def _request_links(self, answer: Answer, depth: int) -> None:
        """A page's depth can only fall, so a link within the limit now stays within it."""
        ahead = self._begun + sum(map(len, self._parked.values()))
        spare = min(
            min(self._room - _NO_EARLY_LINKS_WITHIN, MOST_AHEAD) - ahead,
            MOST_UNDER_WAY - len(self._under_way),
        )
        reading = self.answers.readings.get(answer.reading_key) if spare > 0 else None
        hints = reading.hints if reading and self._limits.avoids_traps else None
        for url in self.seen.lacking(reading.links if reading else ())[:spare]:
            # Only its visit can tell whether a page with hints leads into a trap.
            if not (hints and (url in hints[2] or not is_web_url(url) or may_multiply(url))):
                self._request((url, depth + 1, answer.url), may_park=False)


def _same_host(url: str | None, other: str | None) -> bool:
    if url is None or other is None:
        return True
    return split_url(url).origin.host == split_url(other).origin.host
