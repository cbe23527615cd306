"""Finds links to missing anchors, and embedded files that are answered with a web page."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from crawlerproj.crawl.records import Visit
from crawlerproj.findings.finding import MISSING_ANCHOR, WRONG_TYPE, Finding, Verdict
from crawlerproj.inputs.html import SYMBOL
from crawlerproj.jobs.linkcheck.readers import Role
from crawlerproj.jobs.linkcheck.reading import Document
from crawlerproj.net.redirects import MAX_REDIRECTS
from crawlerproj.outcomes import UNOPENED, Reason
from crawlerproj.rules.links import (
    ANY_ANCHOR,
    SIMILAR_ANCHORS,
    has_anchor,
    last_line_of,
    needed_anchor,
)
from crawlerproj.rules.urls import Link, has_asset_name
from crawlerproj.sites.live import Lookalikes
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

MISSING_SYMBOL = Finding(Verdict.UNSURE, MISSING_ANCHOR)


class Anchors:
    def __init__(self, count_lines: Callable[[str], int | None]) -> None:
        """`count_lines` gives None unless a URL is a source file, whose lines are anchors too."""
        self.pages: Table[Document] = Table(lambda page: len(page.anchors or ""))
        self._count_lines = count_lines
        self._ends_at: Table[str] = Table()
        self._unopened: Table[str] = Table()
        self._first_with_symbol: Table[str] = Table()
        """A sprite serves the whole site, so each of its symbols is reported on one page."""

    def record(self, visit: Visit[Document], document: Document | None) -> None:
        # A redirect's own fragment replaces the link's.
        has_fragment = visit.redirects and any(each.fragment for each in visit.redirects)
        if has_fragment or visit.reason not in (None, *UNOPENED):
            self._ends_at[visit.url] = ""
        elif visit.final_url != visit.url:
            self._ends_at[visit.url] = visit.final_url
        if visit.reason in UNOPENED:
            self._unopened[visit.final_url] = visit.reason
        if document is not None and document.anchors is not None:
            if document.role is Role.FOLLOWED and SYMBOL in document.anchors:
                for name in re.findall(f"{SYMBOL}([^\0]*)", document.anchors):
                    self._first_with_symbol.setdefault(name, visit.final_url)
            if document.fragment_links or document.ignored or document.placed:
                document = document._replace(fragment_links=(), ignored=(), placed=())
            self.pages[visit.final_url] = document

    def end_of(self, url: str) -> str | None:
        end = self._ends_at.get(url)
        return url if end is None else end or None

    def missing(self, links: Iterable[Link]) -> Iterator[tuple[Link, Finding]]:
        """A finding's suggestion is a fragment alone, with its #."""
        waiting = [(link[0], link) for link in links if needed_anchor(link[1])]
        for _ in range(MAX_REDIRECTS):
            by_page: defaultdict[str, list[Link]] = defaultdict(list)
            for url, link in waiting:
                if end := self.end_of(url):
                    by_page[end].append(link)
            waiting = []
            for url, asked in by_page.items():
                page = self.pages.get(url)
                names = set((page.anchors or "").split("\0")) if page else set()
                unmet = [link for link in asked if not has_anchor(link[1], names)]
                if page and page.leads_to and page.keeps_fragment:
                    waiting += [(page.leads_to, link) for link in unmet]
                elif unmet:
                    yield from self._findings(url, page, names, unmet)

    def _findings(
        self, url: str, page: Document | None, names: set[str], unmet: list[Link]
    ) -> Iterator[tuple[Link, Finding]]:
        if reason := self._unopened.get(url):
            yield from ((link, Finding(Verdict.UNSURE, reason)) for link in unmet)
            return
        is_outside = page is not None and page.role is Role.OUTSIDE
        if page is not None and page.format == "pdf":
            finding = Finding(Verdict.BROKEN_ANCHOR, MISSING_ANCHOR, is_outside=is_outside)
            yield from ((link, finding) for link in unmet if not _is_in_pdf(link[1], names))
            return
        asks_for_lines = any(last_line_of(fragment) for _, fragment in unmet)
        lines = self._count_lines(url) if asks_for_lines else None
        lookalikes = Lookalikes(name for name in names if not name.startswith(SYMBOL))
        # Other sites often add their anchors by script.
        verdict = Verdict.UNSURE if is_outside else Verdict.BROKEN_ANCHOR
        is_on_github = page is not None and page.format != "html" and "?" not in url
        for link in unmet:
            if SYMBOL + link[1] in names and (first := self._first_with_symbol.get(link[1])):
                if first == url:
                    yield link, MISSING_SYMBOL
                continue
            if lines is not None and (last := last_line_of(link[1])):
                if last <= lines:
                    continue
            elif page is None or (is_on_github and _is_on_github(link[1], names)):
                continue
            if ANY_ANCHOR in names or (SIMILAR_ANCHORS in names and _is_similar(link[1], names)):
                yield link, Finding(Verdict.SKIPPED, Reason.NEEDS_BUILD)
                continue
            near = lookalikes.of(needed_anchor(link[1]) or "")
            suggestion = near and f"#{near.replace(' ', '%20')}"
            finding = Finding(verdict, MISSING_ANCHOR, suggestion=suggestion, is_outside=is_outside)
            yield link, finding._replace(is_safe=not is_outside)


def _is_in_pdf(fragment: str, names: set[str]) -> bool:
    """Of a viewer's parameters, only the page and the destination can be missing."""
    for parameter in re.split("[&#]", needed_anchor(fragment) or ""):
        key, equals, value = parameter.partition("=")
        wanted = {"page": f"page={value.partition(',')[0].lstrip('0')}", "nameddest": value}
        if not has_anchor(wanted.get(key.lower(), "") if equals else key, names):
            return False
    return True


def _is_on_github(fragment: str, names: set[str]) -> bool:
    """GitHub's script also tries a fragment in lower case, and with or without its prefix."""
    name = fragment.removeprefix("user-content-")
    return has_anchor(name, names) or unquote(name).lower() in map(str.lower, names)


def _is_similar(fragment: str, names: set[str]) -> bool:
    """Whether another way to make ids of headings could give it."""

    def letters(name: str) -> str:
        return re.sub(r"[\W\d_]", "", unicodedata.normalize("NFKD", name).casefold())

    return letters(unquote(fragment)) in map(letters, names)


class EmbeddedFiles:
    """Finds the images, scripts and style sheets that are answered with a web page."""

    def __init__(self, anchors: Anchors) -> None:
        self._anchors = anchors
        self._unnamed = HashedSet()
        self._suspects: Queue[tuple[str, str]] = Queue()
        """Each is a URL, and where it ended if that is known by now."""

    def may_be(self, url: str) -> bool:
        return bool(has_asset_name(url)) or url in self._unnamed

    def record(self, visit: Visit[Document], document: Document | None) -> None:
        for url in document.embedded if document else ():
            if self._unnamed.add(url):
                self._suspects.append((url, ""))
        may_be_a_page = visit.redirects or (document and document.format == "html")
        if may_be_a_page and self.may_be(visit.url):
            self._suspects.append((visit.url, visit.final_url))

    def findings(self) -> Iterator[tuple[str, Finding]]:
        """These apply only to links that embed the URL. A wiki may have a page called a.png."""
        for url, end in self._suspects:
            page = self._anchors.pages.get(end or self._anchors.end_of(url) or "")
            if page is None or page.format != "html" or page.is_mislabelled:
                continue
            if page.role is Role.OUTSIDE and has_asset_name(url):
                # Another site may show such a page to crawlers alone.
                yield url, Finding(Verdict.UNSURE, WRONG_TYPE, is_outside=True)
            elif page.role is Role.FOLLOWED or page.is_catch_all or has_asset_name(url):
                yield url, Finding(Verdict.BROKEN, WRONG_TYPE)
