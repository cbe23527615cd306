"""The breadth-first walk: fetch in any order, visit in one.

URLs are visited one by one, exactly as a sequential search would meet them. That makes depth,
`found_on`, the order of rows and the cut at `max_pages` independent of timing. Fetching runs
ahead of the visits, so that a slow page leaves no connection idle.
"""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from scrapy.crawler import Crawler

from crawlerproj.crawl.action_links import ActionLinks
from crawlerproj.crawl.completeness import Completeness
from crawlerproj.crawl.limit_advice import advice_at_limit
from crawlerproj.crawl.location import Site, StartsResolved
from crawlerproj.crawl.prefetch import Arrival, Limits, Prefetcher
from crawlerproj.crawl.records import Answer, Entry, Visit
from crawlerproj.crawl.redirect_chains import Fetch
from crawlerproj.crawl.traps import TrapGuard
from crawlerproj.net.actions import action_policy_of
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.network import network_of
from crawlerproj.net.redirects import Hop, Redirect
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import MAX_URL_LENGTH, WEB_PREFIXES
from crawlerproj.run.records import Step
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue

if TYPE_CHECKING:
    from crawlerproj.ui.steering import Steering

_VISITS_BETWEEN_YIELDS = 256


class Walk:
    """Loop over `visits`, and call `follow` for each."""

    def __init__(
        self,
        crawler: Crawler,
        site: Site,
        fetcher: Fetcher[Hop, Answer],
        limits: Limits,
        completeness: Completeness,
        actions: ActionLinks | None = None,
    ) -> None:
        """`actions` is None where every link is safe to request."""
        self._run, self._stats, self._site = site.run, crawler.stats, site
        self._limits, self._actions, self.completeness = limits, actions, completeness
        self._frontier = Prefetcher(crawler, site, fetcher, actions, self._target, limits)
        self.traps = TrapGuard(self._frontier.seen, self._own_target)
        self._read = HashedSet()
        self._pages: Queue[str] = Queue()
        """The same URLs as in `_read`: the final ones whose reading has been handed over."""
        self._room = limits.max_pages
        self._has_gap = self._is_ending = False
        self._deepest = -1
        self.steering: Steering | None = getattr(crawler.spider, "steering", None)

    def accept(self, urls: Iterable[str], depth: int = 0, found_on: str | None = None) -> None:
        self._accept_entries((url, depth, found_on) for url in urls)

    async def begin(self) -> None:
        """The scope and the session depend on all the starts, so these are fetched together."""
        self.accept(starts := self._site.starts())
        self._frontier.advance(self._room, len(starts))
        if not self._site.scope.is_fixed:
            found = [(url, await self._frontier.end_of(url)) for url in starts]
            ends = {self._target(url, 0): end for url, end in found if end}
            self._run.bus.publish(StartsResolved(ends))

    async def visits(self, *, is_last: bool = True) -> AsyncIterator[Visit[Any]]:
        """One for each accepted URL. Unless `is_last`, more can be accepted when they run out."""
        tally, journal, count = self._run.tally, self._run.journal, 0
        self._frontier.advance(self._room)
        while (upcoming := self._frontier.pop() or self._next_postponed(is_last)) is not None:
            visit = await self._visit(*upcoming)
            tally.endings[visit.reason] += 1
            tally.bodies += visit.reading is not None
            if visit.depth > self._deepest and visit.was_tried:
                self._deepest = visit.depth
                self._stats.max_value("request_depth_max", visit.depth)
            if self.steering:
                self.steering.visited(visit)
            if journal is not None:
                journal.steps.append(self._step(visit))
            if visit.depth or self.completeness.add_start(visit):
                yield visit
            else:
                self.follow(visit, counts=True)
            if not (count := count + 1) % _VISITS_BETWEEN_YIELDS:
                await asyncio.sleep(0)

    def follow(self, visit: Visit[Any], *, counts: bool) -> None:
        """Accept the links of the visit's reading. With `counts`, it uses up one of `max_pages`."""
        new = self._frontier.seen.lacking(reading.links) if (reading := visit.reading) else []
        if reading and self._actions is not None:
            new = self._actions.not_postponed(new, reading, visit.depth + 1, visit.final_url)
        if self._limits.avoids_traps and self.traps.needs(visit):
            self._accept_entries(self.traps.admit(visit, new))
        elif new:
            self.accept(new, visit.depth + 1, visit.final_url)
        self._room -= counts
        self._frontier.advance(self._room)

    async def peek(self, url: str) -> tuple[Answer | None, tuple[Redirect, ...]]:
        """Fetch a URL that is no part of the crawl. The answer is None if the run has stopped."""
        return (await self._frontier.arrival(self._frontier.start((url, 1, None), url)))[1:]

    def cut(self) -> None:
        """Treat every URL that is not yet visited as beyond the limit."""
        self._room = 0

    def advise_on_limit(self) -> None:
        starts, stripped = self._site.starts(), self._site.arguments.stripped_params
        if sentence := advice_at_limit(self._pages, starts, stripped):
            self._run.say(sentence)

    async def aclose(self) -> None:
        """After an error, the URLs that were not visited count as interrupted."""
        if sys.exception() is not None:
            tally = self._run.tally
            tally.endings[Reason.INTERRUPTED] += tally.accepted - tally.ended
        await self._frontier.close()

    def _target(self, url: str, depth: int) -> str:
        """The URL to request. Raises FetchError for an accepted URL that is not requested."""
        if depth > self._limits.max_depth:
            raise FetchError(Reason.DEPTH)
        try:
            target = self._site.locate(url)
        except ValueError:
            raise FetchError(Reason.BAD_URL) from None
        if not target.startswith(WEB_PREFIXES):
            raise FetchError(Reason.SCHEME)
        if depth and (reason := self._site.refusal(target)):
            raise FetchError(reason)
        if self._is_ending and url in self.traps.cut:
            raise FetchError(Reason.TRAP)
        if len(target) > MAX_URL_LENGTH:
            raise FetchError(Reason.URL_TOO_LONG, f"over the limit of {MAX_URL_LENGTH} characters")
        return target

    def _own_target(self, url: str, depth: int) -> str | None:
        with suppress(FetchError):
            return target if self._site.scope.admits(target := self._target(url, depth)) else None
        return None

    def _accept_entries(self, entries: Iterable[Entry]) -> None:
        for entry in filter(self._frontier.add, entries):
            self._run.tally.accepted += 1
            if self.steering:
                self.steering.accepted(entry[0])

    def _next_postponed(self, is_last: bool) -> tuple[Entry, Fetch | Arrival | None] | None:
        self._accept_entries(self.traps.retry())
        if self._actions and self._frontier.is_empty:
            self._accept_entries(self._actions.postponed(self._frontier.seen))
        if is_last and self._frontier.is_empty:
            self._is_ending = True
            self._accept_entries(self.traps.give_up(is_interrupted=self._run.stopped))
        return self._frontier.pop()

    def _step(self, visit: Visit[Any]) -> Step:
        shown = self._site.shown
        found_on = visit.found_on and shown(visit.found_on)
        url, final_url = shown(visit.url), shown(visit.final_url)
        return Step(url, found_on, final_url, visit.status, visit.reason, visit.detail)

    async def _visit(self, entry: Entry, begun: Fetch | Arrival | None) -> Visit[Any]:
        url, answers = entry[0], self._frontier.answers
        redirects: tuple[Redirect, ...] = ()
        try:
            target = url if begun and self._room > 0 else self._target(url, entry[1])
        except FetchError as refusal:
            return Visit(*entry, url, None, refusal.reason, refusal.detail)
        if self._room <= 0:
            if (answer := answers.known(target)) is None or answer.url not in self._read:
                return Visit(*entry, url, None, Reason.LIMIT)
        else:
            if isinstance(begun := begun or self._frontier.start(entry, target), Fetch):
                begun = await self._frontier.arrival(begun)
            _, answer, redirects = begun
            if self.steering and (left_out := self.steering.if_left_out(entry, redirects)):
                return left_out
            if answer is None or (self._has_gap and self._limits.stops_at_gap):
                self._has_gap = True
                return Visit(*entry, url, None, Reason.INTERRUPTED)
        # Only the first visit that ends at a page gets its reading.
        reading = answers.readings.pop(answer.reading_key) if answer.reading_key else None
        if reading is not None and self._read.add(answer.url):
            self._pages.append(answer.url)
            is_repeat = False
        else:
            reading, is_repeat = None, answer.url in self._read
        return Visit._make((*entry, *answer[:6], redirects, reading, True, is_repeat))


@asynccontextmanager
async def walking(
    crawler: Crawler, site: Site, fetcher: Fetcher[Hop, Answer], *, stops_at_gap: bool = False
) -> AsyncIterator[Walk]:
    """A walk as the arguments ask for it, logged in. At the end it says what was missed."""
    given, run, credentials = site.arguments, site.run, network_of(crawler).credentials
    actions = ActionLinks(action_policy_of(crawler)) if credentials.has_credentials else None
    max_depth = min(given.max_depth, crawler.settings.getint("DEPTH_LIMIT") or sys.maxsize)
    # A replay has no connection to keep busy, and an action is judged only at its page's visit.
    follows_early = given.replay is None and actions is None
    max_pages = given.max_pages or sys.maxsize
    avoids_traps = not getattr(given, "follow_traps", True)
    limits = Limits(max_pages, max_depth, follows_early, stops_at_gap, avoids_traps)
    reads_documents = bool(getattr(given, "documents", False))
    completeness = Completeness(run, credentials, site.starts(), site.shown, reads_documents)
    walk = Walk(crawler, site, fetcher, limits, completeness, actions)
    if walk.steering:
        walk.steering.begin(site)
    if given.login and given.replay is None:
        from crawlerproj.crawl.login import Login

        start = next(iter(given.start_urls and site.starts()), given.login)
        login = Login(crawler, given.login, dict(given.login_data), start)
        await run.unless_stopped(login.perform())
    async with aclosing(walk):
        yield walk
    completeness.conclude()
    if len(walk.traps.cut):
        run.advise(Reason.TRAP, f"most like {walk.traps.commonest_shape()}; follow_traps=true")
