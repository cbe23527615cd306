import asyncio

from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.middlewares.resolve import resolve
from crawlerproj.net.transfer import transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.addresses import lowest
from crawlerproj.run import Run


class UniqueIp(Middleware):
    """The first URL to ask for an address owns it, and is sent to that address alone.

    Lookups run side by side, but verdicts are given in the order of asking.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._owners: dict[str, object] = {}
        self._last_verdict: asyncio.Event | None = None

    @classmethod
    def applies(cls, run: Run) -> bool:
        return "ip" in run.arguments.unique

    async def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        if transfer.is_robots:
            return
        earlier, mine = self._last_verdict, asyncio.Event()
        self._last_verdict = mine
        try:
            try:
                await resolve(self.run, transfer)
            except FetchError:
                await _wait(earlier)
                raise
            await _wait(earlier)
            address = lowest(transfer.addresses)
            transfer.addresses = (address,)
            if self._owners.setdefault(address, transfer.owner) != transfer.owner:
                raise FetchError(Reason.DUPLICATE_IP)
        finally:
            mine.set()


async def _wait(verdict: asyncio.Event | None) -> None:
    if verdict is not None:
        await verdict.wait()
