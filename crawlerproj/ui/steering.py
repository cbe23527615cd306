"""What the window knows of a crawl, and what its keys do to it."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.arguments.shared import CrawlArguments
from crawlerproj.crawl.location import GrowingFilter, LeftOut, Site
from crawlerproj.crawl.records import Answer, Entry, Visit
from crawlerproj.errors import Exit
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.network import network_of
from crawlerproj.net.redirects import Hop, Redirect
from crawlerproj.outcomes import SKIPS, Reason
from crawlerproj.rules.urls import written_origin
from crawlerproj.run.status import run_of
from crawlerproj.ui.branches import Branch, Branches

_DELAYS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 30)


class Steering(Fetcher[Hop, Answer]):
    """It stands between the walk and the fetcher, so that it can call off what is queued."""

    def __init__(
        self, crawler: Crawler, arguments: CrawlArguments, fetcher: Fetcher[Hop, Answer]
    ) -> None:
        self.run, self.network, self.arguments = run_of(crawler), network_of(crawler), arguments
        self.branches, self.findings = Branches(), deque[str](maxlen=5)
        self.starts: set[str] = set()
        """As they are shown, with the pages that they redirect to."""
        self.left_out = GrowingFilter((), ())
        self.answers = 0
        self._site: Site
        self._fetcher, self._is_finishing = fetcher, False
        self._under_way: dict[asyncio.Timeout, Hop] = {}
        if arguments.comparison.text_column:
            crawler.signals.connect(self._note_match, signals.item_scraped)

    def begin(self, site: Site) -> None:
        self._site, self._start_urls = site, set(site.starts())
        self.starts.update(map(self._shown, self._start_urls))

    def accepted(self, url: str) -> None:
        self.branches.count(self._shown(url), is_done=False)
        if self._is_finishing:
            self.finish()

    def visited(self, visit: Visit[Any]) -> None:
        self.branches.count(shown := self._shown(visit.url), is_done=True)
        if visit.url in self._start_urls:
            self.starts.add(self._shown(visit.final_url))
        is_accepted = visit.status in getattr(self.arguments, "accept", ())
        if visit.reason and visit.reason not in SKIPS and not is_accepted:
            page = self._shown(visit.found_on or visit.url)
            place = page.removeprefix(written_origin(shown)) or page
            self.findings.append(f"{visit.reason} {shown}" + f" on {place}" * bool(visit.found_on))

    def if_left_out(self, entry: Entry, redirects: tuple[Redirect, ...]) -> Visit[Any] | None:
        """The visit that `exclude` would have given, for a URL that was begun before its `x`."""
        if self._is_left_out(url := entry[0], url):
            return Visit(*entry, url, None, Reason.EXCLUDED)
        for count, each in enumerate(redirects, 1):
            if self._is_left_out(each.url, url):
                cut = Visit[Any](*entry, each.url, each.status, Reason.EXCLUDED, was_tried=True)
                return cut._replace(detail=f"redirect to {each.url}", redirects=redirects[:count])
        return None

    async def fetch(self, task: Hop) -> Answer:
        await self.network.limiter.running.wait()  # Files and replays pass no limiter.
        if not self._is_left_out(task.url, task.owner):
            try:
                async with asyncio.timeout(None) as switch:
                    self._under_way[switch] = task
                    answer = await self._fetcher.fetch(task)
                self.answers += 1
                return answer
            except TimeoutError:
                if not switch.expired():
                    raise
            finally:
                self._under_way.pop(switch, None)
        return Answer(task.url, None, Reason.EXCLUDED)

    def change_pace(self, *, slower: bool) -> None:
        """This delay only ever adds to the given limits, so it cannot lift one."""
        steps = [0, *(each for each in _DELAYS if each > self.arguments.delay)]
        step = steps.index(self.network.limiter.least_gap) + (1 if slower else -1)
        self.network.limiter.slow_down(steps[min(max(step, 0), len(steps) - 1)])

    def leave_out(self, branch: Branch) -> bool:
        """False for a branch that holds a start, since `exclude` does not apply to those."""
        if any(start.startswith(branch.prefix) for start in self.starts):
            return False
        if not self.left_out.rejects(branch.prefix):
            self.left_out.exclude(branch.pattern)
            self.run.bus.publish(LeftOut(branch.pattern))
            self.arguments.override("exclude", (*self.arguments.exclude, branch.pattern))
            for switch, hop in self._under_way.items():
                if self._is_left_out(hop.url, hop.owner) and not switch.expired():
                    switch.reschedule(0)
        return True

    def finish(self) -> None:
        """If no URL is waiting, the results are being written, and a stop would cut them off."""
        tally, self._is_finishing = self.run.tally, True
        if not (self.run.stopped or 0 < tally.accepted == tally.ended):
            self.run.mark_incomplete("incomplete: finished early with q")
            self.run.stop(Exit.INCOMPLETE)

    def changes(self) -> dict[str, str]:
        """The arguments that steer another run in the same way."""
        exclude = self.arguments.exclude if self.left_out.is_active else ()
        separator = "\n" if " " in "".join(exclude) else " "
        changed = {"delay": self.network.limiter.least_gap, "exclude": separator.join(exclude)}
        return {name: str(value) for name, value in changed.items() if value}

    def _is_left_out(self, url: str, owner: object) -> bool:
        is_possible = self.left_out.is_active and owner not in self._start_urls
        return is_possible and self.left_out.rejects(self._shown(url))

    def _shown(self, url: str) -> str:
        """The URL as `exclude` sees it."""
        with suppress(ValueError):
            url = self._site.locate(url)
        return self.run.secrets.masked(self._site.shown(url))

    def _note_match(self, item: Any) -> None:
        if not getattr(item, "error", True):
            text = getattr(item, self.arguments.comparison.text_column) or ""
            self.findings.append(f"{item.url} {text.strip()}")
