from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlerproj.archive.opening import replaying_of
from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.meta import purpose_of
from crawlerproj.net.network import network_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.run.status import run_of


class Replay(Middleware):
    """Answers every request from an archive, so that none reaches the network."""

    def __init__(self, crawler: Crawler) -> None:
        if (replaying := replaying_of(crawler)) is None:
            raise NotConfigured
        super().__init__(crawler)
        self._catalog = replaying.catalog
        self._turns = network_of(crawler).turns
        self._has_met_mask = False

    async def process_request(self, request: Request) -> Response:
        await self._turns.hold(request)
        if stored := self._catalog.find(request):
            if stored.is_masked and not self._has_met_mask:
                self._has_met_mask = True
                message = "where pages repeated a credential, the archive has it redacted"
                run_of(self.crawler).say(message)
            return stored.deliver(request)
        if purpose_of(request).is_robots:
            return Response(request.url, status=404)
        raise self.dropped(FetchError(Reason.NOT_ARCHIVED))
