"""libcurl, set up to do nothing on its own: no lookup, redirect, decoding or choice of proxy."""

import asyncio
import ctypes
import errno
import os
import re
import select
import selectors
import ssl
import sys
from contextlib import suppress
from functools import cache
from math import ceil, inf
from pathlib import Path
from time import monotonic
from typing import Any

import pycurl

from crawlerproj.errors import RunError, describe
from crawlerproj.net.internals import Headers
from crawlerproj.net.resolver import Proxy, Route
from crawlerproj.outcomes import TRANSIENT_STATUSES, FetchError, Reason

Options = dict[int, Any]
Failure = tuple[int, str]
"""libcurl's error code and message."""
# pycurl has no names for this option and these error codes.
_SUPPRESS_CONNECT_HEADERS, _TOO_LARGE, _HTTP2_STREAM = 265, 100, 92
_LINE_BREAKS = bytes.maketrans(b"\r\n\0", b"   ")
_FIXED: Options = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_2TLS,
    pycurl.HTTP_CONTENT_DECODING: 0,
    pycurl.NOSIGNAL: 1,
    pycurl.NOPROXY: "",
    _SUPPRESS_CONNECT_HEADERS: 1,
    # libcurl scans its name cache after each request, so only the pinned addresses stay there.
    pycurl.DNS_CACHE_TIMEOUT: 0,
    pycurl.BUFFERSIZE: 256 * 1024,
    # Our own deadline ends an attempt. libcurl's default would cut a longer one short.
    pycurl.CONNECTTIMEOUT: 10**6,
}
_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_CUT_OFF = (
    pycurl.E_GOT_NOTHING,
    pycurl.E_PARTIAL_FILE,
    pycurl.E_RECV_ERROR,
    pycurl.E_SEND_ERROR,
    pycurl.E_SEND_FAIL_REWIND,
    pycurl.E_HTTP2,
    _HTTP2_STREAM,
)
_HANG_UP = re.compile(r"reset by peer|broken pipe|\beof\b|SSL_ERROR_SYSCALL", re.IGNORECASE)
_BAD_FRAMING = re.compile(r"chunk|encoding", re.IGNORECASE)
# OpenSSL's results for "unable to get the issuer" and "unable to verify the first certificate".
_NO_ISSUER = (2, 20, 21)
_OPENSSL_CONFIG = b"""openssl_conf = start
start::ssl_conf = ssl
ssl::system_default = client
client::Options = UnsafeLegacyServerConnect
"""

if sys.platform == "linux":
    # Going through `selectors` would make each request 4% slower.
    _Poller, _READ, _WRITE = select.epoll, select.EPOLLIN, select.EPOLLOUT
else:
    _READ, _WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE

    class _Poller(selectors.DefaultSelector):
        def poll(self, timeout: float, most: int) -> list[tuple[int, int]]:
            return [(key.fd, events) for key, events in self.select(timeout)]


_EVENTS = {pycurl.POLL_IN: _READ, pycurl.POLL_OUT: _WRITE, pycurl.POLL_INOUT: _READ | _WRITE}
# With no flag, libcurl asks the system itself.
_FLAGS = {_READ: pycurl.CSELECT_IN, _WRITE: pycurl.CSELECT_OUT}


class Handle:
    """Does one transfer at a time, and sets only the options that differ from the last one."""

    def __init__(self, options: Options, certificate: tuple[bytes, ...]) -> None:
        self.curl = pycurl.Curl()
        self._route: Route | None = None
        self._pinned: list[str] = []
        self._method: str | None = "GET"
        self._headers: Headers = {}
        # With a name cache of its own, no transfer can use the addresses of another.
        names = pycurl.CurlShare()
        names.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
        files = dict(zip((pycurl.SSLCERT, pycurl.SSLKEY), certificate, strict=False))
        self._set({**_FIXED, **options, **files, pycurl.SHARE: names})

    def prepare(
        self, route: Route, method: str, target: bytes, headers: Headers, body: bytes
    ) -> None:
        setopt = self.curl.setopt
        if route != self._route:
            self._set_route(route)
        setopt(pycurl.REQUEST_TARGET, target)
        logins = headers.pop(b"Proxy-Authorization", [])
        if route.proxy:
            setopt(pycurl.PROXYHEADER, [b"Proxy-Authorization: " + each for each in logins])
        if headers != self._headers:
            self._headers = {name: values.copy() for name, values in headers.items()}
            setopt(pycurl.HTTPHEADER, [_line(*each) for each in headers.items()])
        if body or method != self._method:
            self._method = None if body else method
            is_plain = self._method in ("GET", "HEAD")
            self._set({pycurl.HTTPGET: 1, pycurl.CUSTOMREQUEST: None if is_plain else method})
            if method == "HEAD":
                setopt(pycurl.NOBODY, 1)
            elif body or method in ("POST", "PUT", "PATCH"):
                setopt(pycurl.POSTFIELDS, body)

    def _set_route(self, route: Route) -> None:
        self._route, origin, proxy = route, route.origin, route.proxy
        # The wildcard pins every host name, so libcurl never does its own lookup.
        is_named = route.addresses and route.addresses[0] != origin.host
        pins = {f"*:{origin.port}": route.addresses} if is_named else {}
        if proxy is not None:
            pins[proxy.authority] = route.proxy_addresses
        if pins or self._pinned:
            entries = [f"{name}:{','.join(map(_bracketed, found))}" for name, found in pins.items()]
            removals, self._pinned = [f"-{name}" for name in self._pinned], list(pins)
            self.curl.setopt(pycurl.RESOLVE, removals + entries)
        options = {
            pycurl.URL: f"{origin.text}/",
            # Wait to learn whether a new connection speaks HTTP/2, and can be shared.
            pycurl.PIPEWAIT: origin.scheme == "https",
            pycurl.PROXY: f"{proxy.scheme}://{proxy.authority}" if proxy else "",
            pycurl.PROXYUSERNAME: proxy.user.encode() if proxy and proxy.user else None,
            pycurl.PROXYPASSWORD: proxy.password.encode() if proxy and proxy.user else None,
        }
        self._set(options)

    def _set(self, options: Options) -> None:
        for option, value in options.items():
            self.curl.setopt(option, value)


class Multi:
    """Drives the transfers from the event loop, and owns their connections.

    With pycurl's AsyncCurlMulti, a crawl of small pages costs about 6% more CPU.
    """

    def __init__(self, max_connections: int) -> None:
        self._loop = asyncio.get_running_loop()
        # libcurl drops a socket after each request, and uvloop takes seven system calls to drop
        # one and watch it again. So the loop watches one poller, and that watches the sockets.
        self._poller = _Poller()
        self._loop.add_reader(self._poller.fileno(), self._act)
        self._watched: set[int] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = self._wanted_at = inf
        self._is_scheduled = False
        self._transfers: dict[pycurl.Curl, asyncio.Future[Failure | None]] = {}
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max_connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timeout)

    async def perform(self, curl: pycurl.Curl) -> Failure | None:
        self._multi.add_handle(curl)
        done: asyncio.Future[Failure | None] = self._loop.create_future()
        self._transfers[curl] = done
        try:
            return await done
        finally:
            if self._transfers.pop(curl, None):
                self._multi.remove_handle(curl)

    def finish(self, curl: pycurl.Curl, failure: Failure | None = None) -> None:
        """A callback may call this to end its transfer early."""
        if (done := self._transfers.get(curl)) and not done.done():
            done.set_result(failure)

    def close(self) -> None:
        while self._transfers:
            self._multi.remove_handle(self._transfers.popitem()[0])
        self._multi.close()
        self._loop.remove_reader(self._poller.fileno())
        self._poller.close()
        self._wanted_at = inf

    def _watch(self, what: int, socket: int, *others: object) -> None:
        if socket in self._watched:
            self._watched.remove(socket)
            with suppress(OSError):  # It may be closed already.
                self._poller.unregister(socket)
        if events := _EVENTS.get(what):
            self._watched.add(socket)
            self._poller.register(socket, events)

    def _set_timeout(self, milliseconds: int) -> None:
        """libcurl calls this often for each request, so an early timer is left to run."""
        self._wanted_at = monotonic() + milliseconds / 1000 if milliseconds > 0 else inf
        if not (milliseconds or self._is_scheduled):
            self._is_scheduled = True
            self._loop.call_soon(self._act, True)
        elif self._wanted_at < self._timer_due:
            if self._timer is not None:
                self._timer.cancel()
            self._timer_due = self._wanted_at
            self._timer = self._loop.call_later(milliseconds / 1000, self._on_timer)

    def _on_timer(self) -> None:
        self._timer, self._timer_due = None, inf
        if self._wanted_at < inf:
            self._set_timeout(max(0, ceil((self._wanted_at - monotonic()) * 1000)))

    def _act(self, is_timeout: bool = False) -> None:
        if self._multi.closed:
            return
        if is_timeout:
            self._is_scheduled = False
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        else:
            for socket, events in self._poller.poll(0, 256):
                self._multi.socket_action(socket, _FLAGS.get(events, 0))
        _, worked, failed = self._multi.info_read()
        for curl in worked:
            self.finish(curl)
        for curl, code, message in failed:
            self.finish(curl, (code, message))


def curl_error(
    code: int, message: str, curl: pycurl.Curl, proxy: Proxy | None, *, was_connected: bool
) -> Exception:
    system_error = curl.getinfo(pycurl.OS_ERRNO)
    if code == pycurl.E_COULDNT_CONNECT and system_error in _OUT_OF_RESOURCES:
        return RunError(f"cannot open a connection: {os.strerror(system_error)}; lower concurrency")
    if code == pycurl.E_SSL_CACERT_BADFILE:
        file = os.environ.get("SSL_CERT_FILE", "the system's file")
        return RunError(f"cannot read the trusted certificates in {file}; SSL_CERT_FILE needs PEM")
    if code == pycurl.E_URL_MALFORMAT:
        return FetchError(Reason.BAD_URL, message)
    is_tls = code in (pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION)
    if proxy is not None and not was_connected:
        tunnel = curl.getinfo(pycurl.HTTP_CONNECTCODE)
        if not (is_tls and (tunnel == 200 or proxy.scheme.startswith("socks"))):
            cause = f"CONNECT gave status {tunnel}" if tunnel else _cause(system_error, message)
            is_conclusive = bool(tunnel) and tunnel not in TRANSIENT_STATUSES
            is_conclusive |= code in (pycurl.E_COULDNT_CONNECT, pycurl.E_PEER_FAILED_VERIFICATION)
            return FetchError(Reason.PROXY, f"{proxy.authority}: {cause}", None, is_conclusive)
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        # A browser fetches a missing intermediate certificate, or knows it from another site.
        is_conclusive = curl.getinfo(pycurl.SSL_VERIFYRESULT) not in _NO_ISSUER
        return FetchError(Reason.TLS, message.rpartition(": ")[2], is_conclusive=is_conclusive)
    if code in (pycurl.E_COULDNT_CONNECT, pycurl.E_OPERATION_TIMEDOUT):
        timed_out = system_error == errno.ETIMEDOUT or code == pycurl.E_OPERATION_TIMEDOUT
        reason = Reason.TIMEOUT if timed_out else Reason.REFUSED
        is_conclusive = timed_out or system_error == errno.ECONNREFUSED
        return FetchError(reason, _cause(system_error, message), is_conclusive=is_conclusive)
    if "alert" in message or not (was_connected or _HANG_UP.search(message)):
        return FetchError(Reason.TLS, "the handshake failed", is_conclusive=False)
    if code == _TOO_LARGE or "too large" in message.lower():
        return FetchError(Reason.TOO_LARGE, "a header is too long")
    if not was_connected or (code in _CUT_OFF and not _BAD_FRAMING.search(message)):
        has_status = was_connected and curl.getinfo(pycurl.RESPONSE_CODE)
        detail = "the body was cut off" if has_status else "closed without a reply"
        return FetchError(Reason.CONNECTION_LOST, detail)
    return FetchError(Reason.BAD_REPLY, f"not valid HTTP: {message}")


def _cause(system_error: int, message: str) -> str:
    """libcurl's message says how long it took, which would differ from run to run."""
    return os.strerror(system_error).lower() if system_error else message.partition(" after ")[0]


def trust_options(*, verifies: bool) -> Options:
    """libcurl's wheel ignores SSL_CERT_FILE and SSL_CERT_DIR, which Python's ssl reads for us."""
    if not verifies:
        checks = pycurl.SSL_VERIFYPEER, pycurl.SSL_VERIFYHOST
        return dict.fromkeys((*checks, pycurl.PROXY_SSL_VERIFYPEER, pycurl.PROXY_SSL_VERIFYHOST), 0)
    paths = ssl.get_default_verify_paths()
    # The wheel finds the system's store for sites, but not for proxies.
    wanted = {pycurl.PROXY_CAINFO: paths.cafile, pycurl.PROXY_CAPATH: paths.capath}
    if os.environ.get("SSL_CERT_FILE"):
        wanted |= {pycurl.CAINFO: paths.cafile, pycurl.CAPATH: paths.capath}
    elif os.environ.get("SSL_CERT_DIR"):
        wanted[pycurl.CAPATH] = paths.capath
    elif paths.cafile:
        # With a folder too, libcurl would parse the system's whole bundle for each connection.
        del wanted[pycurl.PROXY_CAPATH]
    return {option: os.fsencode(path) for option, path in wanted.items() if path}


@cache
def allow_old_servers() -> None:
    """Browsers open TLS 1.2 servers that lack secure renegotiation. libcurl has no such option.

    Only the OpenSSL in pycurl's wheel is changed. It reads no config, so no policy is overridden.
    """
    folder = ".dylibs" if sys.platform == "darwin" else "../pycurl.libs"
    for library in Path(pycurl.__file__).parent.glob(f"{folder}/libcrypto*"):
        source, sink = os.pipe()  # OpenSSL wants a path, and scrapyd keeps our files in a zip.
        os.write(sink, _OPENSSL_CONFIG)
        os.close(sink)
        load = ctypes.CDLL(str(library)).CONF_modules_load_file
        load(b"/dev/fd/%d" % source, None, ctypes.c_ulong(0))
        os.close(source)


def check_trusted_certificates() -> None:
    """Raises RunError. OpenSSL skips a file that it cannot read, and then trusts no site."""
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
