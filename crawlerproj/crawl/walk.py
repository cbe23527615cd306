"""The breadth-first walk: fetch in any order, settle in one.

URLs are settled one by one, exactly as a sequential search would meet them. That makes depth,
`found_on`, the order of rows and the cut at `max_pages` independent of timing. Fetching runs
ahead of settling, also into the links of pages that wait for their turn, so that a slow page
leaves no connection idle.
"""

import asyncio
import sys
from collections.abc import Collection, Iterable, Sequence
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
from crawlerproj.run.store import store_of

# This close to max_pages, a page fetched ahead of its turn could well fall beyond the cut.
_NO_RUNNING_AHEAD_WITHIN = 1000
_VISITS_BETWEEN_YIELDS = 256
_SECONDS_BEFORE_RUNNING_AHEAD = 0.01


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
        self._frontier = Frontier(store_of(crawler))
        self._answers = Answers(store_of(crawler), walker.fetch)
        self._fetcher = Fetcher(
            crawler, self._answers, walker.refusal, walker.stripper, self._arrived
        )
        self._fetches: dict[str, Fetch] = {}
        self._room = max_pages or sys.maxsize
        self._awaited: Fetch | None = None
        self._wake = asyncio.Event()
        self._has_gap = False
        self._runs_ahead = runs_ahead
        self._early: list[Fetch] = []
        """Those that have arrived before their turn to be settled."""
        run.on_stop(self._wake.set)

    @property
    def pages(self) -> Collection[str]:
        """The final URLs whose bodies were read."""
        return self._answers.settled

    def accept(self, urls: Iterable[str], depth: int, found_on: str | None) -> None:
        self._run.tally.accepted += self._frontier.add(dict.fromkeys(urls), depth, found_on)

    async def cover(self, starts: Sequence[str], found_on: str | None = None) -> None:
        """Settle every URL that can be reached from `starts`. May be called again with more.

        With `found_on` they are no starts, but the links of a document from outside the walk.
        """
        tally = self._run.tally
        self.accept(starts, int(bool(found_on)), found_on)
        self._request_upcoming()
        if not self._walker.scope.settled:
            await self._settle_scope(starts)
        settled = 0
        while (entry := self._frontier.pop()) is not None:
            visit = await self._visit(entry)
            tally.endings[visit.reason] += 1
            if visit.was_tried:
                self._stats.max_value("request_depth_max", visit.depth)
            if visit.reading is not None:
                links = visit.reading.links
                tally.accepted += self._frontier.add(links, visit.depth + 1, visit.final_url)
            if self._run.journal is not None:
                self._run.journal.steps.append(self._step(visit))
            await self._walker.settle(visit)
            self._room -= self._walker.uses_up_limit(visit)
            self._request_upcoming()
            settled += 1
            if not settled % _VISITS_BETWEEN_YIELDS:
                await asyncio.sleep(0)

    async def peek(self, url: str) -> tuple[Answer | None, tuple[Redirect, ...]]:
        """Fetch a URL that is no part of the crawl. The answer is None if the run has stopped."""
        await self._wait_for(fetch := self._fetcher.start(Entry(url, 1, None), url))
        return fetch.answer, fetch.chain.redirects

    def cut(self) -> None:
        """Treat every URL that is not yet settled as beyond the limit."""
        self._room = 0

    async def close(self) -> None:
        """After an error, the URLs that are still in the frontier count as interrupted."""
        await self._fetcher.close()
        self._run.tally.endings[Reason.INTERRUPTED] += len(self._frontier)

    def _step(self, visit: Visit[Any]) -> Step:
        shown = self._walker.shown
        found_on = visit.found_on and shown(visit.found_on)
        url, final_url = shown(visit.url), shown(visit.final_url)
        return Step(url, found_on, final_url, visit.status, visit.reason, visit.detail)

    async def _settle_scope(self, starts: Sequence[str]) -> None:
        ends = {}
        for url in starts:
            if (fetch := self._fetches.get(url)) is not None:
                await self._wait_for(fetch)
                ends[self._walker.target(url, 0)] = (fetch.answer or fetch.chain).url
        for start, end in ends.items():
            self._walker.scope.add_start(start, end)
        self._walker.scope.settled = True

    async def _visit(self, entry: Entry) -> Visit[Any]:
        visit: Visit[Any] = Visit(*entry, final_url=entry.url)
        fetch = self._fetches.pop(entry.url, None)
        if fetch is not None and not _same_host(fetch.entry.found_on, entry.found_on):
            fetch = None  # Whether a link may lead to a private address depends on its page.
        try:
            target = self._walker.target(entry.url, entry.depth) if fetch is None else ""
        except FetchError as refusal:
            visit.reason, visit.detail = refusal.reason, refusal.detail
            return visit
        if self._room <= 0:
            answer = self._answers.known(target or entry.url)
            if answer is None or not self._answers.is_settled(answer):
                visit.reason = Reason.LIMIT
                return visit
        else:
            fetch = fetch or self._fetcher.start(entry, target)
            await self._wait_for(fetch)
            answer = fetch.answer
            if answer is None or (self._has_gap and not self._walker.settles_past_gaps):
                visit.reason, self._has_gap = Reason.INTERRUPTED, True
                return visit
            visit.redirects = fetch.chain.redirects
        visit.final_url, visit.status, visit.look = answer.url, answer.status, answer.look
        visit.reason, visit.detail, visit.is_firm = answer.reason, answer.detail, answer.is_firm
        visit.was_tried, visit.is_repeat = True, self._answers.is_settled(answer)
        visit.reading = self._answers.take_reading(answer)
        return visit

    async def _wait_for(self, fetch: Fetch) -> None:
        while fetch.answer is None and not self._run.stopped:
            self._awaited = fetch
            self._wake.clear()
            await self._wake.wait()

    def _request_upcoming(self) -> None:
        if not self._run.stopped:
            for entry in self._frontier.upcoming(self._room):
                self._request(entry)

    def _request(self, entry: Entry) -> None:
        if entry.url not in self._fetches:
            try:
                target = self._walker.target(entry.url, entry.depth)
            except FetchError:
                return
            self._fetches[entry.url] = self._fetcher.start(entry, target)

    def _arrived(self, fetch: Fetch) -> None:
        if fetch is self._awaited:
            self._wake.set()
        elif self._runs_ahead and fetch.entry.depth < self._walker.max_depth:
            # Most pages are settled in a moment, and their links need not be looked at twice.
            if not self._early:
                asyncio.get_running_loop().call_later(
                    _SECONDS_BEFORE_RUNNING_AHEAD, self._run_ahead
                )
            self._early.append(fetch)

    def _run_ahead(self) -> None:
        early, self._early = self._early, []
        for fetch in early if self._walker.scope.settled and not self._run.stopped else ():
            if (answer := fetch.answer) and (links := self._answers.links_of(answer)):
                # A page's depth can only fall, so a link within the limit now stays within it.
                spare = self._room - len(self._fetches) - _NO_RUNNING_AHEAD_WITHIN
                with self._run.guard():
                    for url in self._frontier.unseen(links)[: max(0, spare)]:
                        self._request(Entry(url, fetch.entry.depth + 1, answer.url))


def _same_host(url: str | None, other: str | None) -> bool:
    if url == other or url is None or other is None:
        return True
    return split_url(url)[0].host == split_url(other)[0].host
