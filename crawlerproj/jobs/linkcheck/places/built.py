"""A built site in a directory, served as its host will serve it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.crawl.records import Visit
from crawlerproj.crawl.scope import Scope
from crawlerproj.jobs.linkcheck.documents import Document
from crawlerproj.jobs.linkcheck.forms import Form
from crawlerproj.jobs.linkcheck.places.clues import best_prefix, read_clues
from crawlerproj.jobs.linkcheck.places.directory import DirectorySite, Wants, redirect_to
from crawlerproj.jobs.linkcheck.places.on_disk import OnDisk
from crawlerproj.jobs.linkcheck.rows import Verdict
from crawlerproj.jobs.linkcheck.verdicts import Finding
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.reports.summary import counted
from crawlerproj.rules.media import SOURCE_TYPES, is_unread_source, type_by_name
from crawlerproj.rules.redirects_file import Redirects, read_rules, under_prefix
from crawlerproj.rules.text import decode
from crawlerproj.store.keys import Keys
from crawlerproj.store.queue import Queue
from crawlerproj.workers.pool import Parser

LACKS_PREFIX = "lacks-prefix"
# Hosts serve these by themselves, and search engines ask for those.
_NEEDS_NO_LINK = re.compile(
    r"/(?:(?:40[134]|410|50[0x23])(?:/index)?|google[0-9a-f]{12,}|yandex_[0-9a-f]+|naver[0-9a-f]+"
    r"|baidu_verify_[\w-]+|pinterest-[0-9a-z]+)\.html$"
)
_REFRESH = re.compile(rb"<meta(?=[^<>]*http-equiv\s*=\s*.?refresh)[^<>]*url\s*=", re.IGNORECASE)
_STUB_BYTES = 4096


def needs_no_link(url: str) -> bool:
    return _NEEDS_NO_LINK.search(url) is not None


def names_a_start(given: LinkcheckArguments, site: DirectorySite) -> bool:
    return bool(given.start) or site.has_file("/index.html")


def lists_all_pages(given: LinkcheckArguments, site: DirectorySite) -> bool:
    return given.all_pages and any(site.pages())


class BuiltSite(OnDisk):
    def __init__(
        self, crawler: Crawler, arguments: LinkcheckArguments, scope: Scope, site: DirectorySite
    ) -> None:
        super().__init__(crawler, arguments, scope, site)
        self._has_start = names_a_start(arguments, site) or not lists_all_pages(arguments, site)
        self._redirects: Redirects | None = None
        self._side_documents: dict[str, Form] = {}
        self._mended_by_clean_urls = 0

    async def open(self, parser: Parser) -> None:
        given, site, say = self.arguments, self.site, self.run.say
        clues = await read_clues(site, next(iter(self.starts()), None), parser)
        if given.site_url is None and clues.site_url:
            say(f"site_url={clues.site_url}, from {clues.evidence}; site_url=none turns that off")
        if (site_url := given.site_url or clues.site_url) not in ("", "none"):
            self.mount.serve_at(site_url)
        if given.clean_urls or (given.clean_urls is None and clues.has_clean_urls):
            site.hidden_suffixes = (".html",)
        if self.mount.public_origin:
            self._side_documents = dict.fromkeys(clues.sitemaps, Form.SITEMAP)
        if site.has_file("/_redirects"):
            self._read_redirects()
        if not self._has_start:
            self.scope.add_start(self.root, self.root)

    def starts(self) -> list[str]:
        start = self.arguments.start or "/index.html"
        return [self.site.start_url(start)] if self._has_start else []

    def advice_on_start(self) -> str:
        if self.arguments.start or not any(map(is_unread_source, self.site.files())):
            return ""
        return "; it holds sources in a format that is not read, so check the built HTML"

    def refusal(self, url: str) -> str | None:
        is_nowhere = self.mount.is_made_up(url) and not self.mount.holds(url)
        return Reason.OUT_OF_SCOPE if is_nowhere else super().refusal(url)

    def answer(self, url: str, wants: Wants) -> Response | None:
        rule = None
        if self._redirects is not None and self.mount.holds(url):
            rule = self._redirects.match(url[len(self.root) - 1 :])
        if rule is None or not rule.is_forced:
            try:
                return super().answer(url, wants)
            except FetchError as error:
                if rule is None or error.reason != Reason.MISSING_FILE:
                    raise
        if rule.status >= 400:
            raise FetchError(Reason.MISSING_FILE, f"by line {rule.line} of _redirects")
        # A rewrite shows another file, which for a link is the same as a temporary redirect.
        return redirect_to(url, rule.target, rule.status if rule.status >= 300 else 302)

    def own_finding(self, visit: Visit[Document]) -> Finding | None:
        mount, url = self.mount, self.request_url(visit.url)
        if visit.reason == Reason.MISSING_FILE and mount.holds(url):
            self._mended_by_clean_urls += self.site.has_page(url[len(self.root) - 1 :])
        if (
            visit.reason != Reason.OUT_OF_SCOPE
            or mount.holds(url)
            or not mount.is_made_up(visit.url)
        ):
            return None
        path = visit.url.removeprefix(mount.origin)
        if not self.site.serves(path):
            return None
        return Finding(Verdict.BROKEN, LACKS_PREFIX, suggestion=mount.prefix + path[1:])

    def orphans(self, reached: Sequence[Queue[str]]) -> Iterator[str]:
        known, files = Keys(chain(*reached)), None
        for url in self.pages() if self._has_start else ():
            if url in known or needs_no_link(url) or self.is_excluded(url):
                continue
            # A file that was reached through a symbolic link is no orphan under its own name.
            if files is None:
                files = Keys(map(self.site.identity, filter(self.mount.holds, chain(*reached))))
            is_known = self.site.identity(url) in files
            if not (is_known or _REFRESH.search(self.site.start_of(url, _STUB_BYTES))):
                yield url

    async def more_starts(self, pages: Iterable[str]) -> Iterable[str]:
        return filterfalse(self.is_excluded, self.pages())

    def side_documents(self) -> Iterator[tuple[Form, Response]]:
        for path, form in self._side_documents.items():
            with suppress(FetchError):
                yield form, self.site.read(self.url_of_file(path))

    def pages(self) -> Iterator[str]:
        return filter(self.scope.admits, self.site.pages())

    def url_of_file(self, path: str) -> str:
        return self.root + path[1:]

    def urls_for(self, paths: list[str]) -> list[str | None]:
        prefix = self.mount.prefix
        if paths and (
            prefix == "/" or 2 * sum(path.startswith(prefix) for path in paths) < len(paths)
        ):
            prefix = best_prefix(paths[:1000], paths[0], self.site.has_page, shortest=True)
        return [
            self.root + path[len(prefix) :] if f"{path}/".startswith(prefix) else None
            for path in paths
        ]

    def unread(self) -> dict[str, int]:
        return {"markdown": sum(type_by_name(url) in SOURCE_TYPES for url in self.site.files())}

    def remarks(self) -> Iterator[str]:
        if count := self._mended_by_clean_urls:
            targets = counted(count, "target")
            yield f"clean_urls=true would mend {targets}, if the host serves /a from a.html"

    def _read_redirects(self) -> None:
        name = self.file_of("/_redirects")
        try:
            body = self.site.read(self.url_of_file("/_redirects")).body
        except FetchError as error:
            self.run.fall_short(f"incomplete: cannot read {name}: {error}")
            return
        rules, faults = read_rules(decode(body, "text/plain")[1])
        for line, fault in faults:
            self.run.say(f"{name}:{line}: this line is no rule, because {fault}")
        if own := self.mount.public_origin:
            rules = [rule._replace(source=rule.source.removeprefix(own)) for rule in rules]
        self._redirects = Redirects(under_prefix(rules, self.mount.prefix), self.mount.prefix)
        self._side_documents["/_redirects"] = Form.REDIRECTS
