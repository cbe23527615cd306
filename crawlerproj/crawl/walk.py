"""The breadth-first walk: fetch in any order, settle in one.

URLs are settled one by one, exactly as a sequential search would meet them. That makes depth,
`found_on`, the order of rows and the cut at `max_pages` independent of timing. Fetching runs
ahead of settling, also into the links of pages that wait for their turn, so that a slow page
leaves no connection idle.
"""

import asyncio
import sys
from collections.abc import Sequence
from typing import Protocol

from crawlerproj.crawl.fetcher import Fetch, Fetcher, Reader
from crawlerproj.crawl.frontier import Entry, Frontier
from crawlerproj.crawl.records import Visit
from crawlerproj.journal import Step
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.scope import Scope
from crawlerproj.run import Run

# This close to max_pages, a page fetched ahead of its turn could well fall beyond the cut.
_NO_RUNNING_AHEAD_WITHIN = 1000
_VISITS_BETWEEN_YIELDS = 256


class Walker(Reader, Protocol):
    scope: Scope
    settles_past_gaps: bool

    def target(self, url: str, depth: int) -> str: ...
    def shown(self, url: str) -> str: ...
    def uses_up_limit(self, visit: Visit) -> bool: ...
    async def visited(self, visit: Visit) -> None: ...


class Walk:
    def __init__(self, run: Run, walker: Walker) -> None:
        self._run = run
        self._walker = walker
        self._frontier = Frontier()
        self._fetcher = Fetcher(run, walker, self._arrived)
        self._fetches: dict[str, Fetch] = {}
        self._settled: set[str] = set()
        """The final URLs whose reading has been handed over."""
        self._room = run.arguments.max_pages or sys.maxsize
        self._awaited: Fetch | None = None
        self._wake = asyncio.Event()
        self._has_gap = False
        self._runs_ahead = run.arguments.replay_path is None
        """A replay has no connection to keep busy, and pages read early would only wait."""
        run.on_stop(self._wake.set)

    async def cover(self, starts: Sequence[str]) -> None:
        """Settle every URL that can be reached from `starts`. May be called again with more."""
        tally = self._run.tally
        tally.accepted += self._frontier.add(dict.fromkeys(starts), 0, None)
        self._request_upcoming()
        if not self._walker.scope.settled:
            await self._settle_scope(starts)
        settled = 0
        while (entry := self._frontier.pop()) is not None:
            visit = await self._visit(entry)
            if visit.reading is not None:
                links = visit.reading.links
                tally.accepted += self._frontier.add(links, visit.depth + 1, visit.final_url)
            tally.endings[visit.reason] += 1
            if self._run.journal is not None:
                self._run.journal.steps.append(self._step(visit))
            await self._walker.visited(visit)
            self._room -= self._walker.uses_up_limit(visit)
            self._request_upcoming()
            settled += 1
            if not settled % _VISITS_BETWEEN_YIELDS:
                await asyncio.sleep(0)

    def cut(self) -> None:
        """Treat every URL that is not yet settled as beyond the limit."""
        self._room = 0

    async def close(self) -> None:
        await self._fetcher.close()

    def _step(self, visit: Visit) -> Step:
        shown = self._walker.shown
        found_on = visit.found_on and shown(visit.found_on)
        url, final_url = shown(visit.url), shown(visit.final_url)
        return Step(url, found_on, final_url, visit.status, visit.reason, visit.detail)

    async def _settle_scope(self, starts: Sequence[str]) -> None:
        ends = {}
        for url in starts:
            if (fetch := self._fetches.get(url)) is not None:
                await self._wait_for(fetch)
                ends[self._walker.target(url, 0)] = fetch.chain.url
        for start, end in ends.items():
            self._walker.scope.add_start(start, end)
        self._walker.scope.settled = True

    async def _visit(self, entry: Entry) -> Visit:
        visit = Visit(*entry, final_url=entry.url)
        fetch = self._fetches.pop(entry.url, None)
        try:
            target = self._walker.target(entry.url, entry.depth) if fetch is None else ""
        except FetchError as refusal:
            visit.reason, visit.detail = refusal.reason, refusal.detail
            return visit
        if self._room <= 0:
            answer = self._fetcher.known(target or entry.url)
            if answer is None or answer.url not in self._settled:
                visit.reason = Reason.LIMIT
                return visit
        else:
            fetch = fetch or self._fetcher.start(entry.url, target, entry.depth)
            await self._wait_for(fetch)
            answer = fetch.answer
            if answer is None or (self._has_gap and not self._walker.settles_past_gaps):
                visit.reason, self._has_gap = Reason.INTERRUPTED, True
                return visit
            visit.redirects = fetch.chain.redirects
        visit.final_url, visit.status = answer.url, answer.status
        visit.reason, visit.detail = answer.reason, answer.detail
        visit.was_tried, visit.is_repeat = True, answer.url in self._settled
        reading, answer.reading = answer.reading, None
        if reading is not None and not visit.is_repeat:
            self._settled.add(answer.url)
            visit.reading = reading
        return visit

    async def _wait_for(self, fetch: Fetch) -> None:
        while fetch.answer is None and not self._run.stopped:
            self._awaited = fetch
            self._wake.clear()
            await self._wake.wait()

    def _request_upcoming(self) -> None:
        if not self._run.stopped:
            for entry in self._frontier.upcoming(self._room):
                self._request(entry.url, entry.depth)

    def _request(self, url: str, depth: int) -> None:
        if url not in self._fetches:
            try:
                target = self._walker.target(url, depth)
            except FetchError:
                return
            self._fetches[url] = self._fetcher.start(url, target, depth)

    def _arrived(self, fetch: Fetch) -> None:
        if fetch is self._awaited:
            self._wake.set()
            return
        reading = fetch.answer.reading if fetch.answer else None
        if reading is not None and self._runs_ahead and self._walker.scope.settled:
            # Its depth can only fall, so what is within reach from here is within reach in the end.
            spare = self._room - len(self._fetches) - _NO_RUNNING_AHEAD_WITHIN
            for url in self._frontier.unseen(reading.links)[: max(0, spare)]:
                self._request(url, fetch.depth + 1)
