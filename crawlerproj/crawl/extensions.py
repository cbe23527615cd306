"""Two of Scrapy's extensions, adjusted for a job."""

from typing import Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.closespider import CloseSpider
from scrapy.extensions.corestats import CoreStats
from scrapy.http import Response

from crawlerproj.net.meta import measured_in


class JobStats(CoreStats):
    """The job counts its rows itself, because a listener would cost a task for each."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, signals.item_scraped)
        return stats


class CloseJob(CloseSpider):
    def page_count(self, response: Response, request: Request, spider: Spider) -> None:
        """Pages from an archive do not count, or a resume would never get further."""
        if not measured_in(request.meta).is_stored:
            super().page_count(response, request, spider)
