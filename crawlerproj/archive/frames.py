"""Finds where the records of a WARC file lie, and finds the next good one after damage.

warcio stops at the first fault, and takes a torn record for a short one.
"""

import re
from collections.abc import Iterator
from io import RawIOBase
from mmap import mmap
from typing import IO, Any, NamedTuple

from isal import isal_zlib

GZIP_MAGIC = b"\x1f\x8b\x08"
InflateError: type[Exception] = isal_zlib.error  # type: ignore[assignment]
_PLAIN_MAGIC = b"WARC/"
_MAX_HEAD_BYTES = 64 * 1024
_LENGTH = re.compile(rb"^Content-Length:[ \t]*([0-9]{1,15})[ \t]*\r?$", re.I | re.M)
_VERSION_LINE = re.compile(rb"WARC/1\.[01]\r\n")
_RECORD_END = re.compile(rb"\r?\n(?:\r?\n)+|(?:\r?\n)?\Z")
_STEP = 16 * 1024


class Frame(NamedTuple):
    offset: int
    length: int
    head: bytes | None
    """The record's WARC headers; None for a damaged stretch."""
    is_torn: bool = False
    """The damage runs to the end of the file."""


class GzippedAsAWhole(Exception):
    """The file was compressed in one piece, so no record can be read by its offset."""


class GzipMember(RawIOBase):
    """The gzip member at a file's position, unpacked a little ahead of the reader.

    So its checksum is verified by the time that a record's block has been read.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._stream = isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS)
        self._ready = bytearray()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._stream.eof and len(self._ready) < len(buffer) + _STEP:
            if not (packed := self._file.read(_STEP)):
                raise EOFError
            self._ready += self._stream.decompress(packed)
        size = min(len(buffer), len(self._ready))
        buffer[:size] = memoryview(self._ready)[:size]
        del self._ready[:size]
        return size


def frames(data: mmap, *, is_gzip: bool) -> Iterator[Frame]:
    """The whole file, in order, as records and damaged stretches."""
    read, magic = (_gzip_frame, GZIP_MAGIC) if is_gzip else (_plain_frame, _PLAIN_MAGIC)
    offset = good_until = 0
    while 0 <= offset < len(data):
        if (frame := read(data, offset)) is None:
            offset = data.find(magic, offset + 1)
            continue
        if offset > good_until:
            yield Frame(good_until, offset - good_until, None)
        yield frame
        offset = good_until = offset + frame.length
    if good_until < len(data):
        yield Frame(good_until, len(data) - good_until, None, is_torn=True)


def _head_and_size(start: bytes) -> tuple[bytes, int] | None:
    """The size is that of the headers and the block."""
    head, blank_line, _ = start.partition(b"\r\n\r\n")
    if not (head.startswith(_PLAIN_MAGIC) and blank_line and (length := _LENGTH.search(head))):
        return None
    return head + blank_line, len(head) + len(blank_line) + int(length[1])


def _plain_frame(data: mmap, offset: int) -> Frame | None:
    blank_line = data.find(b"\r\n\r\n", offset, offset + _MAX_HEAD_BYTES)
    if blank_line < 0 or (found := _head_and_size(data[offset : blank_line + 4])) is None:
        return None
    head, size = found
    if offset + size > len(data) or not (end := _RECORD_END.match(data, offset + size)):
        return None
    # A record that was cut short would swallow the start of the next.
    is_followed = data[end.end() : end.end() + len(_PLAIN_MAGIC)] in (_PLAIN_MAGIC, b"")
    if _VERSION_LINE.search(data, offset + 1, offset + (len(head) if is_followed else size)):
        return None
    return Frame(offset, end.end() - offset, head)


def _gzip_frame(data: mmap, offset: int) -> Frame | None:
    stream = isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS)
    position, start, unpacked = offset, b"", 0
    found = None
    while not stream.eof:
        if position >= len(data):
            return None
        packed = data[position : position + _STEP]
        position += len(packed)
        try:
            piece = stream.decompress(packed)
        except InflateError:
            return None
        unpacked += len(piece)
        if found is None:
            start += piece[:_MAX_HEAD_BYTES]
            if (found := _head_and_size(start)) is None and len(start) >= _MAX_HEAD_BYTES:
                return None
        if found and offset == 0 and unpacked > found[1] + len("\r\n\r\nWARC/1.0\r\n"):
            raise GzippedAsAWhole
    if found is None or unpacked < found[1]:
        return None
    return Frame(offset, position - len(stream.unused_data) - offset, found[0])
