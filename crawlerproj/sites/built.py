"""A built site in a directory, served as its host will serve it."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from scrapy.http import Response

from crawlerproj.arguments.check import CheckArguments
from crawlerproj.crawl.records import Visit
from crawlerproj.findings.finding import Finding, Verdict
from crawlerproj.inputs.formats import SOURCE_TYPES, is_unread_source, type_by_name
from crawlerproj.inputs.redirects_file import Redirects, read_rules, under_prefix
from crawlerproj.net.messages import BodyFilter
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.reports.summary import counted
from crawlerproj.rules.text import HTML_TYPES, decode
from crawlerproj.run.status import Run
from crawlerproj.sites.clues import read_clues
from crawlerproj.sites.directory import INDEX_PAGES, Directory, redirect_to
from crawlerproj.sites.hosts import CLOUDFLARE, NETLIFY, host_of
from crawlerproj.sites.live import Inventory
from crawlerproj.sites.on_disk import BUILD_THEM, OnDisk
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue

LACKS_PREFIX = "lacks-prefix"
# Error pages and search engines' verification files are not reported as orphans.
_NEEDS_NO_LINK = re.compile(
    r"/(?:(?:40[134]|410|50[0x23])(?:/index)?|google[0-9a-f]{12,}|yandex_[0-9a-f]+|naver[0-9a-f]+"
    r"|baidu_verify_[\w-]+|pinterest-[0-9a-z]+)\.html$"
)
_REFRESH = re.compile(rb"<meta(?=[^<>]*http-equiv\s*=\s*.?refresh)[^<>]*url\s*=", re.IGNORECASE)
_NO_PART_OF_A_SITE = re.compile(
    r"/node_modules/|/\.git\w*/|/(?:LICENSE|CHANGELOG|CONTRIBUTING|CODE_OF_CONDUCT|SECURITY)\.\w+$"
)
_STUB_BYTES = 4096
# Netlify and Cloudflare answer these paths themselves.
_OF_THE_HOST = ("/.netlify/", "/cdn-cgi/")


def needs_no_link(url: str) -> bool:
    return _NEEDS_NO_LINK.search(url) is not None


def names_a_start(given: CheckArguments, directory: Directory) -> bool:
    return bool(given.start) or any(directory.has_file(f"/{name}") for name in INDEX_PAGES)


def lists_all_pages(given: CheckArguments, directory: Directory) -> bool:
    return given.all_pages and any(directory.pages())


class BuiltSite(OnDisk):
    def __init__(self, arguments: CheckArguments, run: Run, directory: Directory) -> None:
        super().__init__(arguments, run, directory)
        is_named = names_a_start(arguments, directory)
        self._has_start = is_named or not lists_all_pages(arguments, directory)
        self._redirects: Redirects | None = None
        self._catch_alls: set[int] = set()
        """The lines of the rules that show one file for any path."""
        self.side_documents: dict[str, str] = {}
        """The format of each file whose links are checked although no page links to it."""
        self._fixed_by_clean_urls = 0
        self._host, self._evidence, self._needs_its_host = "", "", False

    async def load(self, parser: ParserPool) -> None:
        given, directory, say = self.arguments, self.directory, self.run.say
        clues = await read_clues(directory, next(iter(self.starts()), None), parser)
        if given.site_url is None and clues.site_url:
            say(f"site_url={clues.site_url}, from {clues.evidence}; site_url=none turns that off")
        if (site_url := given.site_url or clues.site_url) not in ("", "none"):
            self.mount.serve_at(site_url)
            self.set_root(self.mount.root)
        self._host, self._evidence = host_of(directory)
        if given.clean_urls or (given.clean_urls is None and (clues.has_clean_urls or self._host)):
            directory.hide_suffixes(".html")
        if given.clean_urls is not False:
            names = ("index.html",) if self._host == CLOUDFLARE else (*INDEX_PAGES, "index.xml")
            directory.serve_folders(names, drops_slash=self._host in (NETLIFY, CLOUDFLARE))
        if self.mount.public_origin:
            self.side_documents = {self.root + path[1:]: "sitemap" for path in clues.sitemaps}
        if directory.has_file("/_redirects"):
            self._read_redirects()
        if not self._has_start:
            self.scope.add_start(self.root, self.root)

    def starts(self) -> list[str]:
        indexes = filter(self.directory.has_file, (f"/{name}" for name in INDEX_PAGES))
        start = self.arguments.start or next(indexes, "/index.html")
        return [self.directory.start_url(start)] if self._has_start else []

    def fingerprint(self) -> str:
        return self.directory.fingerprint(self.directory.files(), self.run.started)

    def refusal(self, url: str) -> str | None:
        is_nowhere = self.mount.is_made_up(url) and not self.mount.holds(url)
        return Reason.OUT_OF_SCOPE if is_nowhere else super().refusal(url)

    def open(self, url: str, needs_body: BodyFilter) -> Response | None:
        path = self.mount.path_of(url)
        if path.startswith(_OF_THE_HOST) and not self.directory.has_file(path):
            raise FetchError(Reason.OUT_OF_SCOPE)
        rule = self._redirects.match(path) if self._redirects and path else None
        # A rule such as /a.html /a leads back to its own file, which would be a loop here.
        if rule and rule.is_forced and self.mount.holds(target := self.mount.origin + rule.target):
            rule = rule._replace(is_forced=self.directory.own_url(target) != url)
        if rule is None or not rule.is_forced:
            try:
                return super().open(url, needs_body)
            except FetchError as error:
                if rule is None or error.reason != Reason.MISSING_FILE:
                    raise
        if rule.status >= 400:
            raise FetchError(Reason.MISSING_FILE, f"by line {rule.line} of _redirects")
        # A rewrite shows another file, which for a link is the same as a temporary redirect.
        return redirect_to(url, rule.target, rule.status if rule.status >= 300 else 302)

    def own_finding(self, visit: Visit[Any]) -> Finding | None:
        mount, url = self.mount, self.mounted(visit.url)
        if (visit.redirects or visit.reason == Reason.MISSING_FILE) and mount.holds(url):
            path = mount.path_of(url)
            if self.directory.has_page(path) and not self.directory.has_file(path):
                self._fixed_by_clean_urls += not self.directory.serves(path) and bool(visit.reason)
                self._needs_its_host |= bool(self._host)
        is_beside_the_site = mount.is_made_up(visit.url) and not mount.holds(url)
        if visit.reason != Reason.OUT_OF_SCOPE or not is_beside_the_site:
            return None
        path, mark, query = visit.url.removeprefix(mount.origin).partition("?")
        stem = re.sub(r"(?:/index)?(?:\.html|\.md|/)$", "", path)
        if near := next(filter(self.directory.serves, (path, f"{stem}/", f"{stem}.html")), None):
            suggestion = mount.prefix + near[1:] + mark + query
            return Finding(Verdict.BROKEN, LACKS_PREFIX, suggestion=suggestion)
        return None

    def is_rewritten(self, visit: Visit[Any]) -> bool:
        if not (self._redirects and visit.redirects and visit.reason is None):
            return False
        path = self.mount.path_of(self.mounted(visit.url))
        rule = self._redirects.match(path) if path else None
        if rule is None or rule.line not in self._catch_alls:
            return False
        is_page = type_by_name(visit.final_url) in HTML_TYPES
        return is_page and (rule.is_forced or not self.directory.serves(path))

    def orphans(self, reached: Sequence[Queue[str]]) -> Iterator[str]:
        known, files = HashedSet(chain(*reached)), None
        for url in self.pages() if self._has_start else ():
            if url in known or needs_no_link(url) or self.is_excluded(url):
                continue
            # A file that was reached through a symbolic link is no orphan under its own name.
            if files is None:
                on_disk = filter(self.mount.holds, chain(*reached))
                files = HashedSet(map(self.directory.identity, on_disk))
            is_known = self.directory.identity(url) in files
            if not (is_known or _REFRESH.search(self.directory.start_of(url, _STUB_BYTES))):
                yield url

    def pages(self) -> Iterator[str]:
        return filter(self.scope.admits, self.directory.pages())

    def inventory(self, visited: Iterable[str] = ()) -> Inventory:
        """A source beside its own page, as many sites publish one, has been checked as that."""
        counts: Counter[str] = Counter()
        read = HashedSet(visited if self.arguments.documents else ())
        for url in self.directory.files():
            if (kind := type_by_name(url)) in HTML_TYPES or url in read:
                counts["page"] += 1
            elif kind in SOURCE_TYPES or is_unread_source(url):
                counts[name := "markdown" if kind in SOURCE_TYPES else "other"] += 1
                stem = self.mount.path_of(url).rpartition(".")[0]
                is_spare = _NO_PART_OF_A_SITE.search(url) or self.is_excluded(url)
                counts[f"lone {name}"] += not (is_spare or self.directory.has_page(stem))
        markdown, others = counts["lone markdown"], counts["lone other"]
        folder = shlex.quote(str(self.directory.root))
        remedy = f"crawlerproj linkcheck -a files={folder} reads the Markdown"
        advice = "; it holds sources in a format that is not read, so check the built HTML"
        remarks = []
        if self._fixed_by_clean_urls:
            mended = f"would mend {counted(self._fixed_by_clean_urls, 'target')}"
            remarks.append(f"clean_urls=true {mended}, if the host serves /a from a.html")
        if self._needs_its_host and self.arguments.clean_urls is None:
            how = f"as {self._host} does, because of {self._evidence}"
            remarks.append(f"/a is served from a.html {how}; clean_urls=false turns that off")
        return Inventory(
            {"markdown": counts["markdown"]},
            counts["page"],
            markdown + others,
            remedy if markdown > others else BUILD_THEM,
            remarks,
            advice if counts["other"] and not self.arguments.start else "",
        )

    def _read_redirects(self) -> None:
        name, on_cloudflare = self.file_of("/_redirects"), self._host == CLOUDFLARE
        try:
            body = self.directory.read(f"{self.root}_redirects").body
        except FetchError as error:
            self.run.mark_incomplete(f"incomplete: cannot read {name}: {error}")
            return
        rules, faults = read_rules(decode(body, "text/plain")[1], on_cloudflare)
        for line, fault in faults:
            self.run.say(f"{name}:{line}: this line is no rule, because {fault}")
        if own := self.mount.public_origin:
            rules = [rule._replace(source=rule.source.removeprefix(own)) for rule in rules]
        rewrites = (rule for rule in rules if rule.status < 300 and rule.has_fixed_target)
        self._catch_alls = {rule.line for rule in rewrites if "*" in rule.source}
        prefix = self.mount.prefix
        self._redirects = Redirects(under_prefix(rules, prefix), prefix, on_cloudflare)
        self.side_documents[f"{self.root}_redirects"] = "redirects_file"
