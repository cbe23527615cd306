"""linkcheck: broken links and anchors, in a directory or on a live site."""

from collections.abc import Iterator
from typing import Any

from scrapy.http import Response

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.crawl.records import Answer, Reading, Visit
from crawlerproj.crawl.site import SiteSpider
from crawlerproj.errors import Exit, StartError
from crawlerproj.jobs.linkcheck.baseline import Baseline
from crawlerproj.jobs.linkcheck.counts import LinkCounts
from crawlerproj.jobs.linkcheck.documents import Document, Documents, Form
from crawlerproj.jobs.linkcheck.finding_rows import link_rows, unlinked_rows
from crawlerproj.jobs.linkcheck.formats.junit import JunitPrinter
from crawlerproj.jobs.linkcheck.formats.sarif import SarifPrinter
from crawlerproj.jobs.linkcheck.formats.text import LinesPrinter, LinkPrinter, TextPrinter
from crawlerproj.jobs.linkcheck.ledger import Ledger
from crawlerproj.jobs.linkcheck.missing import AS_IF_MISSING
from crawlerproj.jobs.linkcheck.places import Place, place_for
from crawlerproj.jobs.linkcheck.report import link_results
from crawlerproj.jobs.linkcheck.rows import LinkRow, Verdict
from crawlerproj.jobs.linkcheck.soft_404 import MissingPages
from crawlerproj.jobs.linkcheck.unchecked import Unchecked
from crawlerproj.jobs.linkcheck.verdicts import judge
from crawlerproj.net.messages import media_type_of
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import UNREACHED, FetchError, Reason
from crawlerproj.reports.html.findings import Results
from crawlerproj.reports.html.redaction import Redactor
from crawlerproj.rules.text import HTML_TYPES, TEXT_TYPES
from crawlerproj.run.journal import Journal
from crawlerproj.run.store import store_of

_ERROR_TYPES = TEXT_TYPES | {"", "application/json", "application/xml", "text/xml"}
_PRINTERS = {
    "text": TextPrinter,
    "lines": LinesPrinter,
    "junit": JunitPrinter,
    "sarif": SarifPrinter,
}


class LinkcheckSpider(SiteSpider[LinkcheckArguments, Document]):
    name = "linkcheck"
    arguments_class = LinkcheckArguments
    row_class = LinkRow

    def prepare(self) -> None:
        super().prepare()
        self._place: Place = place_for(self.crawler, self.arguments, self.scope)
        self._documents = Documents(self.parser)
        path, updates = self.arguments.baseline, self.arguments.update_baseline
        self._baseline = Baseline(path, self.run.secrets, updates=updates) if path else None
        settings = self.settings
        rows_are_kept = settings["FEEDS"] or settings["ITEM_PIPELINES"] or self.run.journal or path
        self._ledger = Ledger(
            store_of(self.crawler), self._documents, lists_unwanted=bool(rows_are_kept)
        )
        self._pages: list[str] = []
        self._counts = LinkCounts()
        self._unchecked = Unchecked()
        self._missing = MissingPages(self.parser)

    def results(self, journal: Journal, redactor: Redactor) -> Results:
        return link_results(journal.rows)

    def printer(self) -> LinkPrinter:
        return _PRINTERS[self.arguments.format](self.run.console, self.arguments)

    def summary_details(self) -> dict[str, Any]:
        return {**self._counts.details(), "unchecked": +self._unchecked.counts}

    def summary_lines(self) -> list[str]:
        return [self._counts.line()]

    def last_line(self) -> str:
        return self._unchecked.line()

    def starts(self) -> list[str]:
        return self._place.starts()

    async def crawl(self) -> None:
        place, ledger = self._place, self._ledger
        if self.arguments.all_pages and self.arguments.start_urls:
            await self.run.unless_stopped(place.find_sitemaps(self.starts()[0]))
        await super().crawl()
        if self.starts() and not (self._pages or self.run.stopped):
            raise StartError(f"the start {self.shown(self.starts()[0])} is not an HTML page")
        orphans, is_deep_enough = None, not self.run.tally.endings[Reason.DEPTH]
        if self.run.is_whole and is_deep_enough and not ledger.has_unread:
            orphans = self._wanted(place.orphans([*ledger.existing, *ledger.failing]))
        if self.arguments.all_pages and not self.run.stopped:
            await self.walk.cover(await place.more_starts(self._pages, self._wanted))
        elif orphans:
            self._unchecked.counts["orphan"] = len(orphans)
        if self.run.error is None:
            # After Ctrl-C in the crawl, the findings so far are all the result there is.
            await self.run.unless_stopped(self._report(orphans))

    def shown(self, url: str) -> str:
        return self._place.shown(url)

    def refusal(self, url: str) -> str | None:
        if not (self.arguments.external or self._place.is_internal(url)):
            return Reason.OUT_OF_SCOPE
        return Reason.EXCLUDED if self._is_excluded(url) else None

    async def download(self, hop: Hop) -> Response:
        return self._place.answer(hop.url, self.wants) or await super().download(hop)

    async def fetch(self, hop: Hop) -> Answer:
        answer = await super().fetch(hop)
        if answer.redirect is not None:
            self._place.follow_sitemap(hop.url, answer.redirect.url)
        return answer

    def likes_body(self, url: str, status: int, media_type: str) -> bool:
        return media_type in _ERROR_TYPES and self._missing.may_mean_missing(url, status)

    async def fault_of(self, response: Response) -> tuple[str, str]:
        is_missing = await self._missing.means_missing(response)
        return Reason.http(response.status), AS_IF_MISSING if is_missing else ""

    def is_reported(self, visit: Visit[Document]) -> bool:
        finding = judge(visit, is_inside=True, is_own=True)
        return visit.reason == Reason.SOFT_404 or (
            finding is not None and finding.verdict is Verdict.BROKEN
        )

    def wants(self, url: str, media_type: str) -> bool:
        return self._form(url, media_type) is not None

    async def read(self, response: Response) -> Reading[Document]:
        form = self._form(response.url, media_type_of(response))
        if response.body and await self._missing.means_missing(response):
            raise FetchError(Reason.SOFT_404)
        if form is Form.PAGE and self.arguments.start_urls:
            await self._missing.note_start(response)
        if form is None:
            return Reading()  # Its headers show that it exists.
        if form is Form.SITEMAP:
            return await self._place.read_sitemap(response, self._documents)
        return await self._documents.read(form, response)

    def uses_up_limit(self, visit: Visit[Document]) -> bool:
        return _form_of(visit) not in (None, Form.OUTSIDE_PAGE)

    async def visited(self, visit: Visit[Document]) -> None:
        shown = self.shown
        if visit.is_start and visit.reason not in (None, *UNREACHED) and visit.url in self.starts():
            raise StartError(f"cannot read the start {shown(visit.url)}: {visit.cause}")
        is_absent = not _form_of(visit) and (visit.reason is None or visit.status in (404, 410))
        if visit.is_start and visit.url == self._place.guessed_sitemap and is_absent:
            self.run.say(f"all_pages found no sitemap, in robots.txt or at {visit.url}")
            return
        if visit.is_start and visit.url in self.starts() and self.arguments.start_urls:
            await self._missing.learn(self.walk, visit)
        self._missing.judge_landing(visit)
        is_inside = self.scope.admits(visit.final_url)
        is_own = self._place.is_on_disk(visit.final_url) or self.gaps.is_own(visit.final_url)
        self._ledger.record(visit, is_inside=is_inside, is_own=is_own)
        self._unchecked.record(visit, is_inside=is_inside, is_own=is_own)
        if _form_of(visit) is Form.PAGE and visit.reason is None:
            self._pages.append(visit.final_url)
            row = LinkRow(shown(visit.final_url), Verdict.OK, status=visit.status)
            await self.emit(self._counted(row))

    def _form(self, url: str, kind: str) -> Form | None:
        is_inside = self.scope.admits(url)
        if kind in HTML_TYPES:
            return Form.PAGE if is_inside else Form.OUTSIDE_PAGE
        if kind == "text/css":
            return Form.STYLE_SHEET if is_inside else None
        return Form.SITEMAP if self._place.may_be_sitemap(url, kind) else None

    def _is_excluded(self, url: str) -> bool:
        return self.filter.is_active and self.filter.rejects(self._place.shown(url))

    def _wanted(self, urls: list[str]) -> list[str]:
        return [url for url in urls if not self._is_excluded(url)]

    async def _report(self, orphans: list[str] | None) -> None:
        ledger, baseline, shown = self._ledger, self._baseline, self.shown

        async def emit(rows: Iterator[LinkRow]) -> None:
            compared = map(baseline.compared, rows) if baseline else rows
            await self.emit_all(map(self._counted, compared), to_the_end=True)

        hosts, unreached = self._unchecked.cut_off()
        if hosts and not self.run.stopped:
            ledger.doubt(unreached)
            self.run.fall_short(
                f"incomplete: none of {hosts:,} outside hosts could be reached; check the network "
                "or the proxy, or give external=false"
            )
        ledger.suggest_from(lambda: self._place.existing(ledger.existing))
        await ledger.place_findings(lambda url, placed: emit(link_rows(url, placed, shown)))
        await emit(unlinked_rows(ledger, orphans or [], shown))
        if baseline is None or self.run.stopped:
            return
        read = {self.run.secrets.masked(shown(url)) for url in ledger.read}
        await self.emit_all(
            map(self._counted, baseline.fixed(read, knows_orphans=orphans is not None))
        )
        pages = len(self._pages)
        if not (self.run.is_whole and self.gaps.are_none):
            return
        if self.arguments.update_baseline:
            baseline.save(shown(self._pages[0]), pages)
        elif 2 * pages < baseline.pages:
            self.run.fall_short(
                f"incomplete: the pages read fell from {baseline.pages:,} to {pages:,}; "
                "update_baseline=true accepts that"
            )

    def _counted(self, row: LinkRow) -> LinkRow:
        self._counts.add(row)
        if row.fails:
            self.run.earn(Exit.FINDING)
        return row


def _form_of(visit: Visit[Document]) -> Form | None:
    return visit.content.form if visit.content else None
