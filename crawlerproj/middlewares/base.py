from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.run import Run, run_of


class Middleware:
    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        if not cls.applies(run):
            raise NotConfigured
        return cls(run)

    @classmethod
    def applies(cls, run: Run) -> bool:
        return True
