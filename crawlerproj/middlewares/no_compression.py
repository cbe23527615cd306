from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import transfer_of
from crawlerproj.run import Run


class NoCompression(Middleware):
    """Asks for plain bodies, and skips a page that comes compressed all the same."""

    @classmethod
    def applies(cls, run: Run) -> bool:
        return not run.arguments.accepts_compression

    def process_request(self, request: Request) -> None:
        request.headers[b"Accept-Encoding"] = b"identity"
        transfer = transfer_of(request)
        transfer.accepts_compression = transfer.is_robots
