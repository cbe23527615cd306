"""What links where, and how each target turned out. Findings are worked out from it at the end."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, MutableMapping
from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.crawl.records import Visit
from crawlerproj.jobs.linkcheck.anchors import Anchors
from crawlerproj.jobs.linkcheck.documents import Document, Documents
from crawlerproj.jobs.linkcheck.forms import Form, Role
from crawlerproj.jobs.linkcheck.policy import Policy
from crawlerproj.jobs.linkcheck.readers import Link
from crawlerproj.jobs.linkcheck.rows import Verdict
from crawlerproj.jobs.linkcheck.verdicts import Finding
from crawlerproj.outcomes import Reason, is_unwanted
from crawlerproj.rules.positions import Occurrence
from crawlerproj.run.spool import Ticket
from crawlerproj.run.store import Store

_MISSING = (Reason.MISSING_FILE, Reason.SOFT_404, *map(Reason.http, (403, 404, 410)))
_IGNORED = Finding(Verdict.SKIPPED, Reason.IGNORED)
_PLACED_AT_ONCE = 8


class Placed(NamedTuple):
    """A document, and the occurrences in it of links that are not plainly fine."""

    source: Response
    form: Form
    findings: list[tuple[Occurrence, Finding]]


class _Source(NamedTuple):
    url: str
    targets: tuple[str, ...]
    document: Document
    body: Ticket


class Ledger:
    def __init__(self, store: Store, anchors: Anchors, *, lists_unwanted: bool) -> None:
        """`lists_unwanted` is for links that the arguments leave out, which only rows show."""
        self.anchors = anchors
        self.findings: MutableMapping[str, Finding] = store.table()
        self._lists_unwanted = lists_unwanted
        self._spool = store.spool
        self._sources: deque[_Source] = store.queue()
        self._shared_links: dict[Link, Link] = {}
        self._unlinked: list[str] = []
        self.existing: list[str] = []
        """The final URLs on the site that answered."""
        self.failing: list[str] = []
        self.read: list[str] = []
        """The documents whose links were taken."""
        self.ignored: set[Link] = set()
        self.has_unread = False
        """Something on the site may hold links that nobody saw."""

    def record(self, visit: Visit[Document], finding: Finding | None, *, is_inside: bool) -> None:
        if visit.reason == Reason.INTERRUPTED:
            return  # Placing these would mean parsing nearly every page again.
        if finding and is_unwanted(finding.reason, finding.status) and not self._lists_unwanted:
            return
        if finding:
            self.findings[visit.url] = finding
            if visit.is_start:
                self._unlinked.append(visit.url)
        if is_inside and visit.was_tried and not visit.is_repeat:
            (self.failing if visit.reason else self.existing).append(visit.final_url)
            self.has_unread |= finding is not None and finding.verdict is Verdict.UNSURE
        if (document := visit.content) is not None:
            links = document.fragment_links
            shared = tuple(map(self._shared_links.setdefault, links, links))
            document = document._replace(fragment_links=shared)
        self.anchors.record(visit, document)
        if visit.reading and document and document.role is Role.FOLLOWED:
            self.read.append(visit.final_url)
            self.ignored.update(document.ignored)
            if visit.reading.body:
                body = self._spool.put(visit.reading.body)
                self._sources.append(_Source(visit.final_url, visit.reading.links, document, body))

    def doubt(self, urls: Iterable[str]) -> None:
        """The faults of these URLs may be ours, and not theirs."""
        for url in urls:
            if finding := self.findings.get(url):
                self.findings[url] = finding._replace(verdict=Verdict.UNSURE)

    def unlinked_findings(self) -> Iterator[tuple[str, Finding]]:
        """Those about starts, such as the URLs that `all_pages` added."""
        for url in self._unlinked:
            if self.findings[url].verdict is not Verdict.REDIRECTED:
                yield url, self.findings[url]

    def suggest(self, lookalikes: Callable[[], Callable[[str], str | None]]) -> list[str]:
        """Give each missing URL the one that is nearly it. Returns the new suggestions."""
        missing = [
            url
            for url, finding in self.findings.items()
            if finding.reason in _MISSING and finding.verdict is Verdict.BROKEN
            if not finding.suggestion
        ]
        found = [*zip(missing, map(lookalikes(), missing), strict=True)] if missing else []
        for url, near in found:
            self.findings[url] = self.findings[url]._replace(suggestion=near, is_safe=bool(near))
        return [near for _, near in found if near]

    async def placed(self, documents: Documents, policy: Policy) -> AsyncIterator[Placed]:
        """Each source that has a finding, in order."""
        links = {link for source in self._sources for link in source.document.fragment_links}
        by_anchor = self.anchor_findings(links)
        placing: deque[asyncio.Task[Placed]] = deque()

        async def place(source: _Source, to_targets: set[str], to_anchors: set[Link]) -> Placed:
            url, _, document, ticket = source
            headers = {"Content-Type": document.content_type.encode("latin-1")}
            page = Response(url, headers=headers, body=self._spool.take(ticket))
            by_rule, findings = set(policy.ignored_among(url, document.ignored)), []
            for each in await documents.occurrences(document.form, page, to_targets, to_anchors):
                if each.is_ignored or each[:2] in by_rule:
                    findings.append((each, _IGNORED))
                elif finding := by_anchor.get(each[:2]) or self._finding_with(each[:2]):
                    findings.append((each, finding))
            return Placed(page, document.form, findings)

        try:
            for source in self._sources:
                to_targets = self.findings.keys() & source.targets
                to_anchors = by_anchor.keys() & source.document.fragment_links
                to_anchors.update(source.document.ignored if self._lists_unwanted else ())
                if to_targets or to_anchors:
                    placing.append(asyncio.create_task(place(source, to_targets, to_anchors)))
                if len(placing) == _PLACED_AT_ONCE:
                    yield await placing.popleft()
            while placing:
                yield await placing.popleft()
        finally:
            for task in placing:
                task.cancel()

    def anchor_findings(self, links: Iterable[Link]) -> dict[Link, Finding]:
        """A link to a missing URL is judged by its lookalike, so that a suggestion is whole."""
        asked: dict[Link, list[Link]] = {}
        for link in links:
            of_url = self.findings.get(link[0])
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
