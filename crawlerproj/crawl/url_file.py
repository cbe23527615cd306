"""Reads probe's list of URLs."""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from crawlerproj.errors import RunError, describe
from crawlerproj.rules.text import decode
from crawlerproj.rules.url_list import line_entries, table_entries

MAX_LIST_BYTES = 1024**3
_TABLES = {".csv": ",", ".tsv": "\t"}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class UrlFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        data = _read(path)
        self.size = len(data)
        self._text = decode(data, "text/plain")[1]
        if data.startswith((b"PK\x03\x04", b"\x1f\x8b")) or self._text[:4096].count("\0") > 4:
            raise RunError(
                f"cannot read {path}: it is not plain text; save it as a UTF-8 .txt or .csv file"
            )

    def entries(self) -> Iterator[tuple[int, str]]:
        """Each with its line number."""
        lines = (match[0] for match in _LINE.finditer(self._text))
        if delimiter := _TABLES.get(self._path.suffix.lower()):
            csv.field_size_limit(MAX_LIST_BYTES)
            return table_entries(lines, delimiter)
        return line_entries(lines)


def _read(path: Path) -> bytes:
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MAX_LIST_BYTES + 1)
        elif path.stat().st_size <= MAX_LIST_BYTES:
            with path.open("rb") as file:
                data = file.read(MAX_LIST_BYTES + 1)
        else:
            data = None
    except OSError as error:
        raise RunError(f"cannot read {path}: {describe(error)}") from None
    if data is None or len(data) > MAX_LIST_BYTES:
        raise RunError(f"cannot read {path}: a list may be 1 GB at most")
    return data
