"""The few ways in which checking a directory differs from checking a live site."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from scrapy.http import Response

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.check.directory import DirectorySite
from crawlerproj.check.documents import Documents, Form
from crawlerproj.crawl.records import Reading
from crawlerproj.net.body import Body
from crawlerproj.net.transfer import new_request
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.scope import Scope
from crawlerproj.rules.sitemaps import is_index
from crawlerproj.rules.urls import join, without_credentials
from crawlerproj.run import Run

UrlsFilter = Callable[[list[str]], list[str]]
_XML_TYPES = ("application/xml", "text/xml")


class Place:
    """A live site."""

    def __init__(self, run: Run, arguments: LinkcheckArguments, scope: Scope) -> None:
        self.run = run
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

    def answer(self, url: str, wants: Callable[[str, str], bool]) -> Response | None:
        """None leaves it to the downloader."""
        return None

    def existing(self, fetched: list[str]) -> Iterable[str]:
        return fetched

    def orphans(self, reached: list[str]) -> list[str]:
        return []

    async def find_sitemaps(self, site_url: str) -> None:
        """Before the crawl too, or a sitemap that a page links to would be passed by unread."""
        rules = (await self.run.robots_files.read(new_request(site_url, site_url)[1])).rules
        self._roots = []
        for written in rules.sitemaps if rules else ():
            with suppress(ValueError):
                self._roots.append(join(site_url, written).partition("#")[0])
        if not self._roots:
            self.guessed_sitemap = join(site_url, "/sitemap.xml")
            self._roots.append(self.guessed_sitemap)
        self._sitemaps.update(self._roots)

    async def more_starts(self, pages: list[str], wanted: UrlsFilter) -> list[str]:
        """The sitemaps that robots.txt names, or else /sitemap.xml."""
        await self.find_sitemaps(pages[0])
        return self._roots

    def may_be_sitemap(self, url: str, media_type: str) -> bool:
        """By its looks and not by who links there, which would depend on the order of replies."""
        if not self.arguments.all_pages:
            return False
        is_xml = media_type in _XML_TYPES or url.partition("?")[0].endswith((".xml", ".xml.gz"))
        return url in self._sitemaps or (is_xml and self.scope.admits(url))

    async def read_sitemap(self, response: Response, documents: Documents) -> Reading:
        if response.body.startswith(b"\x1f\x8b"):
            transfer = new_request(response.url, None)[1]
            transfer.max_bytes = self.arguments.max_bytes
            body = Body("gzip", transfer)
            body.feed(response.body)
            response = response.replace(body=body.finish())
        reading = await documents.read(Form.SITEMAP, response)
        if is_index(response.body):
            self._sitemaps.update(reading.links)
        return reading


class DiskPlace(Place):
    def __init__(self, run: Run, arguments: LinkcheckArguments, scope: Scope) -> None:
        super().__init__(run, arguments, scope)
        assert arguments.directory is not None
        self._site = DirectorySite(arguments.directory, arguments.max_bytes)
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


def place_for(run: Run, arguments: LinkcheckArguments, scope: Scope) -> Place:
    return (DiskPlace if arguments.directory else Place)(run, arguments, scope)
