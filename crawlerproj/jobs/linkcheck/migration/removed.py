"""The old pages and anchors that no longer resolve, and where their content went."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import cast
from urllib.parse import quote

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.files import write_whole
from crawlerproj.findings.finding import CATCH_ALL, REMOVED, Finding, Verdict
from crawlerproj.jobs.linkcheck.index import LinkIndex
from crawlerproj.jobs.linkcheck.migration.old_site import OldPage, OldSite
from crawlerproj.jobs.linkcheck.policy import Policy
from crawlerproj.jobs.linkcheck.readers import Role
from crawlerproj.jobs.linkcheck.reading import Document
from crawlerproj.net.redirects import MAX_REDIRECTS
from crawlerproj.rules.urls import split_url
from crawlerproj.sites.built import BuiltSite, needs_no_link
from crawlerproj.sites.live import LiveSite

_VisitAll = Callable[[Iterable[str]], Awaitable[None]]


class Migration:
    def __init__(self, old: OldSite, site: LiveSite, policy: Policy, index: LinkIndex) -> None:
        self._old, self._site, self._policy, self._index = old, site, policy, index
        self._pages: dict[str, OldPage] = {}
        """The old pages, by the URL that each would have on the new site."""
        self._ends: dict[str, str] = {}
        """Where each of those URLs leads after any meta refresh."""
        self._moves: dict[str, str] = {}

    async def check(self, visit_all: _VisitAll) -> list[tuple[str, Finding]]:
        site, index, urls = self._site, self._index, self._new_urls()
        ignores = self._policy.ignores
        for url, page in zip(urls, self._old.pages, strict=True):
            if url and not (needs_no_link(url) or site.is_excluded(url) or ignores((url, ""))):
                self._pages[url] = page
        await self._follow_stubs(visit_all)
        links = [(url, name) for url, page in self._pages.items() for name in page.anchors]
        links = [link for link in links if not (ignores(link) or self._is_gone(link[0]))]
        by_anchor = index.anchor_findings(links)
        if by_anchor or any(map(self._is_gone, self._pages)):
            await visit_all(site.pages() if isinstance(site, BuiltSite) else ())
        found = [*self._page_findings()]
        caught = (url for url in self._pages if self._ends[url] in index.only_caught)
        found += [(url, Finding(Verdict.UNSURE, CATCH_ALL)) for url in caught]
        self._advise_on_prefix()
        homes = self._new_homes({name for _, name in by_anchor})
        for url, name in filter(by_anchor.__contains__, links):
            finding = by_anchor[url, name]
            if finding.verdict is Verdict.BROKEN_ANCHOR:
                moved = f"{homes[name]}#{name}" if name in homes else None
                finding = Finding(finding.verdict, REMOVED, None, finding.suggestion or moved)
            found.append((f"{url}#{name}", finding))
        site.run.leave_unchecked("old URL outside the site", urls.count(None))
        if (path := cast(LinkcheckArguments, site.arguments).redirect_map) and site.run.is_whole:
            lines = (f"{_address(old)} {_address(new)} 301\n" for old, new in self._moves.items())
            write_whole(path, "".join(lines).encode(), "redirect map")
        return found

    async def _follow_stubs(self, visit_all: _VisitAll) -> None:
        anchors, ends = self._index.anchors, {url: url for url in self._pages}
        for _ in range(MAX_REDIRECTS):
            await visit_all([*ends.values()])
            self._ends |= ends
            pages = ((url, anchors.pages.get(anchors.end_of(ends[url]) or "")) for url in ends)
            ends = {url: page.leads_to for url, page in pages if page and page.leads_to}

    def _new_urls(self) -> Sequence[str | None]:
        """Where each old page would be now. None stands for one outside the site's folder."""
        root, paths = self._site.root, [page.path for page in self._old.pages]
        if not isinstance(self._site, BuiltSite):
            if not self._old.is_folder:
                return [split_url(root).origin.text + path for path in paths]
            return [root + re.sub(r"(?<=/)index\.html$", "", path)[1:] for path in paths]
        # Unless most old paths have the site's prefix, they are taken to start at its folder.
        prefix = self._site.mount.prefix
        if self._old.is_folder or 2 * sum(f"{p}/".startswith(prefix) for p in paths) < len(paths):
            prefix = "/"
        return [root + p[len(prefix) :] if f"{p}/".startswith(prefix) else None for p in paths]

    def _advise_on_prefix(self) -> None:
        folders = {page.path.split("/")[1] for page in self._pages.values()}
        is_unplaced = self._site.tree and self._site.root.count("/") == 3
        share_a_folder = len(folders) == 1 < len(self._pages)
        if is_unplaced and share_a_folder and all(map(self._is_gone, self._pages)):
            prefix = f"/{folders.pop()}/"
            self._site.run.say(f"if the folder is served at {prefix}, give site_url={prefix}")

    def _is_gone(self, url: str) -> bool:
        finding = self._index.findings.get(self._ends[url])
        return finding is not None and finding.verdict is not Verdict.REDIRECTED

    def _page_findings(self) -> Iterator[tuple[str, Finding]]:
        gone = [*filter(self._is_gone, self._pages)]
        kept = {*map(self._index.anchors.end_of, self._pages)}
        added = ((url, page.marks) for url, page in self._own_pages() if url not in kept)
        new_marks = {url: (*marks, _name(url)) for url, marks in added if marks}
        old_marks = {url: (*self._pages[url].marks, _name(url)) for url in gone}
        old_homes, new_homes = _unique(old_marks), _unique(new_marks)
        for url in gone:
            finding = self._index.findings[self._ends[url]]
            if finding.verdict is Verdict.BROKEN:
                homes = (new_homes.get(mark) for mark in old_marks[url] if mark in old_homes)
                if moved := next(filter(None, homes), None):
                    self._moves[url] = moved
                finding = Finding(Verdict.BROKEN, REMOVED, finding.status, moved)
            yield url, finding

    def _new_homes(self, names: set[str]) -> dict[str, str]:
        """For each anchor that exactly one page has gained, that page."""
        end_of, had = self._index.anchors.end_of, defaultdict[str | None, set[str]](set)
        for url, page in self._pages.items():
            had[end_of(url)] |= names.intersection(page.anchors)
        pages = self._own_pages() if names else ()
        now = ((url, names.intersection((page.anchors or "").split("\0"))) for url, page in pages)
        return _unique({url: gained for url, present in now if (gained := present - had[url])})

    def _own_pages(self) -> Iterator[tuple[str, Document]]:
        pages = self._index.anchors.pages.items()
        return ((url, page) for url, page in pages if page.role is not Role.OUTSIDE)


def _unique(keys_by_url: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """The keys that only one URL has, each with that URL."""
    urls: defaultdict[str, set[str]] = defaultdict(set)
    for url, keys in keys_by_url.items():
        for key in keys:
            urls[key].add(url)
    return {key: found.pop() for key, found in urls.items() if len(found) == 1}


def _name(url: str) -> str:
    """The last segment of the path. An equal name is the weakest sign that a page has moved."""
    return "/" + _address(url).removesuffix(".html").rstrip("/").rpartition("/")[2].casefold()


def _address(url: str) -> str:
    """The path for a `_redirects` rule, in which an unescaped : or * would be a pattern."""
    path = split_url(url).target.partition("?")[0]
    return quote(path.removesuffix("index.html") if path.endswith("/index.html") else path, "/%")
