from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.internals import add_missing_headers


class DefaultHeaders(Middleware):
    """Does the work of Scrapy's two middlewares for these settings, and converts them only once."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        given = {
            "User-Agent": settings["USER_AGENT"],
            **settings.getdict("DEFAULT_REQUEST_HEADERS"),
        }
        self._headers = Headers()
        for name, value in given.items():
            if value is not None:
                self._headers[name] = value

    def process_request(self, request: Request) -> None:
        add_missing_headers(request, self._headers)
