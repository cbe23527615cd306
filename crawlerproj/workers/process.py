"""The crawl's end of one worker."""

import asyncio
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from typing import Any, cast

from crawlerproj.errors import RunError, describe
from crawlerproj.workers.messages import LENGTH, packed, unpacked

# The worker gets the crawl's own import path, so that it finds the code of a scrapyd egg.
_PROGRAM = """import sys; sys.path[:] = sys.argv[2:]
from crawlerproj.workers.worker import serve; serve(int(sys.argv[1]))"""


class Ended(Exception):
    def __init__(self, status: int, *, was_reading: bool, was_first: bool) -> None:
        self.status = status
        """Negative for a signal."""
        self.was_reading = was_reading
        """The worker was at this very call, and not at one before it."""
        self.was_first = was_first
        """The worker had done nothing else."""


class WorkerProcess(asyncio.Protocol):
    """Calls queue up in the socket, so the worker need not wait for us between two of them."""

    def __init__(self, on_room: Callable[[], None]) -> None:
        self._on_room = on_room
        try:
            self._socket, theirs = socket.socketpair()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), *sys.path],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    process_group=0,  # Ctrl-C is for the crawl.
                )
        except OSError as error:
            raise RunError(f"cannot start a process to parse in: {describe(error)}") from None
        self.calls: deque[tuple[asyncio.Future[Any], int]] = deque()
        self.queued_bytes = 0
        self.has_ended = False
        self._has_answered = False
        self._unsent: list[bytes] = []
        self._received = bytearray()
        self._transport: asyncio.Transport | None = None
        self._loop = asyncio.get_running_loop()
        self._connecting = self._loop.create_task(
            self._loop.create_unix_connection(lambda: self, sock=self._socket)
        )

    def call(self, message: Any, size: int) -> "asyncio.Future[Any]":
        """The future raises Ended. `size` is that of the body to read."""
        if self._transport is not None and not self._unsent:
            self._loop.call_soon(self._send)
        self._unsent += packed(message)
        self.calls.append((answer := self._loop.create_future(), size))
        self.queued_bytes += size
        return answer

    def close(self) -> None:
        self.has_ended = True
        self._process.kill()
        self._process.communicate()
        if self._transport is not None:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._send()

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(received)[0]
            if len(received) < end:
                return
            answer, size = self.calls.popleft()
            self.queued_bytes, self._has_answered = self.queued_bytes - size, True
            if not answer.done():
                answer.set_result(unpacked(received[LENGTH.size : end]))
            del received[:end]
            self._on_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self.has_ended, status = True, self._process.wait()
        for place, (answer, _) in enumerate(self.calls):
            if not answer.done():
                was_first = not (place or self._has_answered)
                answer.set_exception(Ended(status, was_reading=not place, was_first=was_first))
        self._on_room()

    def _send(self) -> None:
        if self._transport is not None and not self._transport.is_closing():
            self._transport.writelines(self._unsent)
        self._unsent = []
