from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.robots_files import RobotsFile
from crawlerproj.net.transfer import transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import without_dot_segments
from crawlerproj.run import Run

MAX_CRAWL_DELAY = 120


class ObeyRobots(Middleware):
    """RFC 9309, and Crawl-delay."""

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.arguments.robots == "obey"

    async def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        if transfer.is_robots:
            return
        file = await self.run.robots_files.read(transfer)
        refusal = _refusal(file, without_dot_segments(request.url))
        transfer.robots, transfer.robots_refused = file.transfer, refusal is not None
        if refusal is not None:
            raise refusal
        assert file.rules is not None
        self.run.turns.space_out(transfer.origin.host, file.rules.crawl_delay)


def _refusal(file: RobotsFile, url: str) -> FetchError | None:
    if file.refusal is not None:
        return file.refusal.copy()
    assert file.rules is not None
    if not file.rules.allows(url):
        return FetchError(Reason.ROBOTS, "forbidden by robots.txt")
    if file.rules.crawl_delay > MAX_CRAWL_DELAY:
        return FetchError(Reason.ROBOTS, f"Crawl-delay is over {MAX_CRAWL_DELAY} s")
    return None
