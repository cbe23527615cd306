"""Keeps links on the public web from leading into the user's own network."""

import asyncio
from functools import lru_cache, partial
from ipaddress import ip_network
from itertools import islice

from scrapy.crawler import Crawler

from crawlerproj.arguments.settings import guards_in, path_in
from crawlerproj.net.network import network_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.addresses import Reach, may_contact, reach_of
from crawlerproj.rules.urls import split_url
from crawlerproj.run.status import per_crawler


class AddressPolicy:
    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self.is_guarded = not (guards_in(settings).allow_private or path_in(settings, "replay"))
        public = [ip_network(each) for each in settings.getlist("PUBLIC_NETWORKS")]
        self._reach = lru_cache(maxsize=4096)(partial(reach_of, public_networks=public))
        self._network = network_of(crawler)
        self._credentials = self._network.credentials
        self._starts_checked = 0
        self._has_private_start = False

    async def allowed(self, addresses: tuple[str, ...]) -> tuple[str, ...]:
        """Which of these addresses may be contacted, for a host that the user did not name."""
        if all(self._reach(address) is Reach.PUBLIC for address in addresses):
            return addresses
        private = await self._start_is_private()
        return tuple(a for a in addresses if may_contact(self._reach(a), start_is_private=private))

    async def check_step(self, source: str, target: str) -> None:
        """Raises FetchError for a link or redirect from a public host to a private one.

        A private start allows private addresses, but not from the public pages that it links to.
        """
        there = split_url(target).origin.host
        if there in self._credentials.hosts or not self.is_guarded:
            return
        here = split_url(source).origin.host
        is_on_disk = self._network.host_on_disk in (here, there)
        if here == there or is_on_disk or not await self._start_is_private():
            return
        if not await self._is_private(here):
            for address in await self._addresses(there):
                if self._reach(address) is not Reach.PUBLIC:
                    raise FetchError(Reason.PRIVATE_ADDRESS, address)

    async def _start_is_private(self) -> bool:
        hosts, known = self._credentials.hosts, len(self._credentials.hosts)
        if not self._has_private_start and known > self._starts_checked:
            checks = map(self._is_private, islice(hosts, self._starts_checked, None))
            is_private = any(await asyncio.gather(*checks))
            self._has_private_start |= is_private
            self._starts_checked = known
        return self._has_private_start or self._network.host_on_disk is not None

    async def _is_private(self, host: str) -> bool:
        # All must be private, or a public site could add a private address to gain access.
        addresses = await self._addresses(host)
        return bool(addresses) and all(self._reach(each) is not Reach.PUBLIC for each in addresses)

    async def _addresses(self, host: str) -> tuple[str, ...]:
        found = await self._network.resolver.try_lookup(host)
        return found.addresses if found else ()


address_policy_of = per_crawler(AddressPolicy)
