"""Scrapy's download handler for http and https, on libcurl.

Scrapy's own cannot connect to a checked address, time the connection, or cap a body after
decompression while it streams.
"""

import string
from collections import defaultdict
from collections.abc import Container
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from socket import inet_aton
from time import monotonic
from typing import NamedTuple
from urllib.parse import quote

import pycurl
from scrapy import Request, http, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Response

from crawlerproj.arguments.settings import guards_in
from crawlerproj.net.curl import Handle, Multi, allow_old_servers, curl_error, trust_options
from crawlerproj.net.faults import for_scrapy
from crawlerproj.net.internals import Headers, headers_of, send_signal, signals_heard
from crawlerproj.net.messages import MEASUREMENTS, milliseconds, origin_of
from crawlerproj.net.network import MAX_IDLE_CONNECTIONS, network_of
from crawlerproj.net.receiver import ACCEPT_ENCODING, Receiver, headers_in
from crawlerproj.net.resolver import Route
from crawlerproj.net.tasks import Deadline
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.cookies import joined
from crawlerproj.rules.urls import split_url
from crawlerproj.run.status import run_of

# libcurl adds these unless it is told not to.
_UNASKED: Headers = {b"Accept": [], b"Expect": [], b"Content-Type": [], b"Proxy-Connection": []}
_GO_ON: int = pycurl.PREREQFUNC_OK
_ABORT = -1
# An unwanted body that arrives with its headers is read and dropped, to keep the connection.
_MOST_UNWANTED_BYTES = 256 * 1024


class CertificateSeen(NamedTuple):
    origin: str
    ends: str
    """As OpenSSL prints a date."""


class HttpHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings, network = crawler.settings, network_of(crawler)
        self._resolver, self._credentials = network.resolver, network.credentials
        self._heard = signals_heard(crawler)
        self._accepts_compression = settings.getbool("COMPRESSION_ENABLED")
        encodings = ACCEPT_ENCODING if self._accepts_compression else b"identity"
        self._defaults = {**_UNASKED, b"Accept-Encoding": [encodings]}
        allow_old_servers()
        self._options = trust_options(verifies=guards_in(settings).verify_tls)
        if settings.getbool("READ_CERTIFICATES"):
            self._options[pycurl.OPT_CERTINFO] = 1
        if not settings.getbool("KEEP_ALIVE", True):
            self._defaults[b"Connection"] = [b"close"]
            self._options |= {pycurl.FRESH_CONNECT: 1, pycurl.FORBID_REUSE: 1}
        self._multi = Multi(network.concurrency + MAX_IDLE_CONNECTIONS)
        # A certificate cannot be taken off a handle, so those that have one are kept apart.
        self._idle: defaultdict[tuple[bytes, ...], list[Handle]] = defaultdict(list)
        self._answering: dict[str, str] = {}
        """For each host whose first address did not answer, the one that did."""

    async def download_request(self, request: Request, route: Route | None = None) -> Response:
        try:
            if route is None:
                if (origin := origin_of(request)) is None:
                    raise FetchError(Reason.BAD_URL)
                route = await self._resolver.route(request, origin)
            if route.proxy or len(route.addresses) > 1:
                route = await self._completed(route)
            return await self._transfer(request, route)
        except FetchError as error:
            raise for_scrapy(error) from None

    async def close(self) -> None:
        self._multi.close()

    async def _completed(self, route: Route) -> Route:
        """Adds the proxy's addresses, and puts the address that answered earlier first."""
        best = self._answering.get(route.origin.host)
        addresses = tuple(sorted(route.addresses, key=lambda each: each != best))
        try:
            found = (await self._resolver.lookup(route.proxy.host)).addresses if route.proxy else ()
        except FetchError as error:
            raise FetchError(Reason.PROXY, error.detail) from None
        return route._replace(addresses=addresses, proxy_addresses=found)

    async def _transfer(self, request: Request, route: Route) -> Response:
        origin, target = split_url(request.url)
        headers = {**self._defaults, **headers_of(request)}
        # Credentials are added only here, so that no redirect, cache or log can pass them on.
        secret_headers, certificate = self._credentials.for_request(request, origin)
        for name, values in secret_headers.items():
            is_cookie = name == b"Cookie"
            headers[name] = [joined(*values, *headers.get(name, ()))] if is_cookie else values
        if route.proxy and route.proxy.scheme.startswith("http") and origin.scheme == "http":
            target = origin.text + target
        if not (target.isascii() and target.isprintable()) or " " in target:
            target = quote(target, string.punctuation, errors="surrogateescape")
        idle = self._idle[certificate]
        handle = idle.pop() if idle else Handle(self._options, certificate)
        handle.prepare(route, request.method, target.encode(), headers, request.body)
        receiver = Receiver(request, accepts_compression=self._accepts_compression)
        transfer = Transfer(self.crawler, self._heard, receiver, self._multi, handle.curl)
        try:
            return await transfer.perform(route)
        finally:
            if pycurl.OPT_CERTINFO in self._options:
                for fields in handle.curl.getinfo_raw(pycurl.INFO_CERTINFO)[:1]:
                    ends = dict(fields).get(b"Expire date", b"").decode("latin-1")
                    run_of(self.crawler).bus.notify(CertificateSeen(origin.text, ends))
            if transfer.reuses_connections:
                idle.append(handle)
            if transfer.peer and not route.proxy and transfer.peer != route.addresses[0]:
                self._answering[origin.host] = transfer.peer


class Transfer:
    """One request and its reply. The `_on_` methods are libcurl's callbacks, and may not raise."""

    def __init__(
        self,
        crawler: Crawler,
        heard: Container[object],
        receiver: Receiver,
        multi: Multi,
        curl: pycurl.Curl,
    ) -> None:
        self._crawler, self._heard, self._receiver = crawler, heard, receiver
        self._multi, self._curl, self._request = multi, curl, receiver.request
        self._measured = self._request.meta[MEASUREMENTS] = receiver.measured
        self._max_header_bytes = receiver.options.max_header_bytes
        self._head: list[bytes] = []
        self._header_bytes = self._body_bytes = self._unwanted_bytes = 0
        self._length: int | None = None
        """Set where libcurl would ignore the Content-Length and wait for the server to close."""
        self._error: Exception | None = None
        self._started = self._connected = monotonic()
        self._protocol = self.peer = ""
        self.reuses_connections = True
        curl.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_header)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_body)

    async def perform(self, route: Route) -> Response:
        """Raises FetchError, or StopDownload if a signal's handler did."""
        receiver, measured = self._receiver, self._measured
        try:
            with Deadline(self._request.meta.get("download_timeout"), "no complete reply"):
                failure = await self._multi.perform(self._curl)
                # libcurl repeats a refused HTTP/2 stream five times, but may each time join a
                # connection whose quota others have used up. On a new one, it goes first.
                if failure and failure[1].startswith("Connection died, tried"):
                    self.reuses_connections = False
                    self._curl.setopt(pycurl.FRESH_CONNECT, 1)
                    failure = await self._multi.perform(self._curl)
            if self._error is not None:
                raise self._error
            if failure and not self._lacks_only_close_notify(*failure):
                was_connected = measured.connect_ms is not None
                raise curl_error(*failure, self._curl, route.proxy, was_connected=was_connected)
            if measured.status is None:
                raise FetchError(Reason.CONNECTION_LOST, "closed without a reply")
            response = receiver.response()
        except StopDownload as stop:
            stop.response = response = receiver.response(is_whole=False)
            response.flags.append("download_stopped")
            if stop.fail:
                raise
        except FetchError as error:
            if not receiver.is_optional:
                error.status = measured.status
                raise
            receiver.drop_body()
            response = receiver.response()
        finally:
            if self.peer and not route.proxy and len(route.addresses) > 1:
                measured.peer = self.peer
        measured.load_ms = milliseconds(monotonic() - self._connected)
        measured.received = self._header_bytes + self._body_bytes
        measured.sent = self._curl.getinfo(pycurl.REQUEST_SIZE)
        response.protocol = self._protocol
        response.ip_address = _address_object(self.peer) if self.peer else None
        return response

    def _on_connected(self, address: str, *others: object) -> int:
        """It comes again if libcurl repeats the request because a kept connection was dead."""
        self._connected, self.peer = monotonic(), address
        self._head, self._header_bytes = [], 0
        self._measured.connect_ms = milliseconds(self._connected - self._started)
        return _GO_ON

    def _on_header(self, line: bytes) -> int | None:
        self._header_bytes += len(line)
        try:
            if self._header_bytes > (most := self._max_header_bytes):
                raise FetchError(Reason.TOO_LARGE, f"more than {most} bytes of headers")
            if line not in (b"\r\n", b"\n"):
                self._head.append(line)
            elif self._measured.status is None:
                self._begin()
        except Exception as error:
            self._error = error
            return _ABORT
        return None

    def _on_body(self, data: bytes) -> int | None:
        if self._length is not None:
            data = data[: self._length - self._body_bytes]
        self._body_bytes += len(data)
        if self._receiver.has_enough:
            self._unwanted_bytes += len(data)
            return _ABORT if self._unwanted_bytes > _MOST_UNWANTED_BYTES else None
        try:
            self._receiver.feed(data)
            if signals.bytes_received in self._heard:
                self._send_signal(signals.bytes_received, data=data)
        except Exception as error:
            self._error = error
            return _ABORT
        if self._receiver.has_enough or self._body_bytes == self._length:
            self._multi.finish(self._curl)
        return None

    def _begin(self) -> None:
        (status_line, *lines), self._head = self._head, []
        protocol, status = status_line.split(maxsplit=2)[:2]
        if int(status) == 101:
            raise FetchError(Reason.BAD_REPLY, "not valid HTTP: an upgrade that nobody asked for")
        if int(status) < 200:
            return
        self._protocol = "h2" if protocol == b"HTTP/2" else protocol.decode("latin-1")
        self._request.meta["download_latency"] = monotonic() - self._started
        self._receiver.begin(int(status), headers := headers_in(lines))
        if (framing := headers.get(b"Transfer-Encoding")) and framing[-1].lower() == b"identity":
            self._length = _content_length(headers)
        if (signal := signals.headers_received) in self._heard:
            length = -1 if (stated := _content_length(headers)) is None else stated
            self._send_signal(signal, headers=http.Headers(headers), body_length=length)
        if self._receiver.has_enough or self._length == 0:
            self._multi.finish(self._curl)

    def _send_signal(self, signal: object, **values: object) -> None:
        send_signal(self._crawler, signal, StopDownload, request=self._request, **values)

    def _lacks_only_close_notify(self, code: int, message: str) -> bool:
        """Many servers end a body by closing TLS without saying so, and browsers accept that."""
        is_framed = self._receiver.headers.keys() & {b"Content-Length", b"Transfer-Encoding"}
        ends_at_close = self._protocol.startswith("HTTP/1") and not is_framed
        return ends_at_close and code == pycurl.E_RECV_ERROR and "close_notify" in message


def _content_length(headers: Headers) -> int | None:
    stated = headers.get(b"Content-Length", [b""])[-1]
    return int(stated) if stated.isdigit() and len(stated) < 20 else None


@lru_cache(maxsize=256)
def _address_object(text: str) -> IPv4Address | IPv6Address:
    return IPv6Address(text) if ":" in text else IPv4Address(inet_aton(text))
