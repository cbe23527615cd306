"""What links where, and how each target turned out. Findings are worked out from it at the end."""

import asyncio
import marshal
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import aclosing
from itertools import compress
from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.crawl.records import PageKind, Visit
from crawlerproj.findings.finding import Finding, Verdict
from crawlerproj.jobs.linkcheck.anchors import MISSING_SYMBOL, Anchors, EmbeddedFiles
from crawlerproj.jobs.linkcheck.policy import Policy
from crawlerproj.jobs.linkcheck.readers import Role
from crawlerproj.jobs.linkcheck.reading import Document, LinkReader
from crawlerproj.outcomes import Reason, is_unwanted
from crawlerproj.parsing.rereading import in_turn
from crawlerproj.rules.mentions import Occurrence
from crawlerproj.rules.urls import Link
from crawlerproj.store import scratch
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

_MISSING = (Reason.MISSING_FILE, Reason.SOFT_404, *map(Reason.http, (403, 404, 410)))
_IGNORED = Finding(Verdict.SKIPPED, Reason.IGNORED)
_PLACED_AT_ONCE = 32
_ANCHORS_AT_ONCE = 30_000
_SOURCES_AT_ONCE = 1000


class Placed(NamedTuple):
    """A document, and the occurrences in it of links that are not plainly fine."""

    source: Response
    format: str
    findings: list[tuple[Occurrence, Finding]]


_Source = tuple[str, bytes, Document, bytes]
"""A document's URL, its marshalled targets, what else was read from it, and its body."""
_ByAnchor = dict[Link, Finding]


class LinkIndex:
    def __init__(self, anchors: Anchors, *, lists_unwanted: bool) -> None:
        """`lists_unwanted` is for links that the arguments leave out, which only rows show."""
        self.anchors = anchors
        self.findings: Table[Finding] = Table(most_items=20 * scratch.MOST_ITEMS)
        """They are small and are read many times, so more of them stay in memory."""
        self._with_findings = HashedSet()
        """The keys of `findings`. Every link is looked up in them, so they stay in memory."""
        self.embedded = EmbeddedFiles(anchors)
        self.only_caught = HashedSet()
        """The URLs that only the site's catch-all page answers."""
        self._wrong_types: Table[Finding] = Table()
        self._lists_unwanted = lists_unwanted
        self._sources: Queue[_Source] = Queue()
        self._has_anchors_to_check = False
        self._unlinked: Queue[str] = Queue()
        self.existing: Queue[str] = Queue()
        """The final URLs on the site that answered."""
        self.failing: Queue[str] = Queue()
        self.read: Queue[str] = Queue()
        """The documents whose links were taken."""
        self.ignored = HashedSet()
        self.has_unread = False
        """Something on the site may hold links that nobody saw."""

    def record(self, visit: Visit[Document], finding: Finding | None, *, is_inside: bool) -> None:
        if visit.reason == Reason.INTERRUPTED:
            return  # Finding the links to these would mean parsing nearly every page again.
        if finding and not self._lists_unwanted and is_unwanted(finding.reason, finding.status):
            return
        if finding:
            self.findings[visit.url] = finding
            self._with_findings.add(visit.url)
            if not visit.depth:
                self._unlinked.append(visit.url)
        if is_inside and visit.was_tried and not visit.is_repeat:
            (self.failing if visit.reason else self.existing).append(visit.final_url)
            self.has_unread |= bool(visit.reason and finding and finding.verdict is Verdict.UNSURE)
        self.anchors.record(visit, document := visit.reading.content if visit.reading else None)
        self.embedded.record(visit, document)
        if visit.page_kind is PageKind.CATCH_ALL:
            self.only_caught.add(visit.url)
        if (reading := visit.reading) and document and document.role is Role.FOLLOWED:
            self.read.append(visit.final_url)
            for link in document.ignored:
                self.ignored.add("#".join(link))
            self._has_anchors_to_check |= bool(document.fragment_links or document.ignored)
            if reading.links or document.ignored:
                targets, body = marshal.dumps(reading.links, 2), reading.body
                size = len(targets) + len(body) + reading.content_bytes
                self._sources.append((visit.final_url, targets, document, body), size)

    def mark_unsure(self, urls: Iterable[str]) -> None:
        """For URLs whose failure may be due to our own network."""
        for url in urls:
            if finding := self.findings.get(url):
                self.findings[url] = finding._replace(verdict=Verdict.UNSURE)

    def unlinked_findings(self) -> Iterator[tuple[str, Finding]]:
        """The findings about starts, such as the URLs that `all_pages` added."""
        for url in self._unlinked:
            if self.findings[url].verdict is not Verdict.REDIRECTED:
                yield url, self.findings[url]

    def suggest(
        self, lookalikes: Callable[[Iterable[str]], Callable[[str], str | None]]
    ) -> list[str]:
        """Suggest a lookalike for each missing URL. Returns the new suggestions."""
        missing = Queue(
            url
            for url, finding in self.findings.items()
            if finding.reason in _MISSING and finding.verdict is Verdict.BROKEN
            if not finding.suggestion
        )
        suggested, lookalike_of = [], lookalikes(self.existing if missing else ())
        for url in missing:
            if near := lookalike_of(url):
                self.findings[url] = self.findings[url]._replace(suggestion=near, is_safe=True)
                suggested.append(near)
        return suggested

    async def placed(
        self, reader: LinkReader, policy: Policy, is_view: Callable[[str], bool]
    ) -> AsyncIterator[Placed]:
        """Each source that has a finding, in order. Views come last, and repeat no finding."""
        reported = HashedSet()
        for url, finding in self.embedded.findings():
            self._wrong_types[url] = finding
            self._with_findings.add(url)
        for sources, by_anchor in self._batches(self._views_last(is_view)):
            work = (self._place(reader, policy, *each) for each in self._faulty(sources, by_anchor))
            async with aclosing(in_turn(work, _PLACED_AT_ONCE)) as all_placed:
                async for placed in all_placed:
                    yield _unrepeated(placed, reported, is_view=is_view(placed.source.url))
            await asyncio.sleep(0)  # A batch without findings has not let Ctrl-C through.

    def _views_last(self, is_view: Callable[[str], bool]) -> Iterator[_Source]:
        views: Queue[_Source] = Queue()
        for source in self._sources if self._with_findings or self._has_anchors_to_check else ():
            url, targets, _, body = source
            if is_view(url):
                views.append(source, len(targets) + len(body))
            else:
                yield source
        yield from views

    def _faulty(
        self, sources: list[_Source], by_anchor: _ByAnchor
    ) -> Iterator[tuple[_Source, set[str], _ByAnchor]]:
        """Those with something to report, each with its faulty targets and anchors."""
        for source in sources:
            _, targets, document, _ = source
            to_targets = self._with_findings.among(marshal.loads(targets))
            unmet = by_anchor.keys() & document.fragment_links
            if to_targets or unmet or (self._lists_unwanted and document.ignored):
                yield source, to_targets, {link: by_anchor[link] for link in unmet}

    async def _place(
        self, reader: LinkReader, policy: Policy, source: _Source, urls: set[str], unmet: _ByAnchor
    ) -> Placed:
        url, _, document, body = source
        page, to_anchors = reader.reopened(url, document, body), set(unmet)
        to_anchors.update(document.ignored if self._lists_unwanted else ())
        by_rule = set(policy.ignored_among(url, document.ignored) if document.ignored else ())
        found = [Occurrence(*each) for each in document.placed if each[0] in urls]
        if to_anchors or not found or len({each.target for each in found}) < len(urls):
            found = await reader.occurrences(document.format, page, urls, to_anchors)
        findings = []
        for each in found:
            link, finding = each[:2], None
            if each.is_ignored or link in by_rule:
                finding = _IGNORED
            elif (each.is_embedded or document.format == "css") and each.target != url:
                finding = self._wrong_types.get(each.target)
            if finding := finding or unmet.get(link) or self._finding_with(link):
                findings.append((each, finding))
            if finding == MISSING_SYMBOL:
                del unmet[link]  # Its other uses on the page say nothing new.
        return Placed(page, document.format, findings)

    def _batches(self, all_sources: Iterable[_Source]) -> Iterator[tuple[list[_Source], _ByAnchor]]:
        """The sources, a few at a time, with the findings about the anchors that they ask for."""
        sources: list[_Source] = []
        links: set[Link] = set()
        for source in all_sources:
            sources.append(source)
            links.update(source[2].fragment_links)
            if len(links) > _ANCHORS_AT_ONCE or len(sources) == _SOURCES_AT_ONCE:
                yield sources, self.anchor_findings(links)
                sources, links = [], set()
        yield sources, self.anchor_findings(links)

    def anchor_findings(self, links: Iterable[Link]) -> dict[Link, Finding]:
        """A link to a missing URL is judged by its lookalike, so that a suggestion is whole."""
        asked: dict[Link, list[Link]] = {}
        for link in links:
            of_url = self.findings.get(link[0]) if link[0] in self._with_findings else None
            if of_url is None or of_url.verdict is Verdict.REDIRECTED:
                asked.setdefault(link, []).append(link)
            elif of_url.is_safe and of_url.suggestion:
                asked.setdefault((of_url.suggestion, link[1]), []).append(link)
        findings = {}
        for link, finding in self.anchors.missing(asked):
            near = finding.suggestion
            for target, fragment in asked[link]:
                of_url = self.findings.get(target)
                url = of_url.suggestion if of_url and of_url.suggestion else target
                whole = finding._replace(suggestion=near and url + near)
                if of_url and of_url.verdict is Verdict.BROKEN:
                    suggestion = url + (near or f"#{fragment}")
                    whole = of_url._replace(suggestion=suggestion, is_safe=bool(near))
                findings[target, fragment] = whole
        return findings

    def _finding_with(self, link: Link) -> Finding | None:
        """The finding about the target, with the link's fragment in its suggestion."""
        finding, fragment = self.findings.get(link[0]), link[1]
        if finding and fragment and finding.suggestion and "#" not in finding.suggestion:
            return finding._replace(suggestion=f"{finding.suggestion}#{fragment}")
        return finding


def _unrepeated(placed: Placed, reported: HashedSet, *, is_view: bool) -> Placed:
    """Adds its links to `reported`. A view loses the findings that were there already."""
    page = placed.source.url
    # A link to a page's own anchor is the same link in each of its views.
    keys = [f"{'' if it.target == page else it.target}#{it.fragment}" for it, _ in placed.findings]
    new = {key for key in keys if reported.add(key)}
    if not is_view:
        return placed
    return placed._replace(findings=[*compress(placed.findings, map(new.__contains__, keys))])
