"""Which replica owns a URL's host."""

from zlib import crc32

from crawlerproj.net.network import Network
from crawlerproj.net.resolver import Lookup
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.addresses import is_address


async def place_of(host: str, network: Network) -> tuple[int, Lookup | None]:
    """A number that is equal for all hosts that share a limit, and the host's addresses.

    The names on one address share a limit, so the address decides. Behind a proxy it is unknown.
    """
    if network.turns.treats_all_hosts_as_one:
        return 0, None
    if network.proxies.are_set or is_address(host):
        return crc32(host.encode()), None
    try:
        lookup = await network.resolver.lookup(host)
    except FetchError:
        return crc32(host.encode()), None
    return crc32(min(lookup.addresses).encode()), lookup
