"""Finds how to reach a host: through which proxy, and at which addresses."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from itertools import count
from time import monotonic
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from scrapy import Request
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj.arguments.settings import guards_in
from crawlerproj.net.health import RetryPolicy
from crawlerproj.net.messages import PIN, Pin, milliseconds
from crawlerproj.net.tasks import DaemonThreads, Deadline, SingleFlight
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.addresses import is_address
from crawlerproj.rules.urls import Origin, has_scheme

_MAX_LOOKUPS = 512
_NO_SUCH_NAME = (socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME))
_SOCKS = ("socks4", "socks4a", "socks5", "socks5h")
_PORTS = {"http": 80, "https": 443, **dict.fromkeys(_SOCKS, 1080)}


class Proxy(NamedTuple):
    scheme: str
    host: str
    port: int
    user: str | None
    password: str

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def needs_address(self) -> bool:
        """Whether we, and not the proxy, look up the site's name."""
        return self.scheme in ("socks4", "socks5")


class Lookup(NamedTuple):
    addresses: tuple[str, ...]
    ms: int


class Route(NamedTuple):
    origin: Origin
    addresses: tuple[str, ...]
    """Empty if the proxy looks the name up."""
    proxy: Proxy | None
    proxy_addresses: tuple[str, ...] = ()


class Proxies:
    """A proxy that cannot be used fails the request, and is never bypassed."""

    def __init__(self, *, reads_environment: bool) -> None:
        self._variables = getproxies_environment() if reads_environment else {}
        self.are_set = bool(self._variables.keys() & {"http", "https", "all"})

    def for_request(self, request: Request, origin: Origin) -> Proxy | None:
        """Raises FetchError. `meta["proxy"]` wins over the environment, as in Scrapy."""
        if "proxy" in request.meta:
            return _parse_proxy(request.meta["proxy"]) if request.meta["proxy"] else None
        url = self._variables.get(origin.scheme) or self._variables.get("all")
        return _parse_proxy(url) if url and not self._is_exempt(origin) else None

    def _is_exempt(self, origin: Origin) -> bool:
        for entry in self._variables.get("no", "").split(","):
            with suppress(ValueError):
                if ip_address(origin.host) in ip_network(entry.strip(), strict=False):
                    return True
        return bool(proxy_bypass_environment(f"{origin.host}:{origin.port}", self._variables))


def system_lookup(host: str) -> list[str]:
    """The default of the DNS_LOOKUP setting. It blocks, and raises socket.gaierror."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


class Resolver:
    """Looks each name up once, many at a time, each with a timeout."""

    def __init__(
        self, settings: BaseSettings, concurrency: int, policy: RetryPolicy, proxies: Proxies
    ) -> None:
        self._blocking_lookup = load_object(settings["DNS_LOOKUP"] or system_lookup)
        self._timeout = min(settings.getfloat("DNS_TIMEOUT"), guards_in(settings).max_seconds)
        self._policy, self._proxies = policy, proxies
        self._running = asyncio.Semaphore(min(concurrency, _MAX_LOOKUPS))
        self._threads = DaemonThreads()
        self._known: SingleFlight[Lookup] = SingleFlight()
        self._source: Callable[[str, bool], Awaitable[Lookup]] = self._ask_with_retries

    async def route(self, request: Request, origin: Origin) -> Route:
        """Raises FetchError."""
        may_have_proxy = self._proxies.are_set or "proxy" in request.meta
        proxy = self._proxies.for_request(request, origin) if may_have_proxy else None
        if proxy is not None and not proxy.needs_address:
            return Route(origin, (), proxy)
        return Route(origin, (await self.pin(request, origin)).addresses, proxy)

    async def pin(self, request: Request, origin: Origin) -> Pin:
        """The addresses at which the guards let the request go out. Raises FetchError."""
        pin: Pin | None = request.meta.get(PIN)
        if pin is None or pin.host != origin.host:
            found = _literal(origin.host) or self._known.results.get(origin.host)
            if not isinstance(found, Lookup):
                # Behind a proxy, this machine may well have no resolver, so one try is enough.
                proxy = self._proxies.for_request(request, origin)
                found = await self.lookup(origin.host, tries_again=not proxy or proxy.needs_address)
            pin = request.meta[PIN] = Pin(origin.host, *found)
        return pin

    async def lookup(self, host: str, *, tries_again: bool = True) -> Lookup:
        """An answer holds for the whole run, so the address checked is the address contacted."""
        return _literal(host) or await self._known.get(
            host, lambda: self._source(host, tries_again)
        )

    async def try_lookup(self, host: str) -> Lookup | None:
        with suppress(FetchError):
            return await self.lookup(host, tries_again=not self._proxies.are_set)
        return None

    def defer_to(self, answer: Callable[[str, bool], Awaitable[Lookup]]) -> None:
        """Ask this, with the host and `tries_again`, in place of the system."""
        self._source = answer

    def remember(self, host: str, lookup: Lookup) -> None:
        self._known.results[host] = lookup

    def has_failed(self, host: str) -> bool:
        return isinstance(self._known.results.get(host), FetchError)

    async def _ask_with_retries(self, host: str, tries_again: bool) -> Lookup:
        policy, deadline = self._policy, 0.0
        for retries in count():
            async with self._running:
                asked = monotonic()
                try:
                    with Deadline(self._timeout, f"no address for {host}"):
                        return await self._threads.run(lambda: self._timed_lookup(host))
                except FetchError as caught:
                    error = caught
            deadline = deadline or policy.deadline(asked, monotonic(), has_worked=False)
            is_last = retries >= policy.retries and (policy.counts_every_try or not policy.retries)
            may_retry = tries_again and (error.reason == Reason.TIMEOUT or not error.is_conclusive)
            if is_last or not may_retry or monotonic() + policy.pause(retries) > deadline:
                break
            await asyncio.sleep(policy.pause(retries))
        raise error

    def _timed_lookup(self, host: str) -> Lookup:
        started = monotonic()
        try:
            addresses = dict.fromkeys(self._blocking_lookup(host))
        except (OSError, UnicodeError) as error:
            if isinstance(error, OSError) and error.errno not in (None, *_NO_SUCH_NAME):
                detail = f"the resolver gave no answer for {host}"
                raise FetchError(Reason.DNS, detail, is_conclusive=False) from None
            addresses = {}
        if not addresses:
            raise FetchError(Reason.DNS, f"no address for {host}")
        # IPv4 comes first, because an IPv6 route is often broken without any sign.
        ordered = sorted(addresses, key=lambda address: ":" in address)
        return Lookup(tuple(ordered), milliseconds(monotonic() - started))


@lru_cache(maxsize=256)
def _parse_proxy(url: str) -> Proxy:
    with suppress(ValueError, KeyError):
        parts = urlsplit(url if has_scheme(url) else f"http://{url}")
        usual_port = _PORTS[parts.scheme]
        if parts.hostname:
            host = parts.hostname.encode("idna").decode()
            user, password = parts.username and unquote(parts.username), parts.password or ""
            return Proxy(parts.scheme, host, parts.port or usual_port, user, unquote(password))
    raise FetchError(Reason.PROXY, "the proxy is not a valid http, https or socks URL")


@lru_cache(maxsize=256)
def _literal(host: str) -> Lookup | None:
    return Lookup((host,), 0) if is_address(host) else None
