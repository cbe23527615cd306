"""Starts fetches before the walk needs them, within bounds, and keeps what they give."""

import asyncio
from collections import defaultdict, deque
from typing import Protocol

from scrapy.crawler import Crawler

from crawlerproj.crawl.answers import Answers
from crawlerproj.crawl.clicks import Clicks
from crawlerproj.crawl.fetcher import Fetch, Fetcher
from crawlerproj.crawl.frontier import Entry, Frontier
from crawlerproj.crawl.records import Answer
from crawlerproj.crawl.scope import Scope
from crawlerproj.net.redirects import Redirect
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.parameters import Stripper
from crawlerproj.rules.urls import split_url
from crawlerproj.run.status import run_of
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

MOST_AHEAD = 100_000
"""How far fetching may run ahead of a URL that is slow. What has arrived waits on disk."""
MOST_UNDER_WAY = 8000
"""Fetches that wait for their host or their reply. They are held in memory."""
FULL_BACKLOG = 200
"""A host's further URLs are parked, so that a slow host leaves room for the others."""
# A host with this many fetches in its queue will not idle. Following links early would there only
# put later URLs before those that the walk needs next.
_AMPLE_BACKLOG = 32
# This close to max_pages, a page fetched ahead of its turn could well fall beyond the cut.
_NO_EARLY_LINKS_WITHIN = 1000
# Most pages are settled in a moment, and their links need not be looked at twice.
_SECONDS_BEFORE_EARLY_LINKS = 0.01

Arrival = tuple[str | None, Answer | None, tuple[Redirect, ...]]
"""The page that a URL was fetched for, its answer unless the run stopped, and its redirects."""


class Rules(Protocol):
    scope: Scope
    stripper: Stripper
    max_depth: int

    def target(self, url: str, depth: int) -> str: ...
    def refusal(self, url: str) -> str | None: ...


class Lookahead:
    def __init__(
        self,
        crawler: Crawler,
        rules: Rules,
        frontier: Frontier,
        answers: Answers,
        clicks: Clicks | None,
        *,
        follows_early: bool,
    ) -> None:
        """With `follows_early`, it also fetches the links of pages that wait for their turn."""
        self._run = run_of(crawler)
        self._rules, self._frontier, self._answers = rules, frontier, answers
        self._follows_early = follows_early
        self._fetcher = Fetcher(
            crawler, answers, clicks, rules.refusal, rules.stripper, self._arrived
        )
        self._parked: dict[str, Queue[tuple[Entry, str]]] = {}
        self._under_way: dict[str, Fetch] = {}
        self._arrivals: Table[Arrival] = Table()
        self._begun = 0
        """How many are under way or have arrived."""
        self._early: defaultdict[str, deque[tuple[Answer, int]]] = defaultdict(
            lambda: deque(maxlen=MOST_UNDER_WAY)
        )
        """By host, the pages that arrived before their turn, with their depth."""
        self._room = 0
        self._timer: asyncio.TimerHandle | None = None
        self._awaited: Fetch | None = None
        self._wake = asyncio.Event()
        self._run.on_stop(self._wake.set)

    def advance(self, room: int, starts: int = 0) -> None:
        """Request the next `room` URLs of the frontier. The first `starts` go out at once."""
        self._room = room
        for _ in range(min(starts, room, len(self._frontier.unannounced))):
            self._request(self._frontier.announce(), may_park=False)
        self._request_upcoming(room)

    def claim(self, entry: Entry) -> Fetch | Arrival | None:
        """What has been begun for the URL whose turn it is."""
        url, _, found_on = entry
        if (begun := self._under_way.pop(url, None) or self._arrivals.pop(url)) is None:
            return None
        self._begun -= 1
        # Whether a link may lead to a private address depends on its page.
        fetched_for = begun.entry[2] if isinstance(begun, Fetch) else begun[0]
        return begun if fetched_for == found_on or _same_host(fetched_for, found_on) else None

    def start(self, entry: Entry, target: str) -> Fetch:
        """Fetch a URL now. If it is parked, it is the first of its host."""
        parked = self._parked.get(split_url(target)[0].host)
        if parked and next(iter(parked))[0] == entry:
            parked.popleft()
        return self._fetcher.start(entry, target)

    async def end_of(self, url: str) -> str | None:
        """Where a URL leads that has been requested and not claimed."""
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
        await self._fetcher.close()

    def _request_upcoming(self, room: int) -> None:
        frontier, under_way = self._frontier, self._under_way
        if len(under_way) < MOST_UNDER_WAY and frontier.unannounced and not self._run.stopped:
            spare = min(room, MOST_AHEAD) - len(frontier.announced)
            for _ in range(min(spare, len(frontier.unannounced))):
                if (entry := frontier.announce())[1] <= self._rules.max_depth:
                    self._request(entry, may_park=True)
                    if len(under_way) >= MOST_UNDER_WAY:
                        break

    def _request(self, entry: Entry, *, may_park: bool) -> None:
        url, depth, _ = entry
        if url in self._under_way or self._arrivals.get(url) is not None:
            return
        try:
            target = self._rules.target(url, depth)
        except FetchError:
            return
        host = split_url(target)[0].host
        if may_park and (host in self._parked or self._fetcher.backlog(host) >= FULL_BACKLOG):
            if host not in self._parked:
                self._parked[host] = Queue()
            self._parked[host].append((entry, target), len(url))
        else:
            self._begin(entry, target)

    def _begin(self, entry: Entry, target: str) -> None:
        self._under_way[entry[0]] = self._fetcher.start(entry, target)
        self._begun += 1

    def _unpark(self, host: str) -> None:
        parked = self._parked[host]
        for _ in range(min(len(parked), FULL_BACKLOG - self._fetcher.backlog(host))):
            self._begin(*parked.popleft())
        if not parked:
            del self._parked[host]

    def _arrived(self, fetch: Fetch) -> None:
        url, depth, found_on = fetch.entry
        if is_awaited := fetch is self._awaited:
            self._wake.set()
        if self._under_way.get(url) is fetch and (answer := fetch.answer):
            self._arrivals[url] = found_on, answer, fetch.chain.redirects
            del self._under_way[url]
            is_early = self._follows_early and answer.reading_key and not is_awaited
            if is_early and depth < self._rules.max_depth:
                self._early[fetch.host].append((answer, depth))
        if fetch.host in self._parked and self._fetcher.backlog(fetch.host) < FULL_BACKLOG // 2:
            self._unpark(fetch.host)
        if self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(_SECONDS_BEFORE_EARLY_LINKS, self._keep_hosts_busy)

    def _keep_hosts_busy(self) -> None:
        self._timer = None
        if self._run.stopped or not self._rules.scope.settled:
            return
        with self._run.guard():
            for host in [*self._parked]:
                self._unpark(host)
            self._request_upcoming(self._room - 1)  # The visit that is not over may take room too.
            for host, early in [*self._early.items()]:
                while early and self._fetcher.backlog(host) < _AMPLE_BACKLOG:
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
        if spare > 0:
            for url in self._frontier.seen.lacking(self._answers.links_of(answer))[:spare]:
                self._request((url, depth + 1, answer.url), may_park=False)


def _same_host(url: str | None, other: str | None) -> bool:
    return url is None or other is None or split_url(url)[0].host == split_url(other)[0].host
