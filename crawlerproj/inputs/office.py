"""Word, PowerPoint, Excel and OpenDocument files. anydoc tells them apart by their content."""

import re
from collections.abc import Iterator
from html import unescape
from io import BytesIO, StringIO
from typing import Any
from zipfile import ZipFile

import anydoc  # type: ignore[import-not-found, unused-ignore]

from crawlerproj.inputs.parsed import Parsed
from crawlerproj.inputs.source import Source
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.mentions import Mention
from crawlerproj.rules.urls import LinkResolver

# A password puts a modern Office file into a container with a stream of this name.
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_LINK = re.compile(
    rb"""<(?:text:a|draw:a|Relationship(?=[^<>]*/hyperlink["']))\b[^<>]*?\s(?:xlink:href|Target)="""
    rb"""(["'])(?!#|\1)([^<]*?)\1"""
)


class Office(Parsed):
    """Its text has a line for each paragraph, and for each row of a table."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        try:
            document: Any = anydoc.to_document(source.body)
            listed = [*_listed_links(source.body)]
        except anydoc.ResourceLimitError as error:
            raise FetchError(Reason.TOO_LARGE, f"over the reader's {error.limit}") from None
        except MemoryError:
            raise
        except BaseException as error:  # A panic in the library is no Exception.
            is_locked = isinstance(error, anydoc.EncryptedError) or _ENCRYPTED in source.body
            raise FetchError(Reason.ENCRYPTED if is_locked else Reason.DAMAGED) from None
        self._written = StringIO()
        for part in (document, *document.notes):
            self._write_blocks(part.blocks, "\n")
        self.text = self._written.getvalue()
        placed = {each.written.partition("#")[0] for each in self._mentions}
        self._mentions += [
            Mention(url, -1, -1) for url in listed if url.split("#")[0] not in placed
        ]

    def resolver(self) -> LinkResolver:
        """OpenDocument takes the file for a folder, so its link to a neighbour starts with ../."""
        is_folder = anydoc.format_from_bytes(self.source.body) in ("odt", "ods", "odp")
        return LinkResolver(self.source.url.partition("?")[0] + "/" * is_folder)

    def _write_blocks(self, blocks: list[Any], end: str) -> None:
        for block in blocks:
            is_title = block.kind == "heading" and not self._written.tell()
            if block.table:
                self._write_table(block.table)
            for part in block.list.items if block.list else [block]:
                self._write_blocks(part.blocks or [], end)
            if text := self._write_inlines(block.content or [block], end):
                self._written.write(end)
                self.title = self.title or " ".join(text.split()) * is_title

    def _write_table(self, table: Any) -> None:
        for row in table.grid:
            start = self._written.tell()
            for cell in filter(None, (slot.cell for slot in row)):
                self._write_blocks(cell.blocks, " " if table.kind == "data" else "\n")
            if (end := self._written.tell()) > start:
                self._written.seek(end - 1)
                self._written.write("\n")

    def _write_inlines(self, inlines: list[Any], line_break: str) -> str:
        pieces = []
        for inline in inlines:
            start = self._written.tell()
            if inline.kind == "link":
                text = self._write_inlines(inline.content, line_break)
                if inline.target.kind != "anchor":
                    self._mentions += [Mention(inline.target.value, start, start + len(text), text)]
            else:
                text = line_break if inline.kind == "line_break" else inline.text or ""
                self._written.write(text.replace("\xa0", " "))
            pieces.append(text)
        return "".join(pieces)


def _listed_links(body: bytes) -> Iterator[str]:
    """anydoc omits the links of Excel's cells, and of pictures, footers and code."""
    if body.startswith(b"PK"):
        package = ZipFile(BytesIO(body))
        for name in package.namelist():
            if name.endswith((".rels", "content.xml", "styles.xml")):
                for _, url in _LINK.findall(package.read(name)):
                    yield unescape(url.decode(errors="replace"))


parse = Office
