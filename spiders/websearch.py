"""websearch: fgrep for the web."""

import json
from collections.abc import Sequence

from scrapy.http import Response

from crawlerproj.arguments.websearch import WebsearchArguments
from crawlerproj.crawl.records import Reading, Visit
from crawlerproj.crawl.site import SiteSpider
from crawlerproj.crawl.spool import Spool
from crawlerproj.errors import Exit
from crawlerproj.items import MatchRow
from crawlerproj.net.transfer import content_type, page_text
from crawlerproj.outcomes import Reason
from crawlerproj.reports.plain import MatchPrinter
from crawlerproj.rules.grep import Matcher
from crawlerproj.rules.links import Kind, links, targets
from crawlerproj.rules.markup import parse_html
from crawlerproj.rules.text import HTML_TYPES, TEXT_TYPES, media_type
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
        given = self.arguments
        text = page_text(response)
        found: tuple[str, ...] = ()
        if media_type(content_type(response)) in HTML_TYPES and (given.depth or given.text):
            tree = parse_html(text)
            if given.depth:
                found = targets(links(tree, response.url, Kind.HREF))
            if given.text:
                text = visible_text(tree)
        matches = self._matches(text)
        return Reading(found, self._spool.put(json.dumps(matches).encode()) if matches else None)

    def _matches(self, text: str) -> Sequence[tuple[int | None, str | None]]:
        given = self.arguments
        if not given.list_urls:
            return self._matcher.select(text, invert=given.invert)
        return [(None, None)] if self._matcher.occurs_in(text) != given.invert else []

    async def visited(self, visit: Visit) -> None:
        if visit.reading is not None and visit.reading.content is not None:
            self._found = True
            for number, line in json.loads(self._spool.take(visit.reading.content)):
                await self.emit(MatchRow(visit.final_url, number, line, visit.depth))
        elif visit.is_news:
            await self.emit(MatchRow(visit.url, None, None, visit.depth, visit.reason))
            self.complain(visit)
            if visit.is_start and visit.reason not in (Reason.CONTENT_TYPE, Reason.ENCODING):
                self.run.earn(Exit.FAILED)
