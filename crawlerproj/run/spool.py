"""Keeps data until it is needed: in memory up to a budget, then in a temporary file."""

import os
import tempfile
from typing import IO

from isal import isal_zlib

from crawlerproj.errors import RunError, describe

_MEMORY_BYTES = 16 * 1024 * 1024
Ticket = bytes | tuple[int, int]
"""The data itself, or its offset and length in the file."""


class Spool:
    def __init__(self, memory_bytes: int = _MEMORY_BYTES) -> None:
        self._room = memory_bytes
        self._file: IO[bytes] | None = None
        self._end = 0

    def put(self, data: bytes) -> Ticket:
        if len(data) <= self._room:
            self._room -= len(data)
            return data
        packed = isal_zlib.compress(data, 1)
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.write(packed)
            self._file.flush()
        except OSError as error:
            raise RunError(f"cannot write to {tempfile.gettempdir()}: {describe(error)}") from None
        self._end += len(packed)
        return self._end - len(packed), len(packed)

    def take(self, ticket: Ticket) -> bytes:
        """Data in memory leaves the budget, so only what is in the file can be taken twice."""
        if isinstance(ticket, bytes):
            self._room += len(ticket)
            return ticket
        assert self._file is not None
        offset, length = ticket
        return isal_zlib.decompress(os.pread(self._file.fileno(), length, offset))
