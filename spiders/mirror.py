"""mirror: saves HTML pages breadth first. A subclass overrides the three hooks."""

from collections.abc import Iterable
from dataclasses import replace

from crawlerproj.archive.opening import recording_of
from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.crawl.fetcher import LocalFetcher, MediaTypeReader
from crawlerproj.crawl.records import Answer, Visit
from crawlerproj.crawl.spider import JobSpider
from crawlerproj.crawl.walk import Walk, walking
from crawlerproj.errors import StartError, require_extra
from crawlerproj.inputs.formats import DOCUMENT_LIBRARIES, UNKNOWN, document_format
from crawlerproj.jobs.mirror.browsable.writer import BrowsableWriter
from crawlerproj.jobs.mirror.reading import Content, MirrorSite, Page, PageParser
from crawlerproj.jobs.mirror.rows import SavedPrinter, SavedRow, TextRow, row_of, saved_results
from crawlerproj.jobs.mirror.store import PageStore
from crawlerproj.jobs.mirror.writer import NumberedWriter, Writer
from crawlerproj.middlewares.robots import robots_files_of
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import Reason
from crawlerproj.reports.html.results import Redactor, Results
from crawlerproj.rules.robots import product_token
from crawlerproj.rules.urls import is_plainly_no_page
from crawlerproj.run.records import Journal

# noindex pages do not count towards COUNT, so a calendar of them needs a limit of its own.
_MIN_NOINDEX_LIMIT = 1000
_TEXT_LIBRARIES = (*DOCUMENT_LIBRARIES, "html_to_markdown", "trafilatura")


class MirrorSpider(JobSpider[MirrorArguments]):
    name = "mirror"
    arguments_class = MirrorArguments
    row_class: type[SavedRow] = SavedRow

    def is_page_link(self, url: str) -> bool:
        """Whether a link is worth a request."""
        given = self.arguments
        is_document = given.documents and document_format(url, UNKNOWN) is not None
        return given.browsable or is_document or not is_plainly_no_page(url)

    def new_links(self, page: Page) -> Iterable[str]:
        """The links to follow from a page. Called as pages arrive, in any order."""
        return () if page.nofollow else page.links

    def index_page(self, page: Page) -> None:
        """Save a page. Called in breadth-first order, for the pages that count."""
        page.file, page.size = self._writer.save(page, self._visit)

    def new_fetcher(self) -> LocalFetcher:
        self._site = site = MirrorSite(self.arguments, self.run, self.is_page_link)
        agent = product_token(robots_files_of(self.crawler).user_agent)
        pages = PageParser(site, self.parser, agent, self.new_links)
        reader = MediaTypeReader(pages.wants, pages.parse)
        return LocalFetcher(self.crawler, site, reader, self.parser)

    def open_files(self) -> None:
        given = self.arguments
        archive = recording.identity if (recording := recording_of(self.crawler)) else None
        self._writer_class: type[Writer] = BrowsableWriter if given.browsable else NumberedWriter
        if given.markdown or given.documents:
            require_extra("markdown" if given.markdown else "documents", "text", *_TEXT_LIBRARIES)
        if given.markdown:
            from crawlerproj.jobs.mirror.markdown.writer import MarkdownWriter

            self._writer_class, self.row_class = MarkdownWriter, TextRow
        count = given.max_pages if self._writer_class is NumberedWriter else None
        self._store = PageStore(
            given.directory,
            count,
            overwrite=given.overwrite,
            archive=archive,
            is_markdown=given.markdown,
            outputs=filter(None, (given.report, given.summary)),
        )
        self._has_start = self._has_page = False
        self._start_directive = ""
        """Names the start's noindex or nofollow, which may be why nothing else is saved."""
        self._noindex_room = max(given.max_pages, _MIN_NOINDEX_LIMIT)

    def results(self, journal: Journal, redactor: Redactor) -> Results:
        return saved_results(journal.rows, journal.steps, self._writer_class.noun)

    def printer(self) -> SavedPrinter:
        return SavedPrinter(self.run.console)

    async def work(self, fetcher: Fetcher[Hop, Answer]) -> None:
        run = self.run
        # After Ctrl-C, a page behind an unfinished one would get the wrong number.
        async with walking(self.crawler, self._site, fetcher, stops_at_gap=True) as walk:
            self._writer = writer = self._writer_class(self, self._store, walk.completeness)
            await walk.begin()
            async for visit in walk.visits():
                counts = False
                if visit.reading and visit.content and (page := visit.content.page):
                    counts = await self._visit_page(visit, replace(page, body=visit.reading.body))
                if self._noindex_room < 0:
                    walk.cut()
                await writer.record(visit)
                walk.follow(visit, counts=counts)
            if not (self._has_start or run.stopped):
                await writer.emit_failures()
                raise StartError("no start URL could be fetched")
            if self._start_directive and not (self._has_page or run.tally.endings[Reason.LIMIT]):
                why = "so the site was not saved; robots=ignore lifts that"
                walk.completeness.require_most(0, 1, f"{self._start_directive}, {why}")
            await writer.finish(fetcher)
        self._report_limit(walk)
        for reason in (Reason.ACTION, Reason.TRAP):
            run.leave_unchecked(reason, run.tally.endings[reason])

    async def _visit_page(self, visit: Visit[Content], page: Page) -> bool:
        """Returns whether the page counts towards COUNT."""
        self._has_start, self._visit = True, visit
        if visit.is_start and page.noindex:
            self._start_directive = f"{page.url} says noindex"
        elif visit.is_start and page.nofollow and self._site.has_links_to_follow(page):
            self._start_directive = f"{page.url} says nofollow"
        else:
            self._has_page |= not page.noindex
        if page.noindex:
            self._noindex_room -= 1
            await self._writer.add_row(replace(row_of(visit), error="noindex"))
        else:
            self.index_page(page)
            await self._writer.add_row(row_of(visit, page.file, page.size))
        return not page.noindex

    def _report_limit(self, walk: Walk) -> None:
        """A run that has saved COUNT pages has done its job, and was not cut short."""
        left, count = self.run.tally.endings[Reason.LIMIT], self.arguments.max_pages
        if left and self._noindex_room < 0:
            self.run.mark_incomplete(f"reached the limit on noindex pages; URLs left: {left}")
        elif left and count == MirrorArguments.max_pages:
            self.run.say(f"reached the default max_pages={count}; URLs left: {left}")
        else:
            return
        walk.advise_on_limit()
