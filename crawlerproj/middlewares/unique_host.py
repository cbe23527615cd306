from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.run import Run


class UniqueHost(Middleware):
    """The first URL to ask for a host name owns it."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._owners: dict[str, object] = {}

    @classmethod
    def applies(cls, run: Run) -> bool:
        return "host" in run.arguments.unique

    def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        if transfer.is_robots:
            return
        if self._owners.setdefault(transfer.origin.host, transfer.owner) != transfer.owner:
            raise FetchError(Reason.DUPLICATE_HOST)
