"""The breadth-first walk: fetch in any order, settle in one.

URLs are settled one by one, exactly as a sequential search would meet them. That makes depth,
`found_on`, the order of rows and the cut at `max_pages` independent of timing. Fetching runs
ahead of settling, also into the links of pages that wait for their turn, so that a slow page
leaves no connection idle.
"""

import asyncio
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from scrapy.crawler import Crawler

from crawlerproj.crawl.answers import Answers
from crawlerproj.crawl.fetcher import Fetch, Fetcher
from crawlerproj.crawl.frontier import Entry, Frontier
from crawlerproj.crawl.records import Answer, Visit
from crawlerproj.crawl.scope import Scope
from crawlerproj.net.redirects import Hop, Redirect
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.parameters import Stripper
from crawlerproj.rules.urls import split_url
from crawlerproj.run.journal import Step
from crawlerproj.run.status import run_of
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

MOST_UNDER_WAY = 8000
"""Fetches that wait for their host or their reply. They are held in memory."""
MOST_AHEAD = 100_000
"""How far fetching may run ahead of a URL that is slow. What has arrived waits on disk."""
# A host with this many fetches in its queue will not idle. Running ahead there would only put
# later URLs before those that the walk needs next.
_AMPLE_BACKLOG = 32
# This close to max_pages, a page fetched ahead of its turn could well fall beyond the cut.
_NO_RUNNING_AHEAD_WITHIN = 1000
_VISITS_BETWEEN_YIELDS = 256
_SECONDS_BEFORE_RUNNING_AHEAD = 0.01

_Arrival = tuple[str | None, Answer, tuple[Redirect, ...]]
"""The page that a URL was fetched for, its answer, and the redirects on the way."""


class Walker(Protocol):
    scope: Scope
    stripper: Stripper
    max_depth: int
    settles_past_gaps: bool

    def target(self, url: str, depth: int) -> str: ...
    def refusal(self, url: str) -> str | None: ...
    def shown(self, url: str) -> str: ...
    def uses_up_limit(self, visit: Visit[Any]) -> bool: ...
    async def fetch(self, hop: Hop) -> Answer: ...
    async def settle(self, visit: Visit[Any]) -> None: ...


class Walk:
    def __init__(
        self, crawler: Crawler, walker: Walker, max_pages: int | None, *, runs_ahead: bool
    ) -> None:
        self._run = run = run_of(crawler)
        self._stats = crawler.stats
        self._walker = walker
        self._frontier = Frontier()
        self._answers = Answers(walker.fetch)
        self._fetcher = Fetcher(
            crawler, self._answers, walker.refusal, walker.stripper, self._arrived
        )
        self._under_way: dict[str, Fetch] = {}
        self._arrivals: Table[_Arrival] = Table()
        self._ahead = 0
        """How many are in those two."""
        self._room = max_pages or sys.maxsize
        self._awaited: Fetch | None = None
        self._wake = asyncio.Event()
        self._has_gap = False
        self._deepest = -1
        self._runs_ahead = runs_ahead
        self._early: defaultdict[str, deque[tuple[Answer, int]]] = defaultdict(
            lambda: deque(maxlen=MOST_UNDER_WAY)
        )
        """By host, the pages that arrived before their turn to be settled, with their depth."""
        self._timer: asyncio.TimerHandle | None = None
        run.on_stop(self._wake.set)

    @property
    def pages(self) -> Queue[str]:
        """The final URLs whose bodies were read."""
        return self._answers.pages

    def accept(self, urls: Iterable[str], depth: int, found_on: str | None) -> None:
        for url in urls:
            self._run.tally.accepted += self._frontier.add((url, depth, found_on))

    async def begin(self, starts: Sequence[str]) -> None:
        """Settle every URL that can be reached from the starts."""
        self.accept(starts, 0, None)
        # The scope and the session depend on all of them, so they are fetched together.
        self._request_upcoming(len(starts) + MOST_UNDER_WAY)
        if not self._walker.scope.settled:
            await self._settle_scope(starts)
        await self.cover(())

    async def cover(self, urls: Iterable[str], found_on: str | None = None) -> None:
        """Settle every URL that can be reached from these further starts.

        With `found_on` they are no starts, but the links of a document from outside the walk.
        """
        tally, frontier, settled = self._run.tally, self._frontier, 0
        self.accept(urls, int(bool(found_on)), found_on)
        self._request_upcoming()
        while (entry := frontier.pop()) is not None:
            visit = await self._visit(entry)
            tally.endings[visit.reason] += 1
            if visit.depth > self._deepest and visit.was_tried:
                self._deepest = visit.depth
                self._stats.max_value("request_depth_max", visit.depth)
            if self._run.journal is not None:
                self._run.journal.steps.append(self._step(visit))
            links = visit.reading.links if visit.reading else ()
            await self._walker.settle(visit)
            # Only now, since the spider may have learned from the visit how to read these.
            if links and (new := frontier.seen.lacking(links)):
                self.accept(new, visit.depth + 1, visit.final_url)
            self._room -= self._walker.uses_up_limit(visit)
            self._request_upcoming()
            settled += 1
            if not settled % _VISITS_BETWEEN_YIELDS:
                await asyncio.sleep(0)

    async def peek(self, url: str) -> tuple[Answer | None, tuple[Redirect, ...]]:
        """Fetch a URL that is no part of the crawl. The answer is None if the run has stopped."""
        await self._wait_for(fetch := self._fetcher.start((url, 1, None), url))
        return fetch.answer, fetch.chain.redirects

    def cut(self) -> None:
        """Treat every URL that is not yet settled as beyond the limit."""
        self._room = 0

    async def close(self) -> None:
        """After an error, the URLs that are not settled count as interrupted."""
        await self._fetcher.close()
        tally = self._run.tally
        if sys.exception() is not None:
            tally.endings[Reason.INTERRUPTED] += tally.accepted - tally.ended

    def _step(self, visit: Visit[Any]) -> Step:
        shown = self._walker.shown
        found_on = visit.found_on and shown(visit.found_on)
        url, final_url = shown(visit.url), shown(visit.final_url)
        return Step(url, found_on, final_url, visit.status, visit.reason, visit.detail)

    async def _settle_scope(self, starts: Sequence[str]) -> None:
        ends = {}
        for url in starts:
            if (fetch := self._under_way.get(url)) is not None:
                await self._wait_for(fetch)
                ends[self._walker.target(url, 0)] = (fetch.answer or fetch.chain).url
            elif (arrival := self._arrivals.get(url)) is not None:
                ends[self._walker.target(url, 0)] = arrival[1].url
        self._walker.scope.settle(ends)

    async def _visit(self, entry: Entry) -> Visit[Any]:
        url, depth, found_on = entry
        visit: Visit[Any] = Visit(url, depth, found_on, url)
        fetch = self._under_way.pop(url, None)
        arrival = None if fetch else self._arrivals.pop(url)
        if is_begun := bool(fetch or arrival):
            self._ahead -= 1
            # Whether a link may lead to a private address depends on its page.
            if not _same_host(fetch.entry[2] if fetch else arrival and arrival[0], found_on):
                is_begun, fetch, arrival = False, None, None
        try:
            target = url if is_begun else self._walker.target(url, depth)
        except FetchError as refusal:
            visit.reason, visit.detail = refusal.reason, refusal.detail
            return visit
        if self._room <= 0:
            answer = self._answers.known(target)
            if answer is None or not self._answers.is_settled(answer):
                visit.reason = Reason.LIMIT
                return visit
        else:
            if arrival is not None:
                _, answer, redirects = arrival
            else:
                await self._wait_for(fetch := fetch or self._fetcher.start(entry, target))
                answer, redirects = fetch.answer, fetch.chain.redirects
            if answer is None or (self._has_gap and not self._walker.settles_past_gaps):
                visit.reason, self._has_gap = Reason.INTERRUPTED, True
                return visit
            visit.redirects = redirects
        visit.final_url, visit.status, visit.look = answer.url, answer.status, answer.look
        visit.reason, visit.detail, visit.is_firm = answer.reason, answer.detail, answer.is_firm
        visit.was_tried, visit.reading = True, self._answers.take_reading(answer)
        visit.is_repeat = visit.reading is None and self._answers.is_settled(answer)
        return visit

    async def _wait_for(self, fetch: Fetch) -> None:
        while fetch.answer is None and not self._run.stopped:
            self._awaited = fetch
            self._wake.clear()
            await self._wake.wait()

    def _request_upcoming(self, most: int = MOST_UNDER_WAY, *, in_mid_visit: bool = False) -> None:
        """A visit that is not over may yet take up room."""
        frontier, under_way = self._frontier, self._under_way
        if len(under_way) < most and frontier.unannounced and not self._run.stopped:
            room = min(self._room - in_mid_visit, max(most, MOST_AHEAD)) - len(frontier.announced)
            for _ in range(min(room, len(frontier.unannounced))):
                if (entry := frontier.announce())[1] <= self._walker.max_depth:
                    self._request(entry)
                    if len(under_way) >= most:
                        break

    def _request(self, entry: Entry) -> None:
        url, depth, _ = entry
        if url not in self._under_way and self._arrivals.get(url) is None:
            try:
                target = self._walker.target(url, depth)
            except FetchError:
                return
            self._under_way[url] = self._fetcher.start(entry, target)
            self._ahead += 1

    def _arrived(self, fetch: Fetch) -> None:
        url, depth, found_on = fetch.entry
        if is_awaited := fetch is self._awaited:
            self._wake.set()
        if self._under_way.get(url) is fetch and (answer := fetch.answer):
            self._arrivals[url] = found_on, answer, fetch.chain.redirects
            del self._under_way[url]
            is_early = self._runs_ahead and answer.reading_key and not is_awaited
            if is_early and depth < self._walker.max_depth:
                self._early[fetch.host].append((answer, depth))
            # Most pages are settled in a moment, and their links need not be looked at twice.
            self._timer = self._timer or asyncio.get_running_loop().call_later(
                _SECONDS_BEFORE_RUNNING_AHEAD, self._run_ahead
            )

    def _run_ahead(self) -> None:
        self._timer = None
        if self._run.stopped or not self._walker.scope.settled:
            return
        with self._run.guard():
            self._request_upcoming(in_mid_visit=True)
            for host, early in [*self._early.items()]:
                while early and self._fetcher.backlog(host) < _AMPLE_BACKLOG:
                    self._request_links(*early.popleft())
                if not early:
                    del self._early[host]

    def _request_links(self, answer: Answer, depth: int) -> None:
        """A page's depth can only fall, so a link within the limit now stays within it."""
        spare = min(
            min(self._room - _NO_RUNNING_AHEAD_WITHIN, MOST_AHEAD) - self._ahead,
            MOST_UNDER_WAY - len(self._under_way),
        )
        if spare > 0:
            for url in self._frontier.seen.lacking(self._answers.links_of(answer))[:spare]:
                self._request((url, depth + 1, answer.url))


def _same_host(url: str | None, other: str | None) -> bool:
    if url == other or url is None or other is None:
        return True
    return split_url(url)[0].host == split_url(other)[0].host
