from scrapy import Request

from crawlerproj.middlewares.robots_files import RobotsFile
from crawlerproj.middlewares.robots_gate import RobotsGate
from crawlerproj.net.network import network_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import Origin, without_dot_segments

MAX_CRAWL_DELAY = 120


class ObeyRobots(RobotsGate):
    """Follows RFC 9309, and Crawl-delay."""

    mode = "obey"

    async def judge(self, request: Request, origin: Origin) -> tuple[RobotsFile, FetchError | None]:
        file = await self.files.read(request, origin)
        if file.rules is None:
            return file, file.refusal
        if not file.rules.allows(without_dot_segments(request.url)):
            return file, FetchError(Reason.ROBOTS, "forbidden by robots.txt")
        if (delay := file.rules.crawl_delay) > MAX_CRAWL_DELAY:
            return file, FetchError(Reason.ROBOTS, f"Crawl-delay is over {MAX_CRAWL_DELAY} s")
        if delay:
            turns = network_of(self.crawler).turns
            turns.space_out(turns.key_of(request, origin.host), delay)
        return file, None
