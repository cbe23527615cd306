"""Gathers the pages and the files that they load, and writes them all when the crawl ends."""

from collections.abc import Container
from contextlib import aclosing
from dataclasses import replace
from html import escape
from itertools import starmap
from typing import Any
from urllib.parse import quote

from crawlerproj.arguments.shared import CrawlArguments
from crawlerproj.crawl.location import Site
from crawlerproj.crawl.prefetch import Limits
from crawlerproj.crawl.records import Answer, Visit
from crawlerproj.crawl.walk import Walk
from crawlerproj.inputs.source import Source
from crawlerproj.jobs.mirror.browsable.names import HOME, Names
from crawlerproj.jobs.mirror.readers import plan_links, relink
from crawlerproj.jobs.mirror.reading import Content, Page, PagesDone
from crawlerproj.jobs.mirror.rows import SavedRow, row_of
from crawlerproj.jobs.mirror.writer import Writer
from crawlerproj.net.actions import action_policy_of
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import UNWANTED
from crawlerproj.parsing.rereading import in_turn, response_of
from crawlerproj.rules.patterns import UrlFilter
from crawlerproj.rules.text import media_type
from crawlerproj.run.status import Run
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue

# Style sheets can import one another without end.
_MAX_ASSETS = 500_000
_MAX_IMPORT_DEPTH = 20
_MAX_FRAME_DEPTH = 3
_HOME_PAGE = (
    '<!doctype html>\n<meta http-equiv="refresh" content="0; url={0}">\n<a href="{0}">{0}</a>\n'
)


class _AssetSite(Site):
    """Assets may be on any host, and `include` does not apply to them."""

    def __init__(self, arguments: CrawlArguments, run: Run) -> None:
        super().__init__(arguments, run, "web")
        self.filter = UrlFilter((), arguments.exclude)


class _UnlessSaved(Fetcher[Hop, Answer]):
    def __init__(self, fetcher: Fetcher[Hop, Answer], saved: Container[str]) -> None:
        self._fetcher, self._saved, self.in_transit = fetcher, saved, fetcher.in_transit

    async def fetch(self, hop: Hop) -> Answer:
        return Answer(hop.url, 200) if hop.url in self._saved else await self._fetcher.fetch(hop)


class BrowsableWriter(Writer):
    noun = "file"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._names: Names | None = None
        self._waiting: Queue[tuple[SavedRow, tuple[Content, bytes] | None]] = Queue()
        self._failures: Queue[SavedRow] = Queue()
        self._assets: Queue[tuple[SavedRow, tuple[str, ...]]] = Queue()
        """Each file's row, and the URLs that the file loads."""
        self._files: dict[str, str] = {}
        """The file of each URL that leads to something saved."""
        self._requested = HashedSet()
        self._frame_depths: dict[str, int] = {}

    def save(self, page: Page, visit: Visit[Content]) -> tuple[str, None]:
        assert visit.reading and visit.content
        content = visit.content
        if page.body is not visit.reading.body:  # A hook has changed it.
            source = Source(page.url, page.content_type, page.body)
            content = content._replace(plan=plan_links(source, [], None)["plan"])
        self._frame_depths |= dict.fromkeys(content.frames, 1)
        return self._add_file(row_of(visit), content._replace(page=None), page.body), None

    async def add_row(self, row: SavedRow) -> None:
        if row.file is None:  # `save` has already queued the row of a file.
            self._waiting.append((row, None))
        if row.error:
            self._failures.append(row)

    async def record(self, visit: Visit[Content]) -> None:
        if visit.reading and visit.content and not visit.content.page:
            self._add_file(row_of(visit), visit.content, visit.reading.body)
        await super().record(visit)
        if visit.was_tried and visit.reason not in UNWANTED:
            self._requested.add(visit.url)
            if visit.reason is None and visit.final_url in self._files:
                self._files[visit.url] = self._files[visit.final_url]

    async def finish(self, fetcher: Fetcher[Hop, Answer]) -> None:
        self._run.bus.publish(PagesDone())
        await self._fetch_assets(_UnlessSaved(fetcher, self._files))
        await super().finish(fetcher)

    async def emit_failures(self) -> None:
        await self._spider.emit_all(self._failures, to_the_end=True)

    async def _report_failure(self, visit: Visit[Content]) -> None:
        if visit.url not in self._requested:
            await super()._report_failure(visit)

    def _add_file(self, row: SavedRow, content: Content, body: bytes) -> str:
        self._names = self._names or Names(row.url)
        url, kind = self._run.secrets.masked(row.url), media_type(content.content_type)
        row.file, is_new = self._names.give(url, kind, body)
        self._files[row.url] = row.file
        if is_new:
            self._waiting.append((row, (content, body)), len(body) + len(content.plan))
            self._assets.append((row, content.loaded))
        else:
            self._waiting.append((row, None))
        return row.file

    async def _fetch_assets(self, fetcher: Fetcher[Hop, Answer]) -> None:
        """This is a second walk, because the crawl's scope and depth do not apply to assets."""
        depth = max((row.depth for row, _ in self._assets), default=0) + _MAX_IMPORT_DEPTH
        limits = Limits(_MAX_ASSETS, depth, follows_early=False, stops_at_gap=True)
        site = _AssetSite(self._spider.arguments, self._run)
        walk = Walk(self._spider.crawler, site, fetcher, limits, self._completeness)
        for row, urls in self._assets:
            walk.accept(self._requested.lacking(urls), row.depth + 1, row.url)
        async with aclosing(walk):
            async for visit in walk.visits():
                await self.record(visit)
                walk.follow(self._with_files_of_a_frame(visit), counts=visit.was_tried)

    def _with_files_of_a_frame(self, visit: Visit[Content]) -> Visit[Content]:
        """Other HTML, such as a site's reply for any missing image, leads to no further file."""
        depth = self._frame_depths.get(visit.url)
        if not (depth and visit.reading and (content := visit.content)):
            return visit
        for url in content.frames:
            self._frame_depths.setdefault(url, depth + 1)
        left_out = content.frames if depth >= _MAX_FRAME_DEPTH else ()
        # Another site's page must not make a request that acts in the user's name.
        is_action = action_policy_of(self._spider.crawler).action_reason
        is_own = self._completeness.is_own(visit.final_url)
        links = (u for u in content.loaded if u not in left_out and (is_own or not is_action(u)))
        return visit._replace(reading=visit.reading._replace(links=tuple(links)))

    async def _write_files(self) -> None:
        """Rows keep their order, and each follows the writing of its file."""
        sizes: dict[str | None, int] = {}
        async with aclosing(in_turn(starmap(self._relink, self._waiting))) as relinked:
            async for row, body in relinked:
                if body is not None:
                    sizes[row.file] = len(body)
                    self._store.save(self._run.secrets.masked(row.url), body, row.file)
                await super().add_row(replace(row, bytes=sizes.get(row.file)))
        first = next((row for row, _ in self._assets), None)
        if first is not None and first.file != HOME:
            home = _HOME_PAGE.format(escape(quote(first.file or "")))
            self._store.save(self._run.secrets.masked(first.url), home.encode(), HOME)

    async def _relink(
        self, row: SavedRow, file: tuple[Content, bytes] | None
    ) -> tuple[SavedRow, bytes | None]:
        if file is None or not file[0].plan:
            return row, file and file[1]
        content, body = file
        urls = filter(self._files.__contains__, content.links + content.loaded)
        files = {url: self._files[url] for url in urls}
        source = response_of(row.url, content.content_type, body)
        body = await self._spider.parser.run(relink, source, content.plan, row.file or "", files)
        return row, body
