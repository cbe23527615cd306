"""Which replica owns a URL's host."""

from ipaddress import ip_address
from zlib import crc32

from crawlerproj.net.network import Network
from crawlerproj.net.resolver import Lookup
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.addresses import is_address


async def place_of(host: str, network: Network) -> tuple[int, Lookup | None]:
    """A number that is equal for all hosts that share a limit, and the host's addresses.

    The names on one address share a limit, so the address decides.
    """
    if network.turns.treats_all_hosts_as_one:
        return 0, None
    if is_address(host):
        return crc32(host.encode()), None
    try:
        lookup = await network.resolver.lookup(host, tries_again=not network.proxies.are_set)
    except FetchError:
        return crc32(host.encode()), None
    return crc32(min(lookup.addresses).encode()), lookup


async def is_loopback(host: str, network: Network) -> bool:
    try:
        lookup = await network.resolver.lookup(host, tries_again=not network.proxies.are_set)
    except FetchError:
        return False
    return any(
        each.is_loopback or each.is_unspecified for each in map(ip_address, lookup.addresses)
    )
