"""The few ways in which checking a directory differs from checking a live site."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.crawl.records import Reading
from crawlerproj.crawl.scope import Scope
from crawlerproj.jobs.linkcheck.directory import DirectorySite
from crawlerproj.jobs.linkcheck.documents import Document, Documents, Form
from crawlerproj.middlewares.robots_files import robots_files_of
from crawlerproj.net.body import Body
from crawlerproj.net.messages import new_request
from crawlerproj.net.meta import NO_PURPOSE
from crawlerproj.net.network import network_of
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.sitemaps import is_index
from crawlerproj.rules.urls import join, split_url, without_credentials

UrlsFilter = Callable[[list[str]], list[str]]
_XML_TYPES = ("application/xml", "text/xml")


class Place:
    """A live site."""

    def __init__(self, crawler: Crawler, arguments: LinkcheckArguments, scope: Scope) -> None:
        self._crawler = crawler
        self.arguments = arguments
        self.scope = scope
        self._roots: list[str] = []
        self._sitemaps: set[str] = set()
        self.guessed_sitemap: str | None = None

    def starts(self) -> list[str]:
        return [without_credentials(url) for url in self.arguments.start_urls]

    def shown(self, url: str) -> str:
        return url

    def is_internal(self, url: str) -> bool:
        """Whether it is checked even without `external`."""
        return self.scope.admits(url) or url in self._sitemaps

    def is_on_disk(self, url: str) -> bool:
        return False

    def answer(self, url: str, wants: Callable[[str, str], bool]) -> Response | None:
        """None leaves it to the downloader."""
        return None

    def existing(self, fetched: list[str]) -> Iterable[str]:
        return fetched

    def orphans(self, reached: list[str]) -> list[str]:
        return []

    async def find_sitemaps(self, site_url: str) -> None:
        """This also runs before the crawl, so that a sitemap is read if a page links to it."""
        page = new_request(site_url, NO_PURPOSE)
        rules = (await robots_files_of(self._crawler).read(page, split_url(site_url)[0])).rules
        self._roots = []
        for written in rules.sitemaps if rules else ():
            with suppress(ValueError):
                self._roots.append(join(site_url, written).partition("#")[0])
        if not self._roots:
            self.guessed_sitemap = join(site_url, "/sitemap.xml")
            self._roots.append(self.guessed_sitemap)
        self._sitemaps.update(self._roots)

    def follow_sitemap(self, url: str, new_url: str) -> None:
        """A sitemap stays one wherever it is redirected to."""
        if url in self._sitemaps:
            self._sitemaps.add(new_url)

    async def more_starts(self, pages: list[str], wanted: UrlsFilter) -> list[str]:
        """The sitemaps that robots.txt names, or else /sitemap.xml."""
        await self.find_sitemaps(pages[0])
        return self._roots

    def may_be_sitemap(self, url: str, media_type: str) -> bool:
        """The URL and type decide. Who links there would depend on the order of replies."""
        if not self.arguments.all_pages:
            return False
        is_xml = media_type in _XML_TYPES or url.partition("?")[0].endswith((".xml", ".xml.gz"))
        return url in self._sitemaps or (is_xml and self.scope.admits(url))

    async def read_sitemap(self, response: Response, documents: Documents) -> Reading[Document]:
        if response.body.startswith(b"\x1f\x8b"):
            body = Body("gzip", self.arguments.max_bytes)
            body.feed(response.body)
            response = response.replace(body=body.finish())
        reading = await documents.read(Form.SITEMAP, response)
        if is_index(response.body):
            self._sitemaps.update(reading.links)
        return reading


class DiskPlace(Place):
    def __init__(self, crawler: Crawler, arguments: LinkcheckArguments, scope: Scope) -> None:
        super().__init__(crawler, arguments, scope)
        assert arguments.directory is not None
        self._site = DirectorySite(arguments.directory, arguments.max_bytes)
        network_of(crawler).starts.host_on_disk = split_url(self._site.origin)[0].host
        self._starts = [self._site.start_url(arguments.start or "/index.html")]
        if arguments.all_pages and not arguments.start:
            try:
                self._site.answer(self._starts[0], lambda url, media_type: False)
            except FetchError:
                if self._site.pages():
                    scope.add_start(root := f"{self._site.origin}/", root)
                    self._starts = []

    def starts(self) -> list[str]:
        return self._starts

    def shown(self, url: str) -> str:
        return self._site.shown(url)

    def is_internal(self, url: str) -> bool:
        return self._site.holds(url)

    is_on_disk = is_internal

    def answer(self, url: str, wants: Callable[[str, str], bool]) -> Response | None:
        return self._site.answer(url, wants) if self._site.holds(url) else None

    def existing(self, fetched: list[str]) -> Iterable[str]:
        for url in self._site.files():
            yield url
            if url.endswith("/index.html"):
                yield (folder := url.removesuffix("index.html"))
                yield folder.removesuffix("/")

    def orphans(self, reached: list[str]) -> list[str]:
        known = set(reached)
        others = [url for url in self._pages() if url not in known] if self._starts else []
        # A file that was reached through a symbolic link is no orphan under its own name.
        files = (
            {self._site.identity(url) for url in known if self._site.holds(url)} if others else ()
        )
        return [url for url in others if self._site.identity(url) not in files]

    async def more_starts(self, pages: list[str], wanted: UrlsFilter) -> list[str]:
        return wanted(self._pages())

    def may_be_sitemap(self, url: str, media_type: str) -> bool:
        return False

    def _pages(self) -> list[str]:
        return [url for url in self._site.pages() if self.scope.admits(url)]


def place_for(crawler: Crawler, arguments: LinkcheckArguments, scope: Scope) -> Place:
    return (DiskPlace if arguments.directory else Place)(crawler, arguments, scope)
