"""Scrapy's download handler for http and https.

Scrapy's own cannot connect to a checked address, time the connection, cap a body after
decompression while it streams, or take a long header line.
"""

from time import monotonic

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.internals import response_with_headers
from crawlerproj.net.body import ACCEPT_ENCODING
from crawlerproj.net.connection import Connection
from crawlerproj.net.connector import Connector, Proxy
from crawlerproj.net.deadline import Deadline
from crawlerproj.net.reply import ReplyReader
from crawlerproj.net.transfer import Transfer, milliseconds, transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import split_url
from crawlerproj.run import run_of


class StaleConnection(Exception):
    """The server had closed an idle connection. The request can be sent on another."""


class HttpHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        run = run_of(crawler)
        self._resolver = run.resolver
        self._connector = Connector(run.arguments.verify_tls)
        self._keep_alive = crawler.settings.getbool("KEEP_ALIVE")
        self._defaults = {
            b"User-Agent": crawler.settings["USER_AGENT"].encode(),
            b"Accept-Encoding": ACCEPT_ENCODING,
            b"Connection": b"keep-alive" if self._keep_alive else b"close",
        }
        for name, value in crawler.settings.getdict("DEFAULT_REQUEST_HEADERS").items():
            if value is not None:
                self._defaults[name.title().encode()] = str(value).encode()

    async def download_request(self, request: Request) -> Response:
        transfer = transfer_of(request)
        transfer.status = transfer.connect_ms = transfer.load_ms = transfer.received = None
        proxy = await self._proxy(request) if request.meta.get("proxy") else None
        if transfer.lookup_error is not None and proxy is None:
            raise transfer.lookup_error
        route = transfer.origin, transfer.addresses, proxy
        connection = self._connector.reuse(route)
        is_reused = connection is not None
        reader = ReplyReader(transfer, request.url, head=request.method == "HEAD")
        try:
            with Deadline(transfer.max_seconds, "no complete reply"):
                started = monotonic()
                connection = connection or await self._connector.connect(transfer, proxy)
                transfer.connect_ms = milliseconds(monotonic() - started)
                if transfer.addresses[1:] and proxy is None:
                    transfer.peer = connection.address
                await self._exchange(connection, self._message(request, proxy), reader, transfer)
            body = reader.body()
        except BaseException as error:
            if connection is not None:
                connection.close()
            if isinstance(error, FetchError):
                if transfer.body_is_optional and reader.status is not None:
                    transfer.body_dropped = True
                    return response_with_headers(request, reader.status, reader.headers, b"")
                error.status = reader.status
                unanswered = error.reason in (Reason.CONNECTION_LOST, Reason.BAD_REPLY)
                if is_reused and unanswered and reader.status is None:
                    raise StaleConnection from None
            raise
        finally:
            reader.close()
        if reader.reusable and self._keep_alive and connection.is_open:
            self._connector.keep(route, connection)
        else:
            connection.close()
        transfer.body_dropped = reader.dropped
        assert reader.status is not None
        return response_with_headers(request, reader.status, reader.headers, body)

    async def close(self) -> None:
        self._connector.close()

    async def _exchange(
        self, connection: Connection, message: bytes, reader: ReplyReader, transfer: Transfer
    ) -> None:
        started = monotonic()
        try:
            await connection.exchange(message, reader)
        finally:
            transfer.status = reader.status
        transfer.load_ms = milliseconds(monotonic() - started)
        transfer.received = reader.received

    def _message(self, request: Request, proxy: Proxy | None) -> bytes:
        transfer = transfer_of(request)
        headers = {b"Host": transfer.origin.authority.encode(), **self._defaults}
        for name, values in request.headers.items():
            headers[name] = (b"; " if name == b"Cookie" else b", ").join(values)
        if request.body:
            headers[b"Content-Length"] = b"%d" % len(request.body)
        target = transfer.target
        if proxy is not None and transfer.origin.scheme == "http":
            target = transfer.origin.text + target
        else:
            headers.pop(b"Proxy-Authorization", None)
        lines = [f"{request.method} {target} HTTP/1.1".encode()]
        lines += [b"%s: %s" % each for each in headers.items()]
        return b"\r\n".join([*lines, b"", request.body])

    async def _proxy(self, request: Request) -> Proxy:
        try:
            origin = split_url(request.meta["proxy"])[0]
            addresses = (await self._resolver.lookup(origin.host)).addresses
        except ValueError:
            raise FetchError(Reason.PROXY, "the proxy is not an http or https URL") from None
        except FetchError as error:
            raise FetchError(Reason.PROXY, error.detail) from None
        return Proxy(origin, addresses, request.headers.get(b"Proxy-Authorization"))
