from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import transfer_of


class SizeCap(Middleware):
    """Gives each request its cap, which the handler enforces while the body streams in."""

    def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        transfer.max_bytes = transfer.max_bytes or self.run.arguments.max_bytes
