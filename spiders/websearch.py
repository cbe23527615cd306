"""websearch: fgrep for the web."""

import marshal
from collections.abc import Iterable

from scrapy.http import Response

from crawlerproj.arguments.websearch import WebsearchArguments
from crawlerproj.crawl.records import Answer, Reading, Visit
from crawlerproj.crawl.site import SiteSpider
from crawlerproj.errors import Exit, require_extra
from crawlerproj.inputs.formats import DOCUMENT_LIBRARIES, document_format
from crawlerproj.jobs.websearch import readers
from crawlerproj.jobs.websearch.readers import Matcher
from crawlerproj.jobs.websearch.rows import MatchPrinter, MatchRow, match_results
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.messages import media_type_of
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import Reason
from crawlerproj.reports.html.results import Redactor, Results
from crawlerproj.reports.summary import counted
from crawlerproj.rules.text import TEXT_TYPES
from crawlerproj.run.records import Journal
from crawlerproj.store.hashed_set import HashedSet


class WebsearchSpider(SiteSpider[WebsearchArguments, bool]):
    name = "websearch"
    arguments_class = WebsearchArguments
    row_class = MatchRow

    def open_files(self) -> None:
        given = self.arguments
        if given.documents:
            require_extra("documents", "text", *DOCUMENT_LIBRARIES)
        self._matcher = Matcher(given.pattern, regex=given.regex, ignore_case=given.ignore_case)
        self._found = self._has_selected = False
        self._passed_over = HashedSet()

    def results(self, journal: Journal, redactor: Redactor) -> Results:
        return match_results(journal.rows, journal.steps, self.arguments, redactor)

    def printer(self) -> MatchPrinter:
        numbers = self.arguments.line_numbers
        return MatchPrinter(self.run.console, self._matcher, line_numbers=numbers)

    async def work(self, fetcher: Fetcher[Hop, Answer]) -> None:
        await super().work(fetcher)
        run, select = self.run, self.arguments.select
        if self._passed_over:
            documents = counted(len(self._passed_over), "document")
            run.say(f"passed over {documents}, which documents=true would search")
        if select and not (self._has_selected or run.stopped or run.reached_nothing):
            run.mark_incomplete(f"incomplete: the selector '{select}' matched on no page")
        if not self._found:
            run.raise_exit_status(Exit.FINDING)

    def wants(self, url: str, media_type: str) -> bool:
        return media_type in TEXT_TYPES or self._format(url, media_type) is not None

    async def parse_page(self, response: Response) -> Reading[bool]:
        given = self.arguments
        links, has_selected, texts = await self.parser.run(
            readers.searched,
            response,
            given.pattern,
            regex=given.regex,
            ignore_case=given.ignore_case,
            invert=given.invert,
            list_urls=given.list_urls,
            visible_only=given.text,
            with_links=given.depth > 0,
            select=given.select,
            format=self._format(response.url, media_type_of(response)),
        )
        return Reading(links, has_selected, texts)

    async def visited(self, visit: Visit[bool]) -> None:
        self._has_selected |= bool(visit.content)
        is_passed_over = visit.reason == Reason.CONTENT_TYPE and not self.arguments.documents
        if is_passed_over and document_format(visit.final_url, visit.detail):
            self._passed_over.add(visit.final_url)
        if visit.reading is not None and visit.reading.body:
            self._found = True
            await self.emit_all(
                MatchRow(visit.final_url + fragment, *line, visit.depth)
                for fragment, text in marshal.loads(visit.reading.body)
                for line in self._lines(text)
            )
        elif visit.is_news:
            await self.emit(MatchRow(visit.url, None, None, visit.depth, visit.reason))
            self.complain(visit)
            if visit.is_start and visit.reason not in (Reason.CONTENT_TYPE, Reason.ENCODING):
                self.run.raise_exit_status(Exit.FAILED)

    def _lines(self, text: str) -> Iterable[tuple[int | None, str | None]]:
        given = self.arguments
        if given.list_urls:
            return [(None, None)]
        return self._matcher.select(text, invert=given.invert)

    def _format(self, url: str, media_type: str) -> str | None:
        return document_format(url, media_type) if self.arguments.documents else None
