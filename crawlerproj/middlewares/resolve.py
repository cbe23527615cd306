from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import Transfer, transfer_of
from crawlerproj.outcomes import FetchError
from crawlerproj.run import Run


class Resolve(Middleware):
    """Looks the host up before anything connects, so that later rules can judge the address."""

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.arguments.replay_path is None

    async def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        if transfer.addresses:
            return
        try:
            await resolve(self.run, transfer)
        except FetchError as error:
            transfer.lookup_error = error


async def resolve(run: Run, transfer: Transfer) -> None:
    transfer.addresses, transfer.dns_ms = await run.resolver.lookup(transfer.origin.host)
