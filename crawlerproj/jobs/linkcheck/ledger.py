"""What links where, and how each target turned out. Findings are worked out from it at the end."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, MutableMapping
from typing import NamedTuple

from crawlerproj.crawl.records import Visit
from crawlerproj.jobs.linkcheck.documents import Document, Documents, Form
from crawlerproj.jobs.linkcheck.readers import Link
from crawlerproj.jobs.linkcheck.rows import MISSING_ANCHOR, Verdict
from crawlerproj.jobs.linkcheck.suggestions import Lookalikes
from crawlerproj.jobs.linkcheck.verdicts import Finding, judge
from crawlerproj.outcomes import Reason, is_unwanted
from crawlerproj.rules.fragments import is_met, needed_anchor
from crawlerproj.rules.positions import Occurrence
from crawlerproj.run.spool import Ticket
from crawlerproj.run.store import Store

_MISSING = (Reason.MISSING_FILE, Reason.SOFT_404, *map(Reason.http, (403, 404, 410)))
_PLACED_AT_ONCE = 8
Placed = list[tuple[Occurrence, Finding]]


class _Source(NamedTuple):
    url: str
    targets: tuple[str, ...]
    document: Document
    body: Ticket


class Ledger:
    def __init__(self, store: Store, documents: Documents, *, lists_unwanted: bool) -> None:
        """`lists_unwanted` is for links that the arguments leave out, which only rows show."""
        self._documents = documents
        self._lists_unwanted = lists_unwanted
        self._spool = store.spool
        self._sources: deque[_Source] = store.queue()
        self._findings: MutableMapping[str, Finding] = store.table()
        self._anchored: MutableMapping[str, Document] = store.table()
        self._shared_links: dict[Link, Link] = {}
        self._unlinked: list[str] = []
        self._unread: set[str] = set()
        self._redirected_to: dict[str, str | None] = {}
        self.existing: list[str] = []
        """The final URLs on the site that answered."""
        self.failing: list[str] = []
        self.read: list[str] = []
        """The documents whose links were taken."""
        self.has_unread = False
        """Something on the site may hold links that nobody saw."""

    def record(self, visit: Visit[Document], *, is_inside: bool, is_own: bool) -> None:
        if visit.reason == Reason.INTERRUPTED:
            return  # Placing these would mean parsing nearly every page again.
        if is_unwanted(visit.reason, visit.status) and not self._lists_unwanted:
            return
        final = visit.content or self._anchored.get(visit.final_url)
        ends_at_wall = final is not None and final.is_wall
        if finding := judge(visit, is_inside=is_inside, is_own=is_own, ends_at_wall=ends_at_wall):
            self._findings[visit.url] = finding
            if visit.is_start:
                self._unlinked.append(visit.url)
        if visit.redirects:
            # A redirect's own fragment replaces the link's.
            replaced = any(redirect.fragment for redirect in visit.redirects)
            self._redirected_to[visit.url] = None if replaced else visit.final_url
        if visit.reason == Reason.TOO_LARGE:
            self._unread.add(visit.final_url)
        if is_inside and visit.was_tried and not visit.is_repeat:
            (self.failing if visit.reason else self.existing).append(visit.final_url)
            self.has_unread |= finding is not None and finding.verdict is Verdict.UNSURE
        if visit.reading is None:
            return
        if (document := visit.reading.content) is not None:
            links = document.fragment_links
            shared = tuple(map(self._shared_links.setdefault, links, links))
            document = document._replace(fragment_links=shared)
            if document.anchors is not None:
                self._anchored[visit.final_url] = document
            if document.form is not Form.OUTSIDE_PAGE:
                self.read.append(visit.final_url)
            if visit.reading.links:
                body = self._spool.put(visit.reading.body)
                self._sources.append(_Source(visit.final_url, visit.reading.links, document, body))

    def doubt(self, urls: Iterable[str]) -> None:
        """The faults of these URLs may be ours, and not theirs."""
        for url in urls:
            self._findings[url] = self._findings[url]._replace(verdict=Verdict.UNSURE)

    def unlinked_findings(self) -> Iterator[tuple[str, Finding]]:
        """Those about URLs that `all_pages` added, which no link leads to."""
        for url in self._unlinked:
            if self._findings[url].verdict is not Verdict.REDIRECTED:
                yield url, self._findings[url]

    def suggest_from(self, existing: Callable[[], Iterable[str]]) -> None:
        missing = [
            url
            for url, finding in self._findings.items()
            if finding.reason in _MISSING and finding.verdict is Verdict.BROKEN
        ]
        lookalikes = Lookalikes(existing() if missing else ())
        for url in missing:
            self._findings[url] = self._findings[url]._replace(suggestion=lookalikes.of(url))

    async def place_findings(self, report: Callable[[str, Placed], Awaitable[None]]) -> None:
        """Report each source, in order, with the occurrences of links that are not plainly fine."""
        by_anchor = self._anchor_findings()
        placing: deque[tuple[str, asyncio.Task[Placed]]] = deque()

        async def report_oldest() -> None:
            url, task = placing.popleft()
            await report(url, await task)

        try:
            for source in self._sources:
                to_targets = self._findings.keys() & source.targets
                to_anchors = by_anchor.keys() & source.document.fragment_links
                if to_targets or to_anchors:
                    work = self._place(source, to_targets, to_anchors, by_anchor)
                    placing.append((source.url, asyncio.create_task(work)))
                if len(placing) == _PLACED_AT_ONCE:
                    await report_oldest()
            while placing:
                await report_oldest()
        finally:
            for _, task in placing:
                task.cancel()

    async def _place(
        self,
        source: _Source,
        to_targets: set[str],
        to_anchors: set[Link],
        by_anchor: dict[Link, Finding],
    ) -> Placed:
        placed = []
        for occurrence in await self._documents.occurrences(
            source.document, source.url, self._spool.take(source.body), to_targets, to_anchors
        ):
            target, fragment = occurrence.target, occurrence.fragment
            finding = by_anchor.get((target, fragment)) or self._findings[target]
            if fragment and finding.suggestion and "#" not in finding.suggestion:
                finding = finding._replace(suggestion=f"{finding.suggestion}#{fragment}")
            placed.append((occurrence, finding))
        return placed

    def _anchor_findings(self) -> dict[Link, Finding]:
        links_by_page: defaultdict[str | None, list[Link]] = defaultdict(list)
        for link in {link for source in self._sources for link in source.document.fragment_links}:
            finding = self._findings.get(link[0])
            if finding is None or finding.verdict is Verdict.REDIRECTED:
                links_by_page[self._redirected_to.get(link[0], link[0])].append(link)
        findings: dict[Link, Finding] = {}
        for page, links in links_by_page.items():
            if page is not None and page in self._anchored:
                findings.update(_missing_anchors(self._anchored[page], links))
            elif page in self._unread:
                unsure = Finding(Verdict.UNSURE, Reason.TOO_LARGE)
                findings.update((link, unsure) for link in links if needed_anchor(link[1]))
        return findings


def _missing_anchors(page: Document, links: list[Link]) -> Iterator[tuple[Link, Finding]]:
    anchors = set((page.anchors or "").split("\0"))
    missing = [link for link in links if not is_met(link[1], anchors)]
    lookalikes = Lookalikes(anchors if missing else ())
    # Other sites often add their anchors by script.
    verdict = Verdict.BROKEN_ANCHOR if page.form is Form.PAGE else Verdict.UNSURE
    for target, fragment in missing:
        near = lookalikes.of(needed_anchor(fragment) or "")
        suggestion = f"{target}#{near.replace(' ', '%20')}" if near else None
        yield (target, fragment), Finding(verdict, MISSING_ANCHOR, None, suggestion)
