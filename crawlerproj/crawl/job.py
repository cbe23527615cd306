"""The base of every spider: arguments in, rows out, and an orderly end whatever happens."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import closing
from inspect import isawaitable
from typing import Any, ClassVar, Generic, Self, TypeVar

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.settings import BaseSettings

from crawlerproj.arguments.shared import Arguments
from crawlerproj.crawl import wiring
from crawlerproj.errors import Exit
from crawlerproj.internals import has_listeners, item_pipelines
from crawlerproj.items import Row
from crawlerproj.outcomes import Reason
from crawlerproj.parsing.pool import Parser
from crawlerproj.reports.printer import Printer
from crawlerproj.run import Run

_ROWS_BETWEEN_YIELDS = 1000
A = TypeVar("A", bound=Arguments)


class JobSpider(Spider, Generic[A]):
    arguments_class: type[A]
    row_class: ClassVar[type[Row]]
    default_settings: ClassVar[dict[str, Any]] = {}

    arguments: A
    run: Run
    parser: Parser

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        columns = {"FEED_EXPORT_FIELDS": cls.row_class.columns()}
        wiring.wire(settings, {**columns, **cls.default_settings})
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        # Scrapy would make attributes of the arguments, and one of them is called `start`.
        spider = super().from_crawler(crawler, *args)
        spider.arguments = cls.arguments_class.parse(
            {**wiring.arguments_from(crawler.settings), **kwargs}
        )
        wiring.check(crawler.settings)
        spider.run = Run(crawler, cls.name, spider.arguments)
        spider.parser = Parser(spider.arguments.max_seconds)
        spider.prepare()
        return spider

    def __init__(self) -> None:
        super().__init__()
        self._work: asyncio.Task[None] | None = None
        self._pipelines: list[Callable[..., Any]] = []
        self._announces_rows = False

    def prepare(self) -> None:
        """Check and open what the job needs, before any request. Raises RunError."""

    async def work(self) -> None:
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

    async def start(self) -> AsyncIterator[Any]:
        self._pipelines = item_pipelines(self.crawler)
        self._announces_rows = has_listeners(self.crawler, signals.item_scraped)
        self._work = asyncio.create_task(self._work_and_account())
        await asyncio.shield(self._work)
        return
        yield

    async def emit(self, row: Row) -> None:
        """Take a row through the item pipelines, in order and without a task of its own."""
        try:
            for process in self._pipelines:
                result = process(row)
                row = await result if result is not row and isawaitable(result) else result
        except DropItem:
            return
        if self._announces_rows:
            await self.crawler.signals.send_catch_log_async(
                signals.item_scraped, item=row, response=None, spider=self
            )

    async def emit_all(self, rows: Iterable[Row], *, to_the_end: bool = False) -> None:
        """For rows without number. The loop keeps running meanwhile, and Ctrl-C cuts them off."""
        for count, row in enumerate(rows, 1):
            await self.emit(row)
            if not count % _ROWS_BETWEEN_YIELDS:
                await asyncio.sleep(0)
                if self.run.stopped and not to_the_end:
                    return

    def report_limit(self) -> None:
        if left := self.run.tally.endings[Reason.LIMIT]:
            self.run.say(
                f"reached the limit max_pages={self.arguments.max_pages}; URLs left: {left}"
            )
            self.run.earn(Exit.LIMIT)

    async def wind_down(self) -> None:
        """When Scrapy closes the spider early, as CLOSESPIDER_TIMEOUT does, let the job finish."""
        if self._work is not None and not self._work.done():
            self.run.say("closed by Scrapy before the crawl was complete")
            self.run.stop(Exit.LIMIT)
            await self._work

    async def _work_and_account(self) -> None:
        run = self.run
        if not run.stopped:
            with run.guard(), closing(self.parser):
                await self.work()
        if run.stopped:
            run.tally.endings[Reason.INTERRUPTED] += run.tally.accepted - run.tally.ended
