"""Which worker owns a URL's host."""

from ipaddress import ip_address
from zlib import crc32

from crawlerproj.net.network import Network
from crawlerproj.net.resolver import Lookup
from crawlerproj.rules.addresses import is_address


async def shard_key(host: str, network: Network) -> tuple[int, Lookup | None]:
    """A number that is equal for all hosts that share a limit, and the host's addresses.

    Host names with the same address share a limit, so the number comes from the address.
    """
    if network.limiter.treats_all_hosts_as_one:
        return 0, None
    lookup = None if is_address(host) else await network.resolver.try_lookup(host)
    return crc32((min(lookup.addresses) if lookup else host).encode()), lookup


async def is_loopback(host: str, network: Network) -> bool:
    lookup = await network.resolver.try_lookup(host)
    addresses = map(ip_address, lookup.addresses if lookup else ())
    return any(each.is_loopback or each.is_unspecified for each in addresses)
