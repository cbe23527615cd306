"""Sends bodies to parser processes, with a limit on the time and memory for each body.

30 KB of markup can make an HTML parser build a tree of gigabytes, or work for hours. Nothing
stops that within a process, and no cheap test detects such markup.
"""

import asyncio
import inspect
import os
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from time import monotonic
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from scrapy.http import Response

from crawlerproj.errors import RunError
from crawlerproj.inputs.source import Source, read_file
from crawlerproj.net.internals import set_headers
from crawlerproj.net.messages import content_type, header
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.parsing.ipc import OUT_OF_MEMORY, Frames, packed
from crawlerproj.parsing.spawning import new_parser


class FileResponse(Response):
    def __init__(self, url: str, content_type: str, path: str, size: int | None = None) -> None:
        super().__init__(url)
        set_headers(self, {b"Content-Type": [content_type.encode("latin-1")]})
        self.path = path
        if size is not None:
            self.size = size

    @cached_property
    def size(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0  # noqa: PTH113, PTH202

    @cached_property
    def body(self) -> bytes:
        """Raises FetchError."""
        return read_file(self.path)

    def replace(self, *arguments: Any, **changes: Any) -> Any:
        return super().replace(*arguments, **{"cls": Response, **changes})


T = TypeVar("T")
P = ParamSpec("P")

_MB = 1024 * 1024
_LEAST_MEMORY = 256 * _MB
_MEMORY_PER_BYTE = 128  # Prose takes up to 20, and a page of only `<p>x` about 80.
_BYTES_PER_EXTRA_SECOND = _MB
# With a single process, a slow page would hold up all others.
PARSER_PROCESSES = max(
    2, len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 0
)
# A body may wait behind a few small ones, but never behind one that may take long.
_MOST_QUEUED_CALLS = 64
_MOST_QUEUED_BYTES = 1024 * 1024
# Calls and results go in batches, since waking up for each one costs more than a small page does.
_SECONDS_BETWEEN_BATCHES = 0.003
_SECONDS_TO_KEEP_UP = 4 * _SECONDS_BETWEEN_BATCHES
_LARGE_BODY_BYTES = 32 * 1024


class _Ended(Exception):
    def __init__(self, status: int, *, was_reading: bool, was_first: bool) -> None:
        self.status = status
        """It is negative for a signal."""
        self.was_reading = was_reading
        """The process ended during this call, and not during one that was queued before it."""
        self.was_first = was_first
        """This was the first call of the process."""


class _ParserProcess(asyncio.Protocol):
    """Our end of one process. Calls queue up in the socket, so it never idles between two."""

    def __init__(self, on_room: Callable[[], None]) -> None:
        self._on_room = on_room
        self._process, channel = new_parser()
        self.calls: deque[tuple[asyncio.Future[Any], int, float]] = deque()
        """Each with the size of its body, and the time at which it was made."""
        self.queued_bytes = 0
        self.has_ended = self._has_answered = False
        self._unsent: list[bytes] = []
        self._next_batch = 0.0
        self._frames = Frames()
        self._transport: asyncio.Transport | None = None
        self._loop = loop = asyncio.get_running_loop()
        self._connecting = asyncio.create_task(
            loop.create_unix_connection(lambda: self, sock=channel)
        )

    def call(self, message: Any, size: int) -> "asyncio.Future[Any]":
        """The future raises _Ended. `size` is that of the body to read."""
        if not self._unsent:
            self._loop.call_later(self._next_batch - self._loop.time(), self._send)
        self._unsent += packed(message)
        self.calls.append((answer := self._loop.create_future(), size, monotonic()))
        self.queued_bytes += size
        if size > _LARGE_BODY_BYTES:
            self._send()
        return answer

    def kill(self) -> None:
        self.has_ended = True
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.communicate()
        if self._transport is not None:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._send()

    def data_received(self, data: bytes) -> None:
        for result in self._frames.completed_by(data):
            answer, size, _ = self.calls.popleft()
            self.queued_bytes, self._has_answered = self.queued_bytes - size, True
            if not answer.done():
                answer.set_result(result)
            self._on_room()
        # With more calls queued, the process stays busy while its results gather into a batch.
        if len(self.calls) > 1 and len(data) < _LARGE_BODY_BYTES and self._transport is not None:
            self._transport.pause_reading()
            self._loop.call_later(_SECONDS_BETWEEN_BATCHES, self._transport.resume_reading)

    def connection_lost(self, exc: Exception | None) -> None:
        self.has_ended, status = True, self._process.wait()
        for place, (answer, *_) in enumerate(self.calls):
            if not answer.done():
                was_first = not (place or self._has_answered)
                answer.set_exception(_Ended(status, was_reading=not place, was_first=was_first))
        self._on_room()

    def _send(self) -> None:
        if self._transport is not None and self._unsent:
            if not self._transport.is_closing():
                self._transport.writelines(self._unsent)
            self._unsent, self._next_batch = [], self._loop.time() + _SECONDS_BETWEEN_BATCHES


class ParserPool:
    def __init__(self, max_seconds: float, *, follows_routes: bool = False) -> None:
        self._max_seconds, self._follows_routes = max_seconds, follows_routes
        self._processes: list[_ParserProcess] = []
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def run(
        self,
        reader: Callable[Concatenate[Source, P], T],
        response: Response,
        /,
        *arguments: P.args,
        **options: P.kwargs,
    ) -> T:
        """`reader` is a module-level function that takes and returns only built-in types.

        Raises FetchError for a body that takes too much time or memory.
        """
        body = response.path if isinstance(response, FileResponse) else response.body
        size = response.size if isinstance(response, FileResponse) else len(body)
        seconds = self._max_seconds + size // _BYTES_PER_EXTRA_SECOND
        memory = _LEAST_MEMORY + _MEMORY_PER_BYTE * size
        refresh = header(response, b"Refresh")
        source = response.url, content_type(response), body, refresh, self._follows_routes
        call = _address(reader), source, arguments, options, seconds, memory
        try:
            result, error = await self._call(call, size)
        except _Ended as ended:
            raise _cause(ended.status, seconds, memory) from None
        if isinstance(error, tuple):
            raise FetchError(*error)
        if error:
            raise RuntimeError(f"{reader.__name__} failed on {response.url}:\n{error}")
        answer: T = result
        return answer

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        while self._processes:
            self._processes.pop().close()

    async def _call(self, call: Any, size: int) -> Any:
        while True:
            if (process := self._process_with_room()) is None:
                self._waiting.append(room := asyncio.get_running_loop().create_future())
                await room
                continue
            answer = process.call(call, size)
            if self._waiting and self._process_with_room():
                self._wake_one()
            try:
                return await answer
            except _Ended as ended:
                if ended.was_first or (ended.was_reading and ended.status == -signal.SIGPROF):
                    raise
                if ended.was_reading:
                    break
        # Earlier bodies may have used up the memory, so this one gets a try in a new process.
        with closing(_ParserProcess(lambda: None)) as new:
            return await new.call(call, size)

    def _process_with_room(self) -> _ParserProcess | None:
        best, fewest_bytes = None, _MOST_QUEUED_BYTES
        for process in self._processes:
            if process.has_ended:
                self._processes.remove(process)
                process.close()
                return self._process_with_room()
            if not (calls := process.calls):
                return process
            if len(calls) < _MOST_QUEUED_CALLS and process.queued_bytes < fewest_bytes:
                best, fewest_bytes = process, process.queued_bytes
                is_light = process.queued_bytes < len(calls) * _LARGE_BODY_BYTES
                # While one process keeps up, a second would only push the crawl off its core.
                if is_light and monotonic() - calls[0][2] < _SECONDS_TO_KEEP_UP:
                    return process
        if len(self._processes) < PARSER_PROCESSES:
            self._processes.append(best := _ParserProcess(self._wake_one))
        return best

    def _wake_one(self) -> None:
        while self._waiting:
            if not (room := self._waiting.popleft()).done():
                room.set_result(None)
                return


@cache
def _address(reader: Callable[..., Any]) -> tuple[str, str, str]:
    """It includes the module's folder, which `scrapy runspider` does not leave on the path."""
    folder = Path(inspect.getfile(reader)).parent
    return str(folder), reader.__module__, reader.__name__


def _cause(status: int, seconds: float, memory: int) -> Exception:
    if status == -signal.SIGPROF:
        return FetchError(Reason.TIMEOUT, f"not parsed within {seconds:g} s")
    # Out of memory, native code may abort or crash, or the system may kill the process.
    # Where SIGCHLD is ignored, every status reads as 0.
    if status in (OUT_OF_MEMORY, 0, -signal.SIGABRT, -signal.SIGSEGV, -signal.SIGKILL):
        return FetchError(Reason.TOO_LARGE, f"not parsed within {memory // _MB} MB")
    return RunError(f"a parsing process ended with status {status}")
