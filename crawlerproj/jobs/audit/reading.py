"""audit's sites and its page reader."""

import re
import sys
from collections.abc import Iterator, Sequence
from mimetypes import guess_type
from typing import Any, NamedTuple

from scrapy.http import Response

from crawlerproj.arguments.audit import AuditArguments
from crawlerproj.crawl.records import Reading
from crawlerproj.inputs.formats import BY_MEDIA_TYPE, UNKNOWN
from crawlerproj.inputs.sitemap import is_index, is_sitemap
from crawlerproj.jobs.audit import readers
from crawlerproj.net.messages import (
    BodyFilter,
    Need,
    header,
    measurements_in,
    media_type_of,
    need_if,
)
from crawlerproj.net.receiver import unzipped
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.parsing.pool import FileResponse, ParserPool
from crawlerproj.rules.patterns import compile_pattern
from crawlerproj.rules.robots import MAX_ROBOTS_BYTES, RobotsRules
from crawlerproj.rules.urls import LinkResolver, join
from crawlerproj.rules.variations import Hints
from crawlerproj.run.status import Run
from crawlerproj.sites.built import BuiltSite
from crawlerproj.sites.directory import Directory, redirect_to
from crawlerproj.sites.live import DocumentsListed, LiveSite
from crawlerproj.sites.mount import Mount

_LINK_HEADER = re.compile(r'<([^<>]+)>[^<>]*?\b(?:rel="?canonical|hreflang="?([\w-]+))', re.I)
_Cells = dict[str, Any]


class Content(NamedTuple):
    cells: _Cells
    format: str = ""
    """It is empty for a file that was not read."""
    links: Sequence[readers.PageLink] = ()
    problems: Sequence[tuple[str, str]] = ()


class AuditedSite(LiveSite):
    _robots: RobotsRules | None = None
    """A folder's own. For a live site, a middleware applies them."""

    def is_ignored(self, url: str) -> bool:
        if not self.arguments.ignore:
            return False
        spellings = {self.shown(url), self.mount.public(url) if self.mount else url}
        texts = [each.encode(errors="replace") for each in spellings if ".invalid/" not in each]
        patterns = map(compile_pattern, self.arguments.ignore)
        return any(pattern.search(text) for pattern in patterns for text in texts)

    def is_internal(self, url: str) -> bool:
        """A sitemap on another host is not read."""
        is_listed = url in self.listed and url.split("/")[2:3] == self.root.split("/")[2:3]
        return is_listed or self.scope.admits(url)

    def refusal(self, url: str) -> str | None:
        is_ignored = self.is_ignored(url)
        is_disallowed = self._robots and not self._robots.allows(url)
        own_reason = Reason.IGNORED if is_ignored else Reason.ROBOTS if is_disallowed else None
        return super().refusal(url) or own_reason


class AuditedFolder(BuiltSite, AuditedSite):
    """A server answers /a/ itself, where linkcheck's folder redirects to the file's own name."""

    def starts(self) -> list[str]:
        return [url if self.arguments.start else join(url, ".") for url in super().starts()]

    async def load(self, parser: ParserPool) -> None:
        """A build whose robots.txt disallows the start is a preview, and is read whole."""
        await super().load(parser)
        text = self.directory.start_of(f"{self.mount.origin}/robots.txt", MAX_ROBOTS_BYTES)
        rules = RobotsRules(text.decode("utf-8-sig", "replace"), "crawlerproj")
        if self.arguments.robots != "ignore" and rules.allows(self.root):
            self._robots = rules
        found = [url for url, format in self.side_documents.items() if format == "sitemap"]
        self.listed.update(found, map(self.mounted, rules.sitemaps))

    def file_of(self, shown: str) -> str:
        if shown.startswith("/"):
            shown = self.shown(self.directory.own_url(self.root + shown[1:]))
        return super().file_of(shown)

    def open(self, url: str, needs_body: BodyFilter) -> Response | None:
        reply = super().open(url, lambda *_: Need.REQUIRED)
        if reply and reply.status == 302:
            file = self.directory.own_url(url)
            if file.startswith(f"{url}/"):
                return redirect_to(url, f"{url}/", 301)
            if header(reply, b"Location") == file:
                reply = self.directory.answer(file, lambda *_: Need.REQUIRED)
        if isinstance(reply, FileResponse):
            kind = media_type_of(reply).replace(UNKNOWN, guess_type(reply.path)[0] or UNKNOWN)
            return FileResponse(url, kind, reply.path, reply.size)
        return reply


def site_for(given: AuditArguments, run: Run) -> AuditedSite:
    if given.directory is None:
        return AuditedSite(given, run)
    return AuditedFolder(given, run, Directory(given.directory, sys.maxsize, Mount(run.nonce)))


class AuditReader:
    def __init__(self, site: AuditedSite, parser: ParserPool, given: AuditArguments) -> None:
        self._site, self._parser, self._given = site, parser, given

    def needs_body(self, url: str, status: int, media_type: str) -> Need:
        """An image is downloaded, since a server need not state its length."""
        if media_type.startswith("image/"):
            return Need.OPTIONAL
        is_read = BY_MEDIA_TYPE.get(media_type) in ("html", "css") or url in self._site.listed
        return need_if(is_success(status) and is_read)

    async def read(self, response: Response) -> Reading[Content]:
        if not is_success(response.status):
            raise FetchError(Reason.http(response.status))
        cells = _transfer(response)
        format, content, hints = BY_MEDIA_TYPE.get(cells["type"]), Content(cells), None
        if format in ("html", "css") and (cells["bytes"] or 0) > self._given.max_bytes:
            raise FetchError(Reason.TOO_LARGE, f"more than {self._given.max_bytes} bytes")
        if response.url in self._site.listed and is_sitemap(response.body):
            content = await self._read_sitemap(response, cells)
        elif format == "css":
            content = await self._read_file(response, cells, format)
        elif format == "html":
            content, hints = await self._read_page(response, cells)
        links = tuple(dict.fromkeys([link[0] for link in content.links]))
        # What a sitemap lists is a page, whatever its path says.
        pages = tuple(url for url in links if "?" not in url) if content.format == "sitemap" else ()
        return Reading(links, content, loaded=pages, content_bytes=200 * len(links), hints=hints)

    async def _read_file(self, response: Response, cells: _Cells, format: str) -> Content:
        links = await self._parser.run(readers.read_file, response, format)
        return Content(cells) if links is None else Content(cells, format, links)

    async def _read_sitemap(self, response: Response, cells: _Cells) -> Content:
        body = unzipped(response.body, self._given.max_bytes)
        cells["_names_languages"] = b"hreflang" in body
        content = await self._read_file(response.replace(body=body), cells, "sitemap")
        if is_index(body):
            urls = [self._site.mounted(url) for url, *_ in content.links]
            self._site.run.bus.publish(DocumentsListed(urls))
        return content

    async def _read_page(self, page: Response, cells: _Cells) -> tuple[Content, Hints | None]:
        robots = [each.decode("latin-1") for each in page.headers.getlist("X-Robots-Tag")]
        selectors, run = [css for _, css in self._given.extract], self._parser.run
        own, links, problems, hints = await run(readers.read_page, page, robots, selectors)
        for link in _links_in_headers(page):
            links.append(link)
            if link[1] == "canonical":
                own["canonical"] = own["canonical"] or link[0]
        return Content(cells | own, "html", links, problems), hints


def _links_in_headers(response: Response) -> Iterator[readers.PageLink]:
    text = b",".join(response.headers.getlist("Link")).decode("latin-1")
    for written, code in _LINK_HEADER.findall(text):
        url = LinkResolver(response.url).resolve(written)[0]
        yield url, "hreflang" if code else "canonical", code, False, 1


def _transfer(response: Response) -> _Cells:
    cells: _Cells = {"type": media_type_of(response), "bytes": None, "seconds": None}
    if isinstance(response, FileResponse):
        return cells | {"bytes": response.size}
    measured = measurements_in(response.request.meta if response.request else {})
    stated = header(response, b"Content-Length")
    size = int(stated) if stated.isdecimal() and len(stated) < 19 else None
    if measured.load_ms is not None:
        cells["seconds"] = ((measured.connect_ms or 0) + measured.load_ms) / 1000
    return cells | {"bytes": size if measured.body_dropped else len(response.body)}
