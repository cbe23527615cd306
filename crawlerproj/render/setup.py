from typing import NamedTuple

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlerproj.arguments.shared import CrawlArguments
from crawlerproj.run.status import Run


class Setup(NamedTuple):
    """What every part of rendering needs to know of the crawl."""

    crawler: Crawler
    arguments: CrawlArguments
    run: Run

    @property
    def settings(self) -> BaseSettings:
        return self.crawler.settings
