"""Reads probe's list of URLs."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from crawlerproj.arguments.text_files import MAX_FILE_BYTES, read_text_file
from crawlerproj.jobs.probe.url_list import line_entries, table_entries

_TABLES = {".csv": ",", ".tsv": "\t"}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class UrlFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text, self.size = read_text_file(path)

    def entries(self) -> Iterator[tuple[int, str]]:
        """Each with its line number."""
        lines = (match[0] for match in _LINE.finditer(self._text))
        if delimiter := _TABLES.get(self._path.suffix.lower()):
            csv.field_size_limit(MAX_FILE_BYTES)
            return table_entries(lines, delimiter)
        return line_entries(lines)
