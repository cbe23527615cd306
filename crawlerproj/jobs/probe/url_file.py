"""Reads probe's list of URLs, line by line."""

import csv
import os
import stat
import sys
from collections.abc import Iterator
from functools import partial
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

from w3lib.encoding import read_bom

from crawlerproj.arguments.text_files import START_BYTES, check_is_text, reading
from crawlerproj.errors import RunError
from crawlerproj.jobs.probe.url_list import line_entries, table_entries
from crawlerproj.store import scratch

_TABLES = {".csv": ",", ".tsv": "\t"}
_LONGEST_LINE = 16 * 1024 * 1024


class UrlFile:
    def __init__(self, path: Path) -> None:
        """The path `-` is standard input."""
        self._path = path
        with reading(path):
            file = sys.stdin.buffer if str(path) == "-" else path.open("rb")
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                file = _copied(file)
            first = file.tell()
            self.size = file.seek(0, os.SEEK_END) - first
            file.seek(first)
            check_is_text(path, start := file.read(START_BYTES))
            encoding, mark = read_bom(start)
            file.seek(first + len(mark or b""))
        self._text = TextIOWrapper(file, encoding or "utf-8", "replace", newline="")

    def entries(self) -> Iterator[tuple[int, str]]:
        """Each with its line number."""
        if delimiter := _TABLES.get(self._path.suffix.lower()):
            csv.field_size_limit(sys.maxsize)
            return table_entries(self._lines(), delimiter)
        return line_entries(self._lines())

    def _lines(self) -> Iterator[str]:
        with reading(self._path), self._text as text:
            for line in iter(partial(text.readline, _LONGEST_LINE), ""):
                if len(line) == _LONGEST_LINE:
                    raise RunError(f"cannot read {self._path}: a line is over the limit of 16 MB")
                yield line


def _copied(pipe: Any) -> Any:
    """The trace begins with the size of the list, so a pipe is read to its end first."""
    copy: Any = scratch.new_file()
    unbroken = 0
    # An endless device, such as /dev/zero, would else fill the disk.
    while unbroken <= 4 * _LONGEST_LINE and (data := pipe.read(1024 * 1024)):
        unbroken = 0 if b"\n" in data or b"\r" in data else unbroken + len(data)
        scratch.write(copy, data)
    copy.seek(0)
    return BufferedReader(copy)
