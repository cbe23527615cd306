from typing import Self
from urllib.request import getproxies

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.exceptions import NotConfigured


class EnvironmentProxy(HttpProxyMiddleware):
    """Scrapy's reading of http_proxy, https_proxy and no_proxy, with all_proxy behind them."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not getproxies().keys() & {"http", "https", "all"}:
            raise NotConfigured
        middleware = super().from_crawler(crawler)
        if "all" in middleware.proxies:
            for scheme in ("http", "https"):
                middleware.proxies.setdefault(scheme, middleware.proxies["all"])
        return middleware
