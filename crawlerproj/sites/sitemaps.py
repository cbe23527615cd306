"""The sitemaps of a live site, which list pages that no link may reach."""

from typing import Any

from scrapy.crawler import Crawler

from crawlerproj.crawl.records import Visit
from crawlerproj.inputs.sitemap import sitemaps_of
from crawlerproj.middlewares.robots import robots_files_of
from crawlerproj.net.messages import DEFAULT_OPTIONS, new_request
from crawlerproj.outcomes import Reason
from crawlerproj.rules.urls import split_url
from crawlerproj.run.status import run_of
from crawlerproj.sites.live import DocumentsListed


class Sitemaps:
    def __init__(self, crawler: Crawler, *, is_expected: bool = True) -> None:
        self._is_expected = is_expected
        self._robots, self._run = robots_files_of(crawler), run_of(crawler)
        self.urls: list[str] = []
        self._guessed: list[str] = []

    async def find(self, page: str) -> None:
        """This also runs before the crawl, so that a sitemap is read if a page links to it."""
        file = await self._robots.read(new_request(page, DEFAULT_OPTIONS), split_url(page).origin)
        named, self._guessed = sitemaps_of(page, file.rules.sitemaps if file.rules else ())
        self.urls = named + self._guessed
        self._run.bus.publish(DocumentsListed(self.urls))

    def checked(self, visit: Visit[Any]) -> Visit[Any] | None:
        """None if it was only a guess, and is wrong. One that the site names must be readable."""
        if (content := visit.content) and content.format == "sitemap":
            return visit
        is_absent = visit.reason in (None, Reason.SOFT_404) or visit.status in (403, 404, 410)
        if is_absent and visit.is_start and visit.url in self._guessed:
            self.urls = [url for url in self.urls if url != visit.url]
            if not self.urls and self._is_expected:
                guesses = " or ".join(self._guessed)
                self._run.say(f"all_pages found no sitemap, in robots.txt or at {guesses}")
            return None
        if visit.reason is None and visit.reading and (visit.page_kind or not content):
            return visit._replace(reason=Reason.BAD_REPLY, detail="it is no sitemap")
        return visit
