from scrapy import Request
from scrapy.http import Response

from crawlerproj.crawl.spool import Spool, Ticket
from crawlerproj.internals import response_with_headers
from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import headers_of, media_type_of, transfer_of
from crawlerproj.outcomes import is_success
from crawlerproj.rules.robots import MAX_ROBOTS_BYTES
from crawlerproj.run import Run


class ReuseRobotsReplies(Middleware):
    """Answers a link to robots.txt, or to the page that it redirects to, from that download."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._spool = Spool()
        self._kept: dict[str, tuple[int, dict[bytes, list[bytes]], Ticket]] = {}

    def process_request(self, request: Request) -> Response | None:
        transfer = transfer_of(request)
        if request.url not in self._kept or transfer.is_robots or not self._is_plain(request):
            return None
        status, headers, ticket = self._kept.pop(request.url)
        response = response_with_headers(request, status, headers, self._spool.take(ticket))
        is_too_large = len(response.body) > self.run.arguments.max_bytes
        if is_too_large or (b"Content-Encoding" in headers and not transfer.accepts_compression):
            return None  # A page has other limits than robots.txt, and the handler applies them.
        transfer.status, transfer.media_type = status, media_type_of(response)
        transfer.is_stored = True
        return response

    def process_response(self, request: Request, response: Response) -> Response:
        if transfer_of(request).is_robots and self._is_plain(request):
            is_whole = len(response.body) < MAX_ROBOTS_BYTES
            if is_success(response.status) and is_whole:
                ticket = self._spool.put(response.body)
                self._kept[request.url] = response.status, headers_of(response), ticket
        return response

    def _is_plain(self, request: Request) -> bool:
        """Not so the line of a list, whose own times are to be measured."""
        transfer = transfer_of(request)
        return request.method == "GET" and not (transfer.has_cookies or transfer.listed_origin)
