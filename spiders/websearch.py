"""websearch: fgrep for the web."""

from collections.abc import Iterator

from scrapy.http import Response

from crawlerproj.arguments.websearch import WebsearchArguments
from crawlerproj.crawl.html import Html
from crawlerproj.crawl.records import Reading, Visit
from crawlerproj.crawl.site import SiteSpider
from crawlerproj.crawl.spool import Spool
from crawlerproj.errors import Exit
from crawlerproj.items import MatchRow
from crawlerproj.outcomes import Reason
from crawlerproj.reports.plain import MatchPrinter
from crawlerproj.rules.grep import Matcher
from crawlerproj.rules.links import Kind
from crawlerproj.rules.text import TEXT_TYPES
from crawlerproj.rules.visible_text import visible_text


class WebsearchSpider(SiteSpider[WebsearchArguments]):
    name = "websearch"
    arguments_class = WebsearchArguments
    row_class = MatchRow

    def prepare(self) -> None:
        super().prepare()
        given = self.arguments
        self.max_depth = given.depth
        self._matcher = Matcher(given.pattern, regex=given.regex, ignore_case=given.ignore_case)
        self._spool = Spool()
        self._found = False

    def printer(self) -> MatchPrinter:
        numbers = self.arguments.line_numbers
        return MatchPrinter(self.run.console, self._matcher, line_numbers=numbers)

    async def crawl(self) -> None:
        await super().crawl()
        if not self._found:
            self.run.earn(Exit.FINDING)

    def wants(self, url: str, media_type: str) -> bool:
        return media_type in TEXT_TYPES

    def parse_page(self, response: Response) -> Reading:
        given, page = self.arguments, Html(response)
        found = page.targets(Kind.HREF) if given.depth and page.is_html else ()
        text = visible_text(page.tree) if given.text and page.is_html else page.text
        if next(self._output(text), None) is None:
            return Reading(found)
        return Reading(found, self._spool.put(b"" if given.list_urls else text.encode()))

    def _output(self, text: str) -> Iterator[tuple[int | None, str | None]]:
        given = self.arguments
        if not given.list_urls:
            yield from self._matcher.select(text, invert=given.invert)
        elif any(self._matcher.select(text)) != given.invert:
            yield None, None

    async def visited(self, visit: Visit) -> None:
        if visit.reading is not None and visit.reading.content is not None:
            self._found = True
            text = self._spool.take(visit.reading.content).decode()
            lines = [(None, None)] if self.arguments.list_urls else self._output(text)
            await self.emit_all(MatchRow(visit.final_url, *line, visit.depth) for line in lines)
        elif visit.is_news:
            await self.emit(MatchRow(visit.url, None, None, visit.depth, visit.reason))
            self.complain(visit)
            if visit.is_start and visit.reason not in (Reason.CONTENT_TYPE, Reason.ENCODING):
                self.run.earn(Exit.FAILED)
