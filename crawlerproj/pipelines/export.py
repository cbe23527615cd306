from dataclasses import fields, replace
from typing import Any, Protocol, runtime_checkable

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from crawlerproj.arguments.settings import guards_in
from crawlerproj.feeds.extension import Feeds
from crawlerproj.items import Row
from crawlerproj.middlewares.base import Component
from crawlerproj.reports.printer import Printer
from crawlerproj.run.secrets import credentials_of
from crawlerproj.run.status import run_of


@runtime_checkable
class _Job(Protocol):
    row_in_pipelines: Row | None

    def printer(self) -> Printer[Any]: ...
    async def wind_down(self) -> None: ...


class Export(Component):
    """Hands each item to the feeds, and prints each row unless a feed goes to stdout."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = run_of(crawler)
        self._feeds = feeds = crawler.get_extension(Feeds)
        self._job = job = crawler.spider if isinstance(crawler.spider, _Job) else None
        self._printer = None if not job or (feeds and feeds.use_stdout) else job.printer()

    def process_item(self, item: Any) -> Any:
        if self._feeds is not None and self.crawler.spider is not None:
            self._feeds.item_scraped(item, self.crawler.spider)
        if self._job and (row := self._job.row_in_pipelines):
            row = item if type(item) is type(row) else _updated(row, item)
            if self._printer is not None:
                self._printer.add(row)
            if self._run.journal is not None:
                size = sum(len(each) for each in row.column_values() if isinstance(each, str))
                self._run.journal.rows.append(row, size)
        self._run.tally.rows += 1
        return item

    async def close_spider(self) -> None:
        with self._run.guard():
            if self._job:
                await self._job.wind_down()
            if self._printer is not None and self._run.error is None:
                self._printer.finish()


def _updated(row: Row, item: Any) -> Row:
    """A pipeline may return another kind of item, but the printers need a row."""
    given = ItemAdapter(item)
    changes = {each.name: given[each.name] for each in fields(row) if each.name in given}
    return replace(row, **changes)


class MaskSecrets(Component):
    """Runs first, so that no pipeline, feed or printer sees a credential that a site repeats."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._secrets, starts = run_of(crawler).secrets, getattr(crawler.spider, "start_urls", ())
        self._secrets.add(credentials_of(guards_in(crawler.settings).headers, starts))

    def process_item(self, item: Any) -> Any:
        # A secret may be learnt in mid-run, so this is checked for every item.
        return item if self._secrets.pattern is None else self._secrets.mask_item(item)
