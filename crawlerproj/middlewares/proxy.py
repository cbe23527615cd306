from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from scrapy import Request
from w3lib.http import basic_auth_header

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import Origin, credentials, has_scheme, without_credentials
from crawlerproj.run import Run


class EnvironmentProxy(Middleware):
    """The usual proxy variables. Scrapy's own goes direct when it cannot parse one."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._variables = getproxies_environment()

    @classmethod
    def applies(cls, run: Run) -> bool:
        return bool(getproxies_environment().keys() & {"http", "https", "all"})

    def process_request(self, request: Request) -> None:
        origin = transfer_of(request).origin
        proxy = self._variables.get(origin.scheme) or self._variables.get("all")
        if not proxy or self._is_exempt(origin):
            return
        proxy = proxy if has_scheme(proxy) else f"http://{proxy}"
        try:
            login = credentials(proxy)
        except ValueError:
            raise FetchError(Reason.PROXY, "the proxy variable holds no valid URL") from None
        request.meta["proxy"] = without_credentials(proxy)
        if login:
            request.headers[b"Proxy-Authorization"] = basic_auth_header(*login, encoding="utf-8")

    def _is_exempt(self, origin: Origin) -> bool:
        for entry in self._variables.get("no", "").split(","):
            with suppress(ValueError):
                if ip_address(origin.host) in ip_network(entry.strip(), strict=False):
                    return True
        return bool(proxy_bypass_environment(f"{origin.host}:{origin.port}", self._variables))
