"""The simple way to write a spider that follows links."""

from typing import Generic, TypeVar

from scrapy.http import Response

from crawlerproj.arguments.shared import CrawlArguments
from crawlerproj.crawl.fetcher import LocalFetcher, MediaTypeReader
from crawlerproj.crawl.location import Site
from crawlerproj.crawl.records import Answer, C, Reading, Visit
from crawlerproj.crawl.spider import JobSpider
from crawlerproj.crawl.walk import walking
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import Reason

A = TypeVar("A", bound=CrawlArguments)


class SiteSpider(JobSpider[A], Generic[A, C]):
    """`C` is what the spider keeps of a page, as `Reading.content`."""

    site_class = Site
    reads_html = True
    """Whether to warn of a start that is empty until its scripts run."""

    def wants(self, url: str, media_type: str) -> bool:
        """Whether to download the body of a 2xx reply."""
        return True

    async def parse_page(self, response: Response) -> Reading[C]:
        """Take what the job needs from a wanted body, with `self.parser`. Runs in any order."""
        raise NotImplementedError

    async def visited(self, visit: Visit[C]) -> None:
        """Called once for each accepted URL, in breadth-first order."""
        raise NotImplementedError

    def is_reported(self, visit: Visit[C]) -> bool:
        """Whether the URL's failure is itself a result, so that the run lacks nothing."""
        return False

    def complain(self, visit: Visit[C]) -> None:
        if visit.reason != Reason.ACTION:  # Actions are only counted, in the closing line.
            self.run.say(f"{visit.url}: {visit.cause}")

    def new_fetcher(self) -> LocalFetcher:
        self.site = site = self.site_class(self.arguments, self.run)
        reader = MediaTypeReader(self.wants, self.parse_page)
        return LocalFetcher(self.crawler, site, reader, self.parser, reads_html=self.reads_html)

    async def work(self, fetcher: Fetcher[Hop, Answer]) -> None:
        async with walking(self.crawler, self.site, fetcher) as walk:
            await walk.begin()
            async for visit in walk.visits():
                await self.visited(visit)
                is_page, is_reported = visit.reading is not None, self.is_reported(visit)
                walk.completeness.add(visit, is_page=is_page, is_reported=is_reported)
                walk.follow(visit, counts=visit.cost_a_request)
        if self.run.report_limit(self.arguments.max_pages):
            walk.advise_on_limit()
        self.run.leave_unchecked(Reason.ACTION, self.run.tally.endings[Reason.ACTION])
