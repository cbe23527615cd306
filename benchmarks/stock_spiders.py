"""The Scrapy peers, with Scrapy's default settings: `walk URL` and `rurls URL DEPTH`."""

import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from crawlerproj.rules.rurl import scan


class Walk(CrawlSpider):
    """Prints the URL of each HTML page, and checks nothing."""

    name = "walk"
    allowed_domains = ("127.0.0.1",)
    rules = (Rule(LinkExtractor(deny=r"^file:"), callback="note", follow=True),)

    def note(self, response: Response) -> None:
        if b"html" in (response.headers.get("Content-Type") or b""):
            print(response.url.partition("#")[0])


class Rurls(Spider):
    name = "rurls"
    root: str
    depth: int

    async def start(self) -> AsyncIterator[Any]:
        self.seen = {self.root}
        print(self.root)
        yield Request(self.root, self.scan_body, cb_kwargs={"level": 1})

    def scan_body(self, response: Response, level: int) -> Iterator[Request]:
        for url in scan(response.body):
            if url not in self.seen:
                self.seen.add(url)
                print(url)
                if level < self.depth:
                    yield Request(
                        url, self.scan_body, cb_kwargs={"level": level + 1}, priority=-level
                    )


if __name__ == "__main__":
    quiet = {"LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
    process = AsyncCrawlerProcess(quiet)
    if sys.argv[1] == "walk":
        process.crawl(Walk, start_urls=[sys.argv[2]])
    else:
        process.crawl(Rurls, root=sys.argv[2], depth=int(sys.argv[3]))
    process.start()
