"""The crawl's end of one worker."""

import asyncio
import socket
import subprocess
import sys
from typing import Any

from crawlerproj.errors import RunError, describe
from crawlerproj.workers.messages import LENGTH, packed, unpacked

# With the crawl's own path, so that the code of a scrapyd egg is found.
_PROGRAM = """import sys; sys.path[:] = sys.argv[2:]
from crawlerproj.workers.worker import serve; serve(int(sys.argv[1]))"""


class Ended(Exception):
    def __init__(self, status: int) -> None:
        self.status = status
        """Negative for a signal."""


class WorkerProcess:
    def __init__(self) -> None:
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
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def call(self, message: Any) -> Any:
        """One at a time. Raises Ended."""
        if self._streams is None:
            self._streams = await asyncio.open_unix_connection(sock=self._socket)
        answers, calls = self._streams
        try:
            calls.writelines(packed(message))
            (length,) = LENGTH.unpack(await answers.readexactly(LENGTH.size))
            return unpacked(await answers.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise Ended(self._process.wait()) from None

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        if self._streams is None:
            self._socket.close()
        else:
            self._streams[1].transport.abort()
