"""Turns visits into files and rows. Each kind of copy has its own writer."""

from dataclasses import replace

from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.crawl.completeness import Completeness
from crawlerproj.crawl.records import Answer, Visit
from crawlerproj.crawl.spider import JobSpider
from crawlerproj.inputs.formats import FORMATS, document_format
from crawlerproj.jobs.mirror.base_tag import existing_base, with_base
from crawlerproj.jobs.mirror.reading import Content, Page
from crawlerproj.jobs.mirror.refresh import Refresh
from crawlerproj.jobs.mirror.rows import SavedRow, row_of
from crawlerproj.jobs.mirror.store import PageStore
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import Reason
from crawlerproj.rules.text import media_type
from crawlerproj.store.queue import Queue


class Writer:
    noun = "page"

    def __init__(
        self, spider: JobSpider[MirrorArguments], store: PageStore, completeness: Completeness
    ) -> None:
        self._spider, self._run, self._store = spider, spider.run, store
        self._completeness = completeness
        self._refresh = Refresh(store, spider.run, completeness)
        self._held: Queue[SavedRow] = Queue()
        """The rows of a refresh wait here, because it may not replace the earlier copy."""

    def save(self, page: Page, visit: Visit[Content]) -> tuple[str, int | None]:
        """Returns the name of the page's file, and its size if that is known yet."""
        raise NotImplementedError

    async def add_row(self, row: SavedRow) -> None:
        if self._store.earlier_urls:
            self._held.append(row)
        else:
            await self._spider.emit(row)

    async def record(self, visit: Visit[Content]) -> None:
        """Call this for every visit, in order."""
        is_page = bool(visit.content and visit.content.page)
        self._refresh.record(visit, is_page=is_page)
        if visit.is_news:
            await self._report_failure(visit)
        self._completeness.add(visit, is_page=is_page, is_reported=False)

    async def finish(self, fetcher: Fetcher[Hop, Answer]) -> None:
        """Call this after the last page."""
        is_cut_refresh = self._store.earlier_urls and self._run.stopped
        if self._run.error is None and not is_cut_refresh:
            await self._write_files()
        if self._refresh.conclude(overwrite=self._spider.arguments.overwrite):
            await self._spider.emit_all(self._held, to_the_end=True)
        else:
            await self.emit_failures()

    async def emit_failures(self) -> None:
        await self._spider.emit_all((row for row in self._held if row.error), to_the_end=True)

    async def _write_files(self) -> None:
        """For a copy whose files cannot be written until every page has its name."""

    async def _report_failure(self, visit: Visit[Content]) -> None:
        await self.add_row(replace(row_of(visit), url=visit.url, error=visit.reason))
        if visit.reason not in (Reason.ACTION, Reason.TRAP):  # The run's last line counts these.
            self._run.say(f"{visit.url}: {visit.cause}")


class NumberedWriter(Writer):
    """Saves each page at its visit, with a <base> that leads its links to the site."""

    def save(self, page: Page, visit: Visit[Content]) -> tuple[str, int]:
        assert visit.reading and visit.content
        url, base = self._run.secrets.masked(page.url), visit.content.base
        if format := document_format(page.url, media_type(page.content_type)):
            endings = [each for ends in FORMATS[format].endings.values() for each in ends]
            ending = next((each for each in endings if page.url.endswith(each)), endings[0])
            return self._store.save(url, page.body, ending=ending), len(page.body)
        if page.body is not visit.reading.body:  # A hook has changed it.
            base = existing_base(page.body, page.content_type, page.url)
        data = with_base(page.body, page.content_type, page.url, base)
        return self._store.save(url, data), len(data)
