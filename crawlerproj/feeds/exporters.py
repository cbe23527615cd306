"""The feed formats. A spider's own columns come first, and then the fields that pipelines added."""

import csv
import json
import tempfile
from codecs import getincrementalencoder
from collections.abc import Callable, Iterable, Mapping, Sequence
from io import StringIO
from typing import IO, Any, Self

from scrapy.crawler import Crawler
from scrapy.exporters import (
    BaseItemExporter,
    JsonItemExporter,
    JsonLinesItemExporter,
    XmlItemExporter,
)

from crawlerproj.escaping import csv_cell, xml_text
from crawlerproj.items import Row
from crawlerproj.run.status import run_of


class _RowExporter(BaseItemExporter):
    columns: Sequence[str] = ()

    @classmethod
    def from_crawler(cls, crawler: Crawler, *arguments: Any, **options: Any) -> Self:
        exporter = cls(*arguments, **options)
        exporter.columns = columns_of(crawler)
        return exporter

    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        if self.fields_to_export is not None:
            include_empty = include_empty or bool(self.columns) or None
            return super().get_serialized_fields(item, default_value, include_empty)
        if isinstance(item, Row):
            return item.cells().items()  # Scrapy's way inspects the item anew for every field.
        found = super().get_serialized_fields(item, default_value, include_empty)
        return {**dict.fromkeys(self.columns), **dict(found)}.items()


class JsonExporter(_RowExporter, JsonItemExporter):
    def finish_exporting(self) -> None:
        self.file.write(b"]\n" if self.first_item else b"\n]\n")


class JsonLinesExporter(_RowExporter, JsonLinesItemExporter):
    pass


class XmlExporter(_RowExporter, XmlItemExporter):
    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        return [(name, _for_xml(value)) for name, value in super().get_serialized_fields(item)]


class CsvExporter(_RowExporter):
    """A feed with no rows has its header too.

    Where an item may bring a new field at any time, the rows wait until the header is known.
    """

    may_grow = False
    _row_class: type[Row] | None = None

    def __init__(
        self,
        file: Any,
        include_headers_line: bool = True,
        join_multivalued: str = ",",
        **options: Any,
    ) -> None:
        self._configure(options, dont_fail=True)
        self._file = file
        self._separator = join_multivalued
        self._names: list[str] = list(getattr(file, "header", ()))
        self._is_appending = bool(self._names)
        self._needs_header = include_headers_line and not self._is_appending
        self._waiting: IO[str] | None = None
        self._line = StringIO()
        self._writer = csv.writer(self._line, **options)
        self._encoder = getincrementalencoder(self.encoding or "utf-8")("backslashreplace")
        self._say: Callable[[str], None] = print

    @classmethod
    def from_crawler(cls, crawler: Crawler, *arguments: Any, **options: Any) -> Self:
        exporter = super().from_crawler(crawler, *arguments, **options)
        exporter.may_grow = bool(crawler.settings["ITEM_PIPELINES"]) or not exporter.columns
        exporter._row_class = getattr(crawler.spidercls, "row_class", None)
        exporter._say = run_of(crawler).say
        return exporter

    def start_exporting(self) -> None:
        self._names = self._names or header_of(self.fields_to_export or self.columns)
        self._known = set(self._names)
        self._names_are_columns = self.fields_to_export is None and self._names == self.columns
        if self.may_grow and not (self.fields_to_export or self._is_appending):
            self._waiting = tempfile.TemporaryFile("w+")  # noqa: SIM115
        elif self._needs_header:
            self._write_header()

    def export_item(self, item: Any) -> None:
        values: Iterable[Any]
        if type(item) is self._row_class and self._names_are_columns and not vars(item):
            values = item.column_values()
        else:
            named = dict(self.get_serialized_fields(item))
            if not self._known.issuperset(named):
                self._admit([name for name in named if name not in self._known])
            values = map(named.get, self._names)
        cells = [each if each is None or type(each) is int else self._cell(each) for each in values]
        if self._waiting is None:
            self._write(cells)
        else:
            print(json.dumps(cells, default=str), file=self._waiting)

    def finish_exporting(self) -> None:
        if self._waiting is None:
            return
        if self._needs_header and self._names:
            self._write_header()
        with self._waiting as waiting:
            waiting.seek(0)
            for cells in map(json.loads, waiting):
                self._write(cells + [None] * (len(self._names) - len(cells)))

    def _admit(self, names: list[str]) -> None:
        self._known.update(names)
        if self._waiting is None:
            self._say(f"the CSV feed has no column for {', '.join(names)}; -O makes a new one")
        else:
            self._names += names
            self._names_are_columns = False

    def _cell(self, value: Any) -> Any:
        if isinstance(value, str):
            return csv_cell(value)
        if isinstance(value, list | tuple):
            return csv_cell(self._separator.join(map(str, value)))
        return csv_cell(value.decode(errors="replace")) if isinstance(value, bytes) else value

    def _write_header(self) -> None:
        self._write([*map(self._cell, self._names)])

    def _write(self, cells: list[Any]) -> None:
        self._writer.writerow(cells)
        self._file.write(self._encoder.encode(self._line.getvalue()))
        self._line.seek(0)
        self._line.truncate()


def columns_of(crawler: Crawler) -> list[str]:
    """A plain spider has none."""
    row_class: type[Row] | None = getattr(crawler.spidercls, "row_class", None)
    return row_class.columns() if row_class else []


def header_of(fields: Mapping[str, str] | Iterable[str] | None) -> list[str]:
    return list(fields.values() if isinstance(fields, Mapping) else fields or ())


def _for_xml(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _for_xml(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_for_xml, value)]
    return "" if value is None else xml_text(str(value))
