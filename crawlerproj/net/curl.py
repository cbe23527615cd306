"""libcurl's handles, set up to do nothing on their own: no lookup, redirect, decoding or proxy."""

import os
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pycurl

from crawlerproj.errors import RunError, describe
from crawlerproj.net.internals import Headers
from crawlerproj.net.proxies import Proxy
from crawlerproj.rules.urls import Origin

Options = dict[int, Any]
_LINE_BREAKS = bytes.maketrans(b"\r\n\0", b"   ")
_FIXED: Options = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_2TLS,
    pycurl.HTTP_CONTENT_DECODING: 0,
    pycurl.NOSIGNAL: 1,
    pycurl.NOPROXY: "",
    # libcurl scans its name cache after each request, so only the pinned addresses stay there.
    pycurl.DNS_CACHE_TIMEOUT: 0,
    pycurl.BUFFERSIZE: 256 * 1024,
    # Our own deadline ends an attempt. libcurl's default would cut a longer one short.
    pycurl.CONNECTTIMEOUT: 10**6,
}


class Listener(Protocol):
    def on_connected(self, address: str, *others: object) -> int: ...
    def on_header(self, line: bytes) -> int | None: ...
    def on_body(self, data: bytes) -> int | None: ...


class Route(NamedTuple):
    """How to reach a server. A handle keeps its options for as long as its route is the same."""

    origin: Origin
    addresses: tuple[str, ...]
    proxy: Proxy | None
    proxy_addresses: tuple[str, ...]


class Handle:
    """One transfer at a time. Connections belong to the multi handle, and outlive it."""

    def __init__(self, options: Options) -> None:
        self.curl = pycurl.Curl()
        self._setopt: Callable[[int, Any], None] = self.curl.setopt
        self._route: Route | None = None
        self._pinned: list[str] = []
        self._method = "GET"
        """Empty after any request but a plain GET or HEAD."""
        self._headers: Headers = {}
        # With a name cache of its own, no transfer can use the addresses of another.
        names = pycurl.CurlShare()
        names.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
        self.set({**_FIXED, **options, pycurl.SHARE: names})

    def set(self, options: Options) -> None:
        for option, value in options.items():
            self._setopt(option, value)

    def listen(self, listener: Listener) -> None:
        self._setopt(pycurl.PREREQFUNCTION, listener.on_connected)
        self._setopt(pycurl.HEADERFUNCTION, listener.on_header)
        self._setopt(pycurl.WRITEFUNCTION, listener.on_body)

    def aim(self, route: Route) -> None:
        if route == self._route:
            return
        before, self._route = self._route, route
        origin, proxy = route.origin, route.proxy
        self._setopt(pycurl.URL, f"{origin.text}/")
        # The wildcard leaves libcurl no spelling of the name that it would look up by itself.
        is_named = route.addresses and route.addresses[0] != origin.host
        pins = {f"*:{origin.port}": route.addresses} if is_named else {}
        if proxy is not None:
            pins[proxy.authority] = route.proxy_addresses
        if pins or self._pinned:
            entries = [f"{name}:{','.join(map(_bracketed, found))}" for name, found in pins.items()]
            removals, self._pinned = [f"-{name}" for name in self._pinned], list(pins)
            self._setopt(pycurl.RESOLVE, removals + entries)
        if before is None or (before.proxy, before.origin.scheme) != (proxy, origin.scheme):
            user = proxy and proxy.user
            self.set(
                {
                    # Wait to learn whether a new connection speaks HTTP/2, and can be shared.
                    pycurl.PIPEWAIT: origin.scheme == "https",
                    pycurl.PROXY: f"{proxy.scheme}://{proxy.authority}" if proxy else "",
                    pycurl.PROXYUSERNAME: user.encode() if user else None,
                    pycurl.PROXYPASSWORD: proxy.password.encode() if proxy and user else None,
                }
            )

    def ask(self, method: str, target: bytes, headers: Headers, body: bytes) -> None:
        self._setopt(pycurl.REQUEST_TARGET, target)
        if headers != self._headers:
            self._headers = {name: values.copy() for name, values in headers.items()}
            self._setopt(pycurl.HTTPHEADER, [_line(*each) for each in headers.items()])
        is_plain = not body and method in ("GET", "HEAD")
        if is_plain and self._method:
            if method != self._method:
                self._method = method
                self._setopt(pycurl.NOBODY if method == "HEAD" else pycurl.HTTPGET, 1)
            return
        self._method = method if is_plain else ""
        self.set({pycurl.HTTPGET: 1, pycurl.CUSTOMREQUEST: None if is_plain else method})
        if method == "HEAD":
            self._setopt(pycurl.NOBODY, 1)
        elif body or method in ("POST", "PUT", "PATCH"):
            self._setopt(pycurl.POSTFIELDS, body)


def trust_options(*, verifies: bool) -> Options:
    """libcurl's wheel ignores SSL_CERT_FILE and SSL_CERT_DIR, which Python's ssl reads for us."""
    if not verifies:
        checks = pycurl.SSL_VERIFYPEER, pycurl.SSL_VERIFYHOST
        return dict.fromkeys((*checks, pycurl.PROXY_SSL_VERIFYPEER, pycurl.PROXY_SSL_VERIFYHOST), 0)
    paths = ssl.get_default_verify_paths()
    file, folder = (os.fsencode(path) if path else None for path in (paths.cafile, paths.capath))
    if not (file or folder):
        return {}
    # With a folder too, libcurl would parse the system's whole bundle for each connection.
    if file and not os.environ.keys() & {paths.openssl_cafile_env, paths.openssl_capath_env}:
        folder = None
    return {
        **dict.fromkeys((pycurl.CAINFO, pycurl.PROXY_CAINFO), file),
        **dict.fromkeys((pycurl.CAPATH, pycurl.PROXY_CAPATH), folder),
    }


def check_trusted_certificates() -> None:
    """Raises RunError. OpenSSL passes over what it cannot read, and then trusts no site."""
    file, folders = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if not file and folders and not any(map(os.path.isdir, folders.split(os.pathsep))):
        raise RunError(f"SSL_CERT_DIR names {folders}, which is no folder; mend or unset it")
    try:
        is_pem = not file or b"CERTIFICATE-----" in Path(file).read_bytes()
    except OSError as error:
        raise RunError(
            f"cannot read SSL_CERT_FILE {file}: {describe(error)}; mend or unset it"
        ) from None
    if not is_pem:
        raise RunError(
            f"SSL_CERT_FILE {file} is not PEM; `openssl x509 -inform der` converts a DER file"
        )


def _bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def _line(name: bytes, values: list[bytes]) -> bytes:
    """To libcurl, `Name:` means no such header, and `Name;` means an empty one."""
    value = (b"; " if name == b"Cookie" else b", ").join(values)
    line = b"%s: %s" % (name, value) if value else name + (b";" if values else b":")
    return line.translate(_LINE_BREAKS)
