"""The base classes of our downloader middlewares, pipelines and add-on."""

from functools import cached_property
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.arguments.settings import guards_in
from crawlerproj.net.faults import as_fetch_error, for_scrapy
from crawlerproj.net.messages import options_of
from crawlerproj.net.network import Network, network_of
from crawlerproj.outcomes import FetchError
from crawlerproj.store.table import Table


class Component:
    """What Scrapy builds for a crawler. It raises NotConfigured if a setting switches it off."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class Middleware(Component):
    @cached_property
    def network(self) -> Network:
        return network_of(self.crawler)

    def dropped(self, error: FetchError) -> FetchError:
        """Count a request that this middleware ends, and return the exception to raise."""
        self.crawler.stats.inc_value(f"crawlerproj/dropped/{error.reason}")
        return for_scrapy(error)


class Cap(Middleware):
    """Puts a limit into each request that has none of its own, and counts those that exceed it."""

    argument: str
    meta_key: str
    reason: str

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._limit = getattr(guards_in(crawler.settings), self.argument)

    def process_request(self, request: Request) -> None:
        request.meta.setdefault(self.meta_key, self._limit)

    def process_exception(self, request: Request, exception: Exception) -> None:
        error = as_fetch_error(exception)
        if error and error.reason == self.reason and not options_of(request).is_robots:
            self.dropped(error)


class Unique(Middleware):
    """The first URL to ask for a host or address owns it, also for its redirects and retries."""

    kind: str
    reason: str

    def __init__(self, crawler: Crawler) -> None:
        if self.kind not in guards_in(crawler.settings, unique=self.kind).unique:
            raise NotConfigured
        super().__init__(crawler)
        self._owners: Table[object] = Table()

    def claim(self, key: str, request: Request) -> None:
        """Raises FetchError if another URL owns the key."""
        owner = options_of(request).owner or request.meta.get("redirect_urls", [request.url])[0]
        if self._owners.setdefault(key, owner) != owner:
            raise self.dropped(FetchError(self.reason))
