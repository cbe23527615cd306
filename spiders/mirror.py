"""mirror: saves HTML pages breadth first. A subclass overrides the three hooks."""

from collections.abc import Iterable
from dataclasses import replace

from scrapy.http import Response

from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.crawl.records import Reading, Visit
from crawlerproj.crawl.site import SiteSpider
from crawlerproj.crawl.spool import Spool
from crawlerproj.errors import Exit, StartError
from crawlerproj.items import SavedRow
from crawlerproj.net.transfer import content_type
from crawlerproj.outcomes import Reason
from crawlerproj.parsing import readers
from crawlerproj.reports.plain import SavedPrinter
from crawlerproj.rules.base_tag import ExistingBase, existing_base, with_base
from crawlerproj.rules.links import targets
from crawlerproj.rules.robots import product_token
from crawlerproj.rules.text import HTML_TYPES
from crawlerproj.rules.urls import LinkResolver, is_plainly_no_page
from crawlerproj.saving.page import Page
from crawlerproj.saving.store import PageStore

# They do not count, so without a limit of their own a calendar of them would never end.
_LEAST_NOINDEX_PAGES = 1000


class MirrorSpider(SiteSpider[MirrorArguments]):
    name = "mirror"
    arguments_class = MirrorArguments
    row_class = SavedRow
    settles_past_gaps = False  # A page behind a gap would get another page's number.

    def is_page_link(self, url: str) -> bool:
        """Whether a link is worth a request."""
        return not is_plainly_no_page(url)

    def new_links(self, page: Page) -> Iterable[str]:
        """The links to follow from a page. Called as pages arrive, in any order."""
        return () if page.nofollow else page.links

    def index_page(self, page: Page) -> None:
        """Save a page. Called in breadth-first order, for the pages that count."""
        body, base = self._as_parsed
        if page.body is not body:  # A subclass has changed it.
            base = existing_base(page.body, page.content_type, page.url)
        data = with_base(page.body, page.content_type, page.url, base)
        page.file, page.size = self._store.save(page.url, data), len(data)

    def prepare(self) -> None:
        super().prepare()
        given = self.arguments
        archive = self.run.recording.identity if self.run.recording else None
        self._store = PageStore(
            given.directory, given.max_pages, overwrite=given.overwrite, archive=archive
        )
        self._agent = None if given.robots == "ignore" else product_token(self.run.robots_agent)
        self._spool = Spool()
        self._as_parsed: tuple[bytes, ExistingBase | None] = b"", None
        self._has_start = False
        self._noindex_room = max(given.max_pages, _LEAST_NOINDEX_PAGES)

    def printer(self) -> SavedPrinter:
        return SavedPrinter(self.run.console)

    async def crawl(self) -> None:
        await super().crawl()
        if not (self._has_start or self.run.stopped):
            raise StartError("no start URL could be fetched")

    def refusal(self, url: str) -> str | None:
        return super().refusal(url) or (None if self.is_page_link(url) else Reason.CONTENT_TYPE)

    def wants(self, url: str, media_type: str) -> bool:
        return media_type in HTML_TYPES

    async def parse_page(self, response: Response) -> Reading:
        headers = [each.decode("latin-1") for each in response.headers.getlist("X-Robots-Tag")]
        links, asked, base = await self.parser.run(readers.mirrored, response, headers, self._agent)
        page = Page(response.url, content_type(response), response.body, links, *asked)
        if (chosen := self.new_links(page)) is not page.links:
            chosen = targets([*map(LinkResolver(page.url).resolve, chosen)])
        if page.body is not response.body:
            base = existing_base(page.body, page.content_type, page.url)
        return Reading(tuple(chosen), (replace(page, body=b""), self._spool.put(page.body), base))

    def uses_up_limit(self, visit: Visit) -> bool:
        return visit.reading is not None and not visit.reading.content[0].noindex

    def report_limit(self) -> None:
        """Saving COUNT pages is the job done, and no limit cutting it short."""
        if self._noindex_room < 0 and (left := self.run.tally.endings[Reason.LIMIT]):
            self.run.say(f"reached the limit on noindex pages; URLs left: {left}")
            self.run.earn(Exit.LIMIT)

    async def visited(self, visit: Visit) -> None:
        if visit.reading is not None:
            self._has_start = True
            page, ticket, base = visit.reading.content
            page = replace(page, body=self._spool.take(ticket))
            self._as_parsed = page.body, base
            self._noindex_room -= page.noindex
            if not page.noindex:
                self.index_page(page)
            elif self._noindex_room < 0:
                self.walk.cut()
            error = "noindex" if page.noindex else None
            await self.emit(
                SavedRow(page.url, page.file, visit.depth, visit.status, page.size, error)
            )
        elif visit.is_news:
            await self.emit(
                SavedRow(visit.url, None, visit.depth, visit.status, None, visit.reason)
            )
            self.complain(visit)
