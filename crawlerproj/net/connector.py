"""Makes connections, directly or through a proxy, and keeps idle ones for reuse."""

import asyncio
import errno
import os
import ssl
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from crawlerproj.errors import RunError
from crawlerproj.net.connection import Connection
from crawlerproj.net.reply import ReplyReader
from crawlerproj.net.transfer import Transfer
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import Origin

MAX_IDLE_CONNECTIONS = 128
_SECONDS_BEFORE_NEXT_ADDRESS = 3
_OUR_OWN_FAULTS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
# The request's own deadline ends a handshake; asyncio's would cut a longer one short.
_NO_HANDSHAKE_TIMEOUT = 1e6


class Proxy(NamedTuple):
    origin: Origin
    addresses: tuple[str, ...]
    authorization: bytes | None


class Connector:
    def __init__(self, verify_tls: bool) -> None:
        self._verify_tls = verify_tls
        self._idle: dict[Hashable, list[Connection]] = {}
        self._idle_count = 0

    def reuse(self, route: Hashable) -> Connection | None:
        while connections := self._idle.get(route):
            connection = self._take(route, connections)
            if connection.is_open:
                return connection
        return None

    def keep(self, route: Hashable, connection: Connection) -> None:
        self._idle.setdefault(route, []).append(connection)
        self._idle_count += 1
        if self._idle_count > MAX_IDLE_CONNECTIONS:
            self._take(*next(iter(self._idle.items()))).close()

    def close(self) -> None:
        while self._idle:
            self._take(*next(iter(self._idle.items()))).close()

    async def connect(self, transfer: Transfer, proxy: Proxy | None) -> Connection:
        if proxy is None:
            return await self._open(transfer.origin, transfer.addresses)
        try:
            connection = await self._open(proxy.origin, proxy.addresses)
        except FetchError as error:
            raise FetchError(Reason.PROXY, f"{proxy.origin.authority}: {error.detail}") from None
        if transfer.origin.scheme == "https":
            try:
                await self._tunnel(connection, transfer, proxy)
                await self._secure(connection, transfer.origin)
            except BaseException:
                connection.close()
                raise
        return connection

    def _take(self, route: Hashable, connections: list[Connection]) -> Connection:
        connection = connections.pop()
        self._idle_count -= 1
        if not connections:
            del self._idle[route]
        return connection

    async def _open(self, origin: Origin, addresses: Sequence[str]) -> Connection:
        connection = await self._first_that_answers(addresses, origin.port)
        if origin.scheme == "https":
            try:
                await self._secure(connection, origin)
            except BaseException:
                connection.close()
                raise
        return connection

    async def _first_that_answers(self, addresses: Sequence[str], port: int) -> Connection:
        for address in addresses[:-1]:
            try:
                async with asyncio.timeout(_SECONDS_BEFORE_NEXT_ADDRESS):
                    return await _connect(address, port)
            except (FetchError, TimeoutError):
                continue
        return await _connect(addresses[-1], port)

    async def _secure(self, connection: Connection, origin: Origin) -> None:
        try:
            transport = await asyncio.get_running_loop().start_tls(
                connection.transport,
                connection,
                self._tls,
                server_hostname=origin.host,
                ssl_handshake_timeout=_NO_HANDSHAKE_TIMEOUT,
            )
        except ssl.SSLCertVerificationError as error:
            raise FetchError(Reason.TLS, error.verify_message) from None
        except (OSError, RuntimeError, ValueError):
            transport = None
        if transport is None:
            raise FetchError(Reason.TLS, "the handshake failed")
        connection.transport = transport

    async def _tunnel(self, connection: Connection, transfer: Transfer, proxy: Proxy) -> None:
        host = transfer.origin.host
        target = f"{f'[{host}]' if ':' in host else host}:{transfer.origin.port}".encode()
        lines = [b"CONNECT %s HTTP/1.1" % target, b"Host: " + target]
        if proxy.authorization:
            lines.append(b"Proxy-Authorization: " + proxy.authorization)
        reader = ReplyReader(transfer, transfer.origin.text, head=True)
        await connection.exchange(b"\r\n".join([*lines, b"", b""]), reader)
        if reader.status != 200:
            raise FetchError(Reason.PROXY, f"CONNECT gave status {reader.status}")

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        context.set_alpn_protocols(["http/1.1"])
        if not self._verify_tls:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


async def _connect(address: str, port: int) -> Connection:
    try:
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(lambda: Connection(address), address, port))[1]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        if error.errno in _OUR_OWN_FAULTS:
            raise RunError(f"cannot open a connection: {cause}; lower concurrency") from None
        reason = Reason.TIMEOUT if isinstance(error, TimeoutError) else Reason.REFUSED
        raise FetchError(reason, cause.lower()) from None
