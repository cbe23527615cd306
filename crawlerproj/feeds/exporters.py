"""The feed formats. A spider's own columns come first, and then the fields that pipelines added."""

import codecs
import csv
import json
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any, Self

from scrapy import exporters
from scrapy.crawler import Crawler

from crawlerproj.escaping import csv_cell, xml_text
from crawlerproj.items import Row
from crawlerproj.run.status import run_of

_BASE_OPTIONS = {"encoding", "fields_to_export", "export_empty_fields", "indent"}


class _RowExporter(exporters.BaseItemExporter):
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
            return item.cells().items()  # Scrapy would inspect the item again for every field.
        found = super().get_serialized_fields(item, default_value, include_empty)
        return {**dict.fromkeys(self.columns), **dict(found)}.items()


class JsonExporter(_RowExporter, exporters.JsonItemExporter):
    def finish_exporting(self) -> None:
        self.file.write(b"]\n" if self.first_item else b"\n]\n")


class JsonLinesExporter(_RowExporter, exporters.JsonLinesItemExporter):
    pass


class XmlExporter(_RowExporter, exporters.XmlItemExporter):
    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        return [(name, _for_xml(value)) for name, value in super().get_serialized_fields(item)]


class CsvExporter(_RowExporter):
    """Writes the header even if there are no rows.

    If items may bring new fields, the rows wait in a temporary file until the header is known.
    """

    _may_grow = False
    _row_class: type[Row] | None = None
    """Rows of this class have exactly the header's columns, which makes them faster to write."""
    _waiting: IO[str] | None = None
    _say: Callable[[str], None] = print

    def __init__(
        self, file: Any, include_headers_line: bool = True, join_multivalued: str = ",", **more: Any
    ) -> None:
        super().__init__(**{name: more.pop(name) for name in _BASE_OPTIONS & more.keys()})
        self._separator = join_multivalued
        self._old_header: Sequence[str] = getattr(file, "header", ())
        self._needs_header = include_headers_line and not self._old_header
        stream = codecs.getwriter(self.encoding or "utf-8")(file, "backslashreplace")
        self._write = csv.writer(stream, **more).writerow

    @classmethod
    def from_crawler(cls, crawler: Crawler, *arguments: Any, **options: Any) -> Self:
        exporter = super().from_crawler(crawler, *arguments, **options)
        exporter._may_grow = bool(crawler.settings["ITEM_PIPELINES"]) or not exporter.columns
        exporter._row_class = getattr(crawler.spider, "row_class", None)
        exporter._say = run_of(crawler).say
        return exporter

    def start_exporting(self) -> None:
        self._names = header_of(self._old_header or self.fields_to_export or self.columns)
        self._seen = set(self._names)
        if self.fields_to_export is not None or self._names != self.columns:
            self._row_class = None
        if self._may_grow and not (self.fields_to_export or self._old_header):
            self._waiting = tempfile.TemporaryFile("w+")  # noqa: SIM115
        elif self._needs_header:
            self._write(map(self._cell, self._names))

    def export_item(self, item: Any) -> None:
        if type(item) is self._row_class and not vars(item):
            values = item.column_values()
        else:
            named = dict(self.get_serialized_fields(item))
            if not self._seen.issuperset(named):
                self._add_columns([name for name in named if name not in self._seen])
            values = [*map(named.get, self._names)]
        cells = [each if each is None or type(each) is int else self._cell(each) for each in values]
        if self._waiting is None:
            self._write(cells)
        else:
            print(json.dumps(cells, default=str), file=self._waiting)

    def finish_exporting(self) -> None:
        if self._waiting is None:
            return
        if self._needs_header and self._names:
            self._write(map(self._cell, self._names))
        with self._waiting as waiting:
            waiting.seek(0)
            for cells in map(json.loads, waiting):
                self._write(cells + [None] * (len(self._names) - len(cells)))

    def _add_columns(self, names: list[str]) -> None:
        self._seen.update(names)
        if self._waiting is None:
            self._say(f"the CSV feed has no column for {', '.join(names)}; -O makes a new one")
        else:
            self._names += names
            self._row_class = None

    def _cell(self, value: Any) -> Any:
        if isinstance(value, str):
            return csv_cell(value)
        if isinstance(value, list | tuple):
            return csv_cell(self._separator.join(map(str, value)))
        return csv_cell(value.decode(errors="replace")) if isinstance(value, bytes) else value


def columns_of(crawler: Crawler) -> list[str]:
    """A plain spider has no fixed columns."""
    row_class: type[Row] | None = getattr(crawler.spider, "row_class", None)
    return (
        [*row_class.columns(), *getattr(crawler.spider, "extra_columns", ())] if row_class else []
    )


def header_of(fields: Mapping[str, str] | Iterable[str] | None) -> list[str]:
    return list(fields.values() if isinstance(fields, Mapping) else fields or ())


def _for_xml(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _for_xml(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_for_xml, value)]
    return "" if value is None else xml_text(str(value))
