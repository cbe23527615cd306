import asyncio
from collections.abc import Awaitable
from functools import lru_cache, partial
from ipaddress import ip_network

from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.once import Once
from crawlerproj.net.transfer import Transfer, transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.addresses import Reach, may_contact, reach_of
from crawlerproj.run import Run


class PrivateAddressGuard(Middleware):
    """Keeps links and redirects from leading off the public web into the user's own network."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        public = [ip_network(each) for each in run.settings.getlist("PUBLIC_NETWORKS")]
        self._reach = lru_cache(maxsize=4096)(partial(reach_of, public_networks=public))
        self._named = {origin.host for origin in run.start_origins}
        self._start_check: Once[bool] = Once()

    @classmethod
    def applies(cls, run: Run) -> bool:
        return not (run.arguments.allow_private or run.arguments.replay_path)

    def process_request(self, request: Request) -> Awaitable[None] | None:
        transfer = transfer_of(request)
        host, listed = transfer.origin.host, transfer.listed_origin
        if host in self._named or (listed is not None and listed.host == host):
            return None
        if all(self._reach(address) is Reach.PUBLIC for address in transfer.addresses):
            return None
        return self._keep_allowed_addresses(transfer)

    async def _keep_allowed_addresses(self, transfer: Transfer) -> None:
        private = await self._start_check.get(None, self._start_is_private)
        allowed = tuple(
            address
            for address in transfer.addresses
            if may_contact(self._reach(address), start_is_private=private)
        )
        if not allowed:
            raise FetchError(Reason.PRIVATE_ADDRESS, transfer.addresses[0])
        transfer.addresses = allowed

    async def _start_is_private(self) -> bool:
        if self.run.arguments.starts_on_disk:
            return True
        return any(await asyncio.gather(*map(self._is_private, self._named)))

    async def _is_private(self, host: str) -> bool:
        try:
            addresses = (await self.run.resolver.lookup(host)).addresses
        except FetchError:
            return False
        # One private address among public ones would let a public site open the door itself.
        return all(self._reach(address) is not Reach.PUBLIC for address in addresses)
