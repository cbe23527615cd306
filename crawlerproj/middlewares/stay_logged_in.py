from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.messages import origin_of
from crawlerproj.net.meta import purpose_of
from crawlerproj.net.network import network_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.logins import logs_out


class StayLoggedIn(Middleware):
    """Skips a link that would end the session which the user's credentials belong to."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._starts = network_of(crawler).starts
        if not self._starts.have_credentials:
            raise NotConfigured

    def process_request(self, request: Request) -> None:
        if (origin := origin_of(request)) is None or purpose_of(request).listed_origin:
            return
        if self._starts.headers_for(request, origin) and logs_out(request.url):
            raise self.dropped(FetchError(Reason.LOGOUT, "it would end the session"))
