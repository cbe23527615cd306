"""The one place that holds what a crawl has to remember, which grows with the crawl."""

from collections import deque
from collections.abc import Hashable, MutableMapping
from typing import Any

from scrapy.crawler import Crawler

from crawlerproj.run.per_crawler import per_crawler
from crawlerproj.run.spool import Spool


class Store:
    """Hands out containers for plain data. Only this class knows where they keep it."""

    def __init__(self, crawler: Crawler) -> None:
        self.spool = Spool()

    def keys(self) -> set[Any]:
        return set()

    def table(self) -> MutableMapping[Any, Any]:
        table: dict[Hashable, Any] = {}
        return table

    def queue(self) -> deque[Any]:
        return deque()


store_of = per_crawler(Store)
