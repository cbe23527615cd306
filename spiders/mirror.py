"""mirror: saves HTML pages breadth first. A subclass overrides the three hooks."""

from collections.abc import Iterable
from dataclasses import replace

from scrapy.http import Response

from crawlerproj.archive.opening import recording_of
from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.crawl.records import Reading, Visit
from crawlerproj.crawl.site import SiteSpider
from crawlerproj.errors import StartError
from crawlerproj.jobs.mirror import readers
from crawlerproj.jobs.mirror.base_tag import ExistingBase, existing_base, with_base
from crawlerproj.jobs.mirror.page import Page, Parsed
from crawlerproj.jobs.mirror.printer import SavedPrinter
from crawlerproj.jobs.mirror.report import saved_results
from crawlerproj.jobs.mirror.rows import SavedRow
from crawlerproj.jobs.mirror.store import PageStore
from crawlerproj.middlewares.robots_files import robots_files_of
from crawlerproj.net.messages import content_type
from crawlerproj.outcomes import Reason
from crawlerproj.reports.html.findings import Results
from crawlerproj.reports.html.redaction import Redactor
from crawlerproj.rules.links import targets
from crawlerproj.rules.robots import product_token
from crawlerproj.rules.text import HTML_TYPES
from crawlerproj.rules.urls import LinkResolver, is_plainly_no_page, split_url
from crawlerproj.run.journal import Journal

# noindex pages do not count towards COUNT, so a calendar of them needs a limit of its own.
_LEAST_NOINDEX_PAGES = 1000


class MirrorSpider(SiteSpider[MirrorArguments, Parsed]):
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
        page.file, page.size = self._store.save(self.run.secrets.masked(page.url), data), len(data)

    def prepare(self) -> None:
        super().prepare()
        given = self.arguments
        self.network.turns.treats_all_hosts_as_one = given.slow
        archive = recording.identity if (recording := recording_of(self.crawler)) else None
        self._store = PageStore(
            given.directory, given.max_pages, overwrite=given.overwrite, archive=archive
        )
        self._agent = product_token(robots_files_of(self.crawler).user_agent)
        self._as_parsed: tuple[bytes, ExistingBase | None] = b"", None
        self._has_start = False
        self._noindex_room = max(given.max_pages, _LEAST_NOINDEX_PAGES)

    def results(self, journal: Journal, redactor: Redactor) -> Results:
        return saved_results(journal.rows, journal.steps)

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

    async def parse_page(self, response: Response) -> Reading[Parsed]:
        headers = [each.decode("latin-1") for each in response.headers.getlist("X-Robots-Tag")]
        obeys = self.arguments.robots_for(split_url(response.url)[0].host) != "ignore"
        agent = self._agent if obeys else None
        links, asked, base = await self.parser.run(readers.mirrored, response, headers, agent)
        page = Page(response.url, content_type(response), response.body, links, *asked)
        if (chosen := self.new_links(page)) is not page.links:
            chosen = targets([*map(LinkResolver(page.url).resolve, chosen)])
        if page.body is not response.body:
            base = existing_base(page.body, page.content_type, page.url)
        return Reading(tuple(chosen), Parsed(replace(page, body=b""), base), page.body)

    def uses_up_limit(self, visit: Visit[Parsed]) -> bool:
        return visit.content is not None and not visit.content.page.noindex

    def report_limit(self) -> None:
        """A run that has saved COUNT pages has done its job, and was not cut short."""
        left, count = self.run.tally.endings[Reason.LIMIT], self.arguments.max_pages
        if left and self._noindex_room < 0:
            self.run.fall_short(f"reached the limit on noindex pages; URLs left: {left}")
        elif left and count == MirrorArguments.max_pages:
            self.run.say(f"reached the default max_pages={count}; URLs left: {left}")

    async def visited(self, visit: Visit[Parsed]) -> None:
        if visit.reading is not None and (parsed := visit.content) is not None:
            self._has_start = True
            page = replace(parsed.page, body=visit.reading.body)
            self._as_parsed = page.body, parsed.base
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
