from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import transfer_of


class TimeCap(Middleware):
    """Gives each attempt its time. The handler starts the clock once the request has its turn."""

    def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        transfer.max_seconds = transfer.max_seconds or self.run.arguments.max_seconds
