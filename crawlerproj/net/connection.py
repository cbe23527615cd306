"""One connection, which carries one request at a time."""

import asyncio
from typing import cast

from crawlerproj.net.reply import ReplyReader
from crawlerproj.outcomes import FetchError


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, address: str) -> None:
        self.address = address
        self._reader: ReplyReader | None = None
        self._done: asyncio.Future[None] | None = None
        self.is_open = True

    async def exchange(self, request: bytes, reader: ReplyReader) -> None:
        if not self.is_open:
            reader.feed_end(clean=False)
        self._reader = reader
        self._done = asyncio.get_running_loop().create_future()
        self.transport.write(request)
        try:
            await self._done
        finally:
            self._reader = self._done = None

    def close(self) -> None:
        self.is_open = False
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._reader is None or self._done is None or self._done.done():
            self.close()  # Bytes that nobody asked for would be taken for the next reply.
            return
        try:
            self._reader.feed(data)
        except Exception as error:
            self._done.set_exception(error)
        else:
            if self._reader.complete:
                self._done.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        if self._reader is None or self._done is None or self._done.done():
            return
        try:
            self._reader.feed_end(clean=exc is None)
        except FetchError as error:
            self._done.set_exception(error)
        else:
            self._done.set_result(None)
