"""The feed formats."""

import csv
from codecs import getincrementalencoder
from collections.abc import Iterable, Mapping
from io import StringIO
from typing import Any

from scrapy.exporters import (
    BaseItemExporter,
    JsonItemExporter,
    JsonLinesItemExporter,
    XmlItemExporter,
)

from crawlerproj.items import Row
from crawlerproj.rules.escaping import csv_cell, xml_text


class _RowExporter(BaseItemExporter):
    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        """Scrapy's general way inspects the item anew for every field."""
        if isinstance(item, Row) and isinstance(self.fields_to_export, list):
            return [(name, getattr(item, name, None)) for name in self.fields_to_export]
        return super().get_serialized_fields(item, default_value, include_empty=True)


class JsonExporter(_RowExporter, JsonItemExporter):
    def finish_exporting(self) -> None:
        self.file.write(b"]\n" if self.first_item else b"\n]\n")


class JsonLinesExporter(_RowExporter, JsonLinesItemExporter):
    pass


class XmlExporter(_RowExporter, XmlItemExporter):
    def get_serialized_fields(
        self, item: Any, default_value: Any = None, include_empty: bool | None = None
    ) -> Iterable[tuple[str, Any]]:
        fields = super().get_serialized_fields(item)
        return [(name, "" if value is None else xml_text(str(value))) for name, value in fields]


class CsvExporter(_RowExporter):
    """Writes its header before the first row, so that a feed with no rows has one too."""

    def __init__(self, file: Any, include_headers_line: bool = True, **options: Any) -> None:
        self._configure(options, dont_fail=True)
        self._file = file
        self._needs_header = include_headers_line and not getattr(file, "has_header", False)
        self._line = StringIO()
        self._writer = csv.writer(self._line, **options)
        self._encoder = getincrementalencoder(self.encoding or "utf-8")("backslashreplace")

    def start_exporting(self) -> None:
        if self._needs_header:
            self._write(header_of(self.fields_to_export))

    def export_item(self, item: Any) -> None:
        values = (value for _, value in self.get_serialized_fields(item))
        self._write([csv_cell(value) if isinstance(value, str) else value for value in values])

    def _write(self, cells: list[Any]) -> None:
        self._writer.writerow(cells)
        self._file.write(self._encoder.encode(self._line.getvalue()))
        self._line.seek(0)
        self._line.truncate()


def header_of(fields: Mapping[str, str] | Iterable[str] | None) -> list[str]:
    return list(fields.values() if isinstance(fields, Mapping) else fields or ())
