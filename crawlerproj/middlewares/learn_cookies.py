from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.internals import values_of
from crawlerproj.net.meta import purpose_of
from crawlerproj.run.secrets import session_tokens
from crawlerproj.run.status import run_of


class LearnCookies(Middleware):
    """Has a session's token masked that the site sets in mid-run and repeats in its reply."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._secrets = run_of(crawler).secrets

    def process_response(self, request: Request, response: Response) -> Response:
        pairs = [each.partition(b";")[0] for each in values_of(response, b"Set-Cookie") or ()]
        if purpose_of(request).has_cookies or purpose_of(request).variant:
            pairs += (request.headers.get(b"Cookie") or b"").split(b";")
        if pairs:
            reply = b" ".join([*(values_of(response, b"Location") or ()), response.body])
            for token in session_tokens(pairs):
                if self._secrets.is_new_in(token, reply):
                    self._secrets.learn(token)
        return response
