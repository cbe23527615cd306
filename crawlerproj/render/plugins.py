"""Adapts scrapy-splash and scrapy-playwright. All uses of their internals are here."""

from typing import Any

import scrapy.utils.url
import w3lib.url
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj.errors import require_extra


class SplashRequests:
    """Has scrapy-splash turn a page's URL and a script's arguments into a request to Splash."""

    def __init__(self, crawler: Crawler) -> None:
        # scrapy-splash imports this from where Scrapy no longer has it.
        vars(scrapy.utils.url).setdefault("canonicalize_url", w3lib.url.canonicalize_url)
        import scrapy_splash

        self._plugin = scrapy_splash
        self._crawler = crawler
        # We call it directly, since robots.txt, the guards and the archive must not see Splash.
        self._middleware = scrapy_splash.SplashMiddleware.from_crawler(crawler)
        self.server: str = self._middleware.splash_base_url

    def execute(self, arguments: dict[str, Any]) -> Request:
        request = self._plugin.SplashRequest(
            endpoint="execute",
            args=arguments,
            # The other policies call Downloader._get_slot_key, which is gone.
            slot_policy=self._plugin.SlotPolicy.SCRAPY_DEFAULT,
        )
        posted: Request = self._middleware.process_request(request, self._crawler.spider)
        return posted


def browser_provider(settings: BaseSettings) -> Any:
    """scrapy-playwright's object that starts and stops the browser. Its `config` can be changed.

    The plugin's download handler is no use here, since it lets the browser download the page.
    """
    require_extra("render=browser", "browser", "scrapy_playwright", "playwright")
    from scrapy_playwright.handler import DEFAULT_BROWSER_PROVIDER, Config

    config = Config.from_settings(settings)
    # Only a Chromium that we launch can be kept off the network.
    config.browser_type_name, config.cdp_url, config.connect_url = "chromium", None, None
    return load_object(settings["PLAYWRIGHT_BROWSER_PROVIDER"] or DEFAULT_BROWSER_PROVIDER)(config)
