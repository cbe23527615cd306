"""Reads probe's list of URLs, a block at a time."""

import codecs
import csv
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from w3lib.encoding import read_bom

from crawlerproj.arguments.text_files import START_BYTES, check_is_text, reading
from crawlerproj.errors import RunError
from crawlerproj.jobs.probe.url_list import line_entries, table_entries
from crawlerproj.rules.text import decode
from crawlerproj.store import scratch

_TABLES = {".csv": ",", ".tsv": "\t"}
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_BLOCK_BYTES = 1024 * 1024
_LONGEST_LINE = 16 * _BLOCK_BYTES


class UrlFile:
    def __init__(self, path: Path) -> None:
        """The path `-` is standard input."""
        self._path = path
        with reading(path):
            file: IO[bytes] = sys.stdin.buffer if str(path) == "-" else path.open("rb")
            self._file = file if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else _copied(file)
            self._start = self._file.tell()
            self.size = self._file.seek(0, os.SEEK_END) - self._start
            """What is appended to the file later is no part of the list."""
            check_is_text(path, next(self._blocks(), b"")[:START_BYTES])
            telling = next((block for block in self._blocks() if not block.isascii()), b"")
        # A block may begin and end in mid-character.
        whole = telling if read_bom(telling)[0] else telling.strip(bytes(range(0x80, 0x100)))
        self._encoding = decode(whole, "text/plain")[0]

    def entries(self) -> Iterator[tuple[int, str]]:
        """Each with its line number."""
        if delimiter := _TABLES.get(self._path.suffix.lower()):
            csv.field_size_limit(sys.maxsize)
            return table_entries(self._lines(), delimiter)
        return line_entries(self._lines())

    def _lines(self) -> Iterator[str]:
        last = None
        with reading(self._path), self._file:
            for text in codecs.iterdecode(self._blocks(), self._encoding, "replace"):
                text = text.removeprefix("\ufeff") if last is None else last + text
                *lines, last = _LINE.findall(text) or [""]
                yield from lines
                if len(last) >= _LONGEST_LINE:
                    raise RunError(f"cannot read {self._path}: a line is over the limit of 16 MB")
        if last:
            yield last

    def _blocks(self) -> Iterator[bytes]:
        self._file.seek(self._start)
        for done in range(0, self.size, _BLOCK_BYTES):
            yield self._file.read(min(_BLOCK_BYTES, self.size - done))


def _copied(pipe: IO[bytes]) -> IO[bytes]:
    """The trace begins with the size of the list, so a pipe is read to its end first."""
    copy, unbroken = scratch.new_file(), 0
    # An endless device, such as /dev/zero, would else fill the disk.
    while unbroken <= 4 * _LONGEST_LINE and (data := pipe.read(_BLOCK_BYTES)):
        unbroken = 0 if b"\n" in data or b"\r" in data else unbroken + len(data)
        scratch.write(copy, data)
    copy.seek(0)
    return copy
