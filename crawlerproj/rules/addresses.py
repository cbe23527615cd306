"""Which network addresses a link may lead to."""

from collections.abc import Sequence
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Network = IPv4Network | IPv6Network
# IPv6 ranges whose last 32 bits are the IPv4 address that is really reached.
_IPV4_CARRIERS = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))


class Reach(Enum):
    PUBLIC = "public"
    PRIVATE = "private"
    """Loopback, private and every other range that the internet does not route."""
    LINK_LOCAL = "link-local"


def reach_of(address: str, public_networks: Sequence[Network] = ()) -> Reach:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if any(ip in carrier for carrier in _IPV4_CARRIERS):
            ip = IPv4Address(int(ip) & 0xFFFFFFFF)
        else:
            ip = ip.sixtofour or ip
    if any(ip in network for network in public_networks):
        return Reach.PUBLIC
    if ip.is_link_local:
        return Reach.LINK_LOCAL
    site_local = isinstance(ip, IPv6Address) and ip.is_site_local
    routed = ip.is_global and not (ip.is_multicast or ip.is_reserved or site_local)
    return Reach.PUBLIC if routed else Reach.PRIVATE


def may_contact(reach: Reach, *, start_is_private: bool) -> bool:
    return reach is Reach.PUBLIC or (reach is Reach.PRIVATE and start_is_private)


def is_address(host: str) -> bool:
    """For a host in normal form, where no name ends in a label of digits."""
    return ":" in host or host.rpartition(".")[2].isdigit()


def lowest(addresses: Sequence[str]) -> str:
    """The same one whatever order DNS gave them in; IPv4 first."""
    if len(addresses) == 1:
        return addresses[0]
    return min(addresses, key=lambda each: (":" in each, int(ip_address(each))))
