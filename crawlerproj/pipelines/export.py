from typing import Any, Self, cast

from scrapy.crawler import Crawler

from crawlerproj.crawl.job import JobSpider
from crawlerproj.feeds.extension import Feeds
from crawlerproj.items import Row


class Export:
    """Hands each row to the feeds and to the text on stdout, which a feed to stdout replaces."""

    def __init__(self, spider: JobSpider[Any], feeds: Feeds | None) -> None:
        self._spider = spider
        self._run = spider.run
        self._feeds = feeds
        self._printer = None if feeds and feeds.use_stdout else spider.printer()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(cast(JobSpider[Any], crawler.spider), crawler.get_extension(Feeds))

    def process_item(self, item: Row) -> Row:
        if self._feeds is not None:
            self._feeds.item_scraped(item, self._spider)
        if self._printer is not None:
            self._printer.add(item)
        if self._run.journal is not None:
            self._run.journal.rows.append(item)
        self._run.tally.rows += 1
        return item

    async def close_spider(self) -> None:
        with self._run.guard():
            await self._spider.wind_down()
            if self._printer is not None and self._run.error is None:
                self._printer.finish()
