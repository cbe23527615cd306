"""Reads documents: once for their links, and again to place findings."""

from collections.abc import Callable
from functools import partial
from itertools import repeat, starmap
from operator import itemgetter
from typing import Any, NamedTuple, cast

from isal import isal_zlib
from scrapy.http import Response

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.crawl.records import Reading
from crawlerproj.inputs.formats import BY_MEDIA_TYPE, FORMATS, document_format, type_by_name
from crawlerproj.inputs.sitemap import is_index, is_sitemap
from crawlerproj.jobs.linkcheck import readers
from crawlerproj.jobs.linkcheck.missing import AS_IF_MISSING
from crawlerproj.jobs.linkcheck.policy import Policy
from crawlerproj.jobs.linkcheck.readers import Role
from crawlerproj.jobs.linkcheck.soft_404 import Meaning, Soft404Detector
from crawlerproj.net.messages import Need, content_type, media_type_of
from crawlerproj.net.receiver import unzipped
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.parsing.pool import FileResponse, ParserPool
from crawlerproj.parsing.rereading import response_of
from crawlerproj.rules.links import targets
from crawlerproj.rules.mentions import Occurrence
from crawlerproj.rules.text import TEXT_TYPES
from crawlerproj.rules.urls import Link
from crawlerproj.sites.live import DocumentsListed, LiveSite

# Compressing takes a tenth of a small site's time, and saves a large one most of its disk.
_BYTES_KEPT_PLAIN = 128 * 1024 * 1024
_BYTES_OF_A_LINK = 250
_XML_TYPES = ("application/xml", "text/xml")
_ERROR_TYPES = TEXT_TYPES | {"", "application/json", *_XML_TYPES}
_BASIC = set(BY_MEDIA_TYPE.values())
_TARGET, _LINK = itemgetter(0), itemgetter(0, 1)


class Document(NamedTuple):
    """It has no positions of links. Those of the few with findings come from a second parse."""

    format: str
    role: Role
    content_type: str
    fragment_links: tuple[Link, ...] = ()
    anchors: str | None = None
    """Joined by NUL, which no attribute holds. A set of them would be ten times the size."""
    ignored: tuple[Link, ...] = ()
    is_wall: bool = False
    """It is a login page or a parked domain."""
    leads_to: str | None = None
    """It is a redirect stub."""
    keeps_fragment: bool = False
    """The stub's script takes a link's fragment along."""
    embedded: tuple[str, ...] = ()
    """Its images, scripts and style sheets whose names do not show what they are."""
    is_mislabelled: bool = False
    """It is served as HTML, and is something else."""
    is_catch_all: bool = False
    marks: tuple[str, ...] = ()
    """Digests of its text, by which `against` recognises a page that has moved."""
    path: str = ""
    """The file that it was read from. Any other body is kept in its reading."""
    is_packed: bool = False
    placed: tuple[tuple[Any, ...], ...] = ()
    """The positions of its outside links, if each of those is going to be a row."""


class FollowingStopped(NamedTuple):
    """A page that is met for the first time is now checked, but its links are not."""


class LinkReader:
    """linkcheck's page reader."""

    def __init__(
        self, site: LiveSite, parser: ParserPool, policy: Policy, *, rows_are_kept: bool
    ) -> None:
        self._site, self._parser, self._policy = site, parser, policy
        self._given = given = cast(LinkcheckArguments, site.arguments)
        self.soft_404 = Soft404Detector(parser, site.run.bus)
        self.is_following = True
        self._reads_sitemaps = given.all_pages and site.mount is None
        self._places_outside = rows_are_kept and not given.external
        self._plain_room = 0 if given.cluster else _BYTES_KEPT_PLAIN
        site.run.bus.subscribe(FollowingStopped, self._stop_following)

    def needs_body(self, url: str, status: int, media_type: str) -> Need:
        if 200 <= status < 300 and self._way_to_read(url, media_type):
            return Need.REQUIRED
        is_suspect = media_type in _ERROR_TYPES and self.soft_404.may_mean_missing(url, status)
        return Need.OPTIONAL if is_suspect else Need.NONE

    async def read(self, response: Response) -> Reading[Document]:
        url, status, meaning = response.url, response.status, None
        is_page = 200 <= status < 300
        if self.soft_404.may_mean_missing(url, status) and (not is_page or response.body):
            meaning = await self.soft_404.meaning_of(response)
        if not is_page:
            raise FetchError(Reason.http(status), AS_IF_MISSING * (meaning is Meaning.MISSING))
        if meaning is Meaning.MISSING:
            raise FetchError(Reason.SOFT_404)
        if (way := self._way_to_read(url, media_type_of(response))) is None:
            return Reading()  # Its headers show that it exists.
        is_candidate = self._reads_sitemaps and self._may_be_sitemap(url, "")
        if way[0] == "sitemap" or (is_candidate and is_sitemap(response.body)):
            return await self._read_sitemap(response)
        is_first = not self.soft_404.profile.site and way == ("html", Role.FOLLOWED)
        if is_first and not self._given.starts_on_disk:
            await self.soft_404.note_start(response)
        reading = await self.parse(*way, response)
        if meaning is Meaning.CATCH_ALL and reading.content:
            return reading._replace(content=reading.content._replace(is_catch_all=True))
        return reading

    async def parse(self, format: str, role: Role, response: Response) -> Reading[Document]:
        policy, run = self._policy, self._parser.run
        if self._given.fix or self._given.diff:
            response = response.replace()  # Its body is kept, to tell whether the file has changed.
        ways = policy.ignores_some, self._plain_room <= 0, self._places_outside
        contents = await run(readers.contents, response, format, role.value, *ways)
        if contents is None:
            return Reading()
        wanted, links, fields, packed = contents
        hints = fields.pop("hints", None)
        if hints and b"nofollow" in b"".join(response.headers.getlist("X-Robots-Tag")):
            hints = True, *hints[1:]
        if resolve := self._dialect_resolver(response):
            links = [*map(resolve, wanted)]
            fields["ignored"] = tuple(resolve(link[0]) for link in fields.get("ignored", ()))
            wanted = targets(links)
            links = [link for link in links if link[1] or policy.ignores_some]
        if policy.ignores_some:
            ignored = dict.fromkeys(policy.ignored_among(response.url, links))
            links = [link for link in links if link not in ignored]
            wanted, links = targets(links), [link for link in links if link[1]]
            fields["ignored"] = (*fields.get("ignored", ()), *ignored)
        if self._given.against and format == "html" and role is not Role.OUTSIDE:
            fields["marks"] = await run(readers.marks, response)
        document = Document(format, role, content_type(response), tuple(links), **fields)
        body = packed
        if not (document.path or packed) and (wanted or document.ignored):
            self._plain_room -= len(body := response.body)
        count = len(links) + len(document.ignored) + 2 * len(document.placed)
        size = len(document.anchors or "") + _BYTES_OF_A_LINK * count
        return Reading(wanted, document, body, content_bytes=size, hints=hints)

    def reopened(self, url: str, document: Document, body: bytes) -> Response:
        if document.path:
            return FileResponse(url, document.content_type, document.path)
        plain = isal_zlib.decompress(body) if document.is_packed else body
        return response_of(url, document.content_type, plain)

    async def occurrences(
        self, format: str, source: Response, to_targets: set[str] | None, to_anchors: set[Link]
    ) -> list[Occurrence]:
        resolve = self._dialect_resolver(source)
        try:
            wanted = None if resolve else to_targets
            found = await self._parser.run(readers.occurrences, source, format, wanted, to_anchors)
        except FetchError:
            found = []  # This parse takes more than the first.
        if resolve:
            resolved = ((*resolve(each[0]), *each[2:]) for each in found)
            found = [it for it in resolved if it[0] in (to_targets or ()) or it[:2] in to_anchors]
        placed = [*map(Occurrence._make, found)]
        # A link without a position, such as one in a Refresh header, is still reported.
        lacking = to_anchors.difference(map(_LINK, placed))
        lacking.update(zip((to_targets or set()).difference(map(_TARGET, placed)), repeat("")))
        return [*placed, *starmap(Occurrence, sorted(lacking))]

    def _dialect_resolver(self, page: Response) -> Callable[[str], Link] | None:
        """The parser gives the links of a generator's page as they are written."""
        resolve = self._site.resolve_in_dialect
        has_dialect = resolve and "variant=" in content_type(page)
        return partial(resolve, page.url) if resolve and has_dialect else None

    def _way_to_read(self, url: str, media_type: str) -> tuple[str, Role] | None:
        """Its format and role, or None if its body is not needed."""
        site, documents, name = self._site, self._given.documents, BY_MEDIA_TYPE.get(media_type)
        if name is None:
            name = BY_MEDIA_TYPE.get(type_by_name(url.partition("?")[0]))
            if name is None or not FORMATS[name].goes_by_name:
                if self._reads_sitemaps and self._may_be_sitemap(url, media_type):
                    return "sitemap", Role.FOLLOWED
                name = document_format(url, media_type) if documents else None
        if name is None or (FORMATS[name].is_source and not (site.reads_sources or documents)):
            return None
        is_inside = site.scope.admits(url)
        is_listed = url in site.listed or (name not in _BASIC and site.is_on_disk(url))
        if is_listed if site.reads_sources else self.is_following and is_inside:
            return name, Role.FOLLOWED
        return (name, Role.TARGET if is_inside else Role.OUTSIDE) if FORMATS[name].is_page else None

    def _may_be_sitemap(self, url: str, media_type: str) -> bool:
        """Only the URL and the type decide, so that the order of replies changes nothing."""
        is_xml = media_type in _XML_TYPES or url.partition("?")[0].endswith((".xml", ".xml.gz"))
        return url in self._site.listed or (is_xml and self._site.scope.admits(url))

    async def _read_sitemap(self, response: Response) -> Reading[Document]:
        response = response.replace(body=unzipped(response.body, self._given.max_bytes))
        reading = await self.parse("sitemap", Role.FOLLOWED, response)
        if is_index(response.body):
            self._site.run.bus.publish(DocumentsListed(reading.links))
        # What it lists is a page, whatever its path says.
        return reading._replace(loaded=tuple(url for url in reading.links if "?" not in url))

    def _stop_following(self) -> None:
        self.is_following = self._reads_sitemaps = False
