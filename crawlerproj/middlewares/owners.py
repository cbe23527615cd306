"""Who owns a host or an address under `unique`."""

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.net.meta import purpose_of
from crawlerproj.run.store import store_of


class Owners:
    def __init__(self, crawler: Crawler) -> None:
        self._owners = store_of(crawler).table()

    def grant(self, key: str, request: Request) -> bool:
        """The first URL to ask gets it, and keeps it through its redirects and retries."""
        owner = purpose_of(request).owner or request.meta.get("redirect_urls", [request.url])[0]
        return bool(self._owners.setdefault(key, owner) == owner)
