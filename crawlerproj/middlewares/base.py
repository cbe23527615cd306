from typing import Self

from scrapy.crawler import Crawler

from crawlerproj.net.faults import for_scrapy
from crawlerproj.outcomes import FetchError


class Middleware:
    """A subclass raises NotConfigured where its setting switches it off."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def dropped(self, error: FetchError) -> FetchError:
        """Count a request that this middleware ends, and give the exception to raise."""
        self.crawler.stats.inc_value(f"crawlerproj/dropped/{error.reason}")
        return for_scrapy(error)
