"""The base of our spiders: arguments in, rows out, and an orderly end whatever happens."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, closing
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DropItem
from scrapy.settings import BaseSettings
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.log import logformatter_adapter
from twisted.python.failure import Failure

from crawlerproj.arguments.config import with_config
from crawlerproj.arguments.settings import given_in
from crawlerproj.arguments.shared import Arguments, CrawlArguments
from crawlerproj.crawl import wiring
from crawlerproj.errors import RunError, require_extra
from crawlerproj.items import Row
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.internals import pipeline_hooks, signals_heard
from crawlerproj.net.network import network_of
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.reports.html.results import Redactor, Results, listed_results
from crawlerproj.reports.printer import Printer
from crawlerproj.run.records import Journal
from crawlerproj.run.secrets import credentials_of
from crawlerproj.run.status import Run, run_of

if TYPE_CHECKING:
    from crawlerproj.cluster.worker import Worker
    from crawlerproj.ui.steering import Steering

logger = logging.getLogger("scrapy.core.scraper")
_ROWS_BETWEEN_YIELDS = 1000
A = TypeVar("A", bound=Arguments)


class JobSpider(Spider, Generic[A]):
    arguments_class: type[A]
    row_class: type[Row]
    default_settings: ClassVar[dict[str, Any]] = {}

    arguments: A
    run: Run
    parser: ParserPool
    row_in_pipelines: Row | None = None
    steering: "Steering | None" = None
    _worker: "Worker | None"
    _fetcher: Fetcher[Any, Any]
    _work: "asyncio.Task[None] | None" = None
    _is_closing = False

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        wiring.wire_job(settings, cls.default_settings)

    @classmethod
    def handles_request(cls, request: Request) -> bool:
        """`scrapy fetch` and its kin look for a spider with callbacks, and a job has none."""
        return False

    @classmethod
    def from_crawler(
        cls, crawler: Crawler, *args: Any, worker: "Worker | None" = None, **kwargs: Any
    ) -> Self:
        """With `worker`, this process only fetches, for the coordinator of a cluster."""
        # Scrapy would make attributes of the arguments, and one of them is called `start`.
        crawler.spider = spider = super().from_crawler(crawler, *args)
        declared, spider._worker = cls.arguments_class, worker
        if worker is not None:
            arguments = worker.config.arguments
        else:
            given = {**given_in(crawler.settings, declared), **kwargs}
            headers = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
            arguments = declared.parse(with_config(declared, given, headers))
            wiring.write_arguments(crawler.settings, arguments, cls)
        if isinstance(arguments, CrawlArguments) and arguments.interactive:
            _check_window(arguments)
        spider.arguments, spider.start_urls = arguments, list(arguments.start_urls)
        spider.run = run = run_of(crawler)
        run.secrets.exempt([*spider.start_urls, *arguments.user_names()])
        run.secrets.add(credentials_of(arguments.named_secrets(), spider.start_urls))
        if arguments.report:
            run.keep_journal()
        network_of(crawler)  # Errors in the credentials are reported before those in any file.
        has_routes = getattr(arguments, "render", "none") == "browser"
        spider.parser = ParserPool(arguments.max_seconds, follows_routes=has_routes)
        spider._fetcher = spider.new_fetcher()
        if worker is None:
            spider.open_files()
        return spider

    def new_fetcher(self) -> Fetcher[Any, Any]:
        """The local one. On a cluster, every worker makes its own. Raises RunError."""
        raise NotImplementedError

    def open_files(self) -> None:
        """Check and open the job's inputs and outputs, before any request. Raises RunError."""

    async def work(self, fetcher: Fetcher[Any, Any]) -> None:
        """Do the job, handing each row to `emit`. Return soon after `run.stopped` is set."""
        raise NotImplementedError

    def printer(self) -> Printer[Any]:
        """Turns rows into the text on stdout."""
        raise NotImplementedError

    def summary_details(self) -> dict[str, Any]:
        """The spider's own part of the JSON summary."""
        return {}

    def summary_lines(self) -> list[str]:
        """The spider's own part of the closing summary on a terminal."""
        return []

    def results(self, journal: Journal, redactor: Redactor) -> Results:
        """The spider's own part of the HTML report."""
        return listed_results(journal)

    async def start(self) -> AsyncIterator[Any]:
        self._pipelines = pipeline_hooks(self.crawler)  # A loop is faster than Scrapy's manager.
        self._count, self._heard = self.crawler.stats.inc_value, signals_heard(self.crawler)
        self._work = asyncio.create_task(self._work_and_account())
        await asyncio.shield(self._work)
        if self.run.stopped and not self._is_closing:
            raise CloseSpider(self.run.reason_to_close)
        return
        yield

    async def emit(self, row: Row) -> None:
        """Take a row through the item pipelines. Unlike the engine, this keeps rows in order."""
        self.row_in_pipelines = row
        try:
            item: Any = row
            for process in self._pipelines:
                if (item := process(item)) is not row:
                    item = await ensure_awaitable(item)
        except DropItem as drop:
            if words := self.crawler.logformatter.dropped(row, drop, None, self):
                logger.log(*logformatter_adapter(words), extra={"spider": self})
            await self._announce(signals.item_dropped, item=row, exception=drop)
        except Exception:
            await self._announce(signals.item_error, item=row, failure=Failure())  # type: ignore[no-untyped-call]
            raise
        else:
            self._count("item_scraped_count")
            if signals.item_scraped in self._heard:
                await self._announce(signals.item_scraped, item=item)
        finally:
            self.row_in_pipelines = None

    async def emit_all(self, rows: Iterable[Row], *, to_the_end: bool = False) -> None:
        """Emit any number of rows while the loop keeps running. Ctrl-C cuts them off."""
        for count, row in enumerate(rows, 1):
            await self.emit(row)
            if not count % _ROWS_BETWEEN_YIELDS:
                await asyncio.sleep(0)
                if self.run.stopped and not to_the_end:
                    return

    async def wind_down(self) -> None:
        """When Scrapy closes the spider early, as CLOSESPIDER_TIMEOUT does, let the job finish."""
        self._is_closing = True
        if self._work is not None and not self._work.done():
            self.run.closed_early()
            await self._work

    async def _announce(self, signal: object, **values: Any) -> None:
        await self.crawler.signals.send_catch_log_async(
            signal, response=None, spider=self, **values
        )

    async def _work_and_account(self) -> None:
        run, fetcher = self.run, self._fetcher
        if not run.stopped:
            with run.guard(), closing(self.parser):
                async with AsyncExitStack() as stack:
                    stack.push_async_callback(fetcher.aclose)
                    if self._worker is not None:
                        await self._worker.serve(fetcher)
                    await fetcher.open()
                    if self.arguments.cluster:
                        from crawlerproj.cluster.fetcher import ClusterFetcher

                        fetcher = ClusterFetcher(self.crawler, self.arguments, fetcher)
                        stack.push_async_callback(fetcher.aclose)
                        await run.unless_stopped(fetcher.open())
                    if isinstance(given := self.arguments, CrawlArguments) and given.interactive:
                        from crawlerproj.ui.steering import Steering
                        from crawlerproj.ui.window import showing

                        fetcher = self.steering = Steering(self.crawler, given, fetcher)
                        await stack.enter_async_context(showing(self.steering))
                    if not (run.stopped and self.arguments.cluster):
                        await self.work(fetcher)
        with run.guard():
            run.tally.check()


def _check_window(arguments: Arguments) -> None:
    if arguments.cluster:
        raise RunError("interactive cannot steer a cluster")
    if not (os.isatty(0) and os.isatty(2)) or os.environ.get("TERM") == "dumb":
        raise RunError("interactive needs a terminal on standard input and standard error")
    require_extra("interactive", "ui", "textual")
