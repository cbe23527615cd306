"""The table of input formats. A new one is a row here, and a module of that name with `parse`."""

from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class InputFormat(NamedTuple):
    endings: Mapping[str, tuple[str, ...]] = {}
    """The file endings of each of its media types."""
    is_page: bool = False
    """It has anchors, and counts as a visited page."""
    is_source: bool = False
    """It is read in a source tree, and not on a site."""
    goes_by_name: bool = False
    """Servers often send it with a generic type, so the file's ending decides."""
    can_fix: bool = False
    """Its module also has `editable`."""
    is_document: bool = False
    """It is read with `documents=true`."""
    module: str = ""
    """The module that it shares with other formats, in place of one of its own name."""


_office = partial(InputFormat, is_document=True, module="office")
_text = partial(InputFormat, is_document=True, module="text")
_OOXML = "application/vnd.openxmlformats-officedocument."
_ODF = "application/vnd.oasis.opendocument."
FORMATS = {
    "html": InputFormat(
        {"text/html": (".html", ".htm", ".shtml"), "application/xhtml+xml": (".xhtml",)},
        is_page=True,
        can_fix=True,
    ),
    "markdown": InputFormat(
        {"text/markdown": (".md", ".markdown", ".mdown", ".mkd", ".mkdn", ".mdx")},
        is_page=True,
        is_source=True,
        goes_by_name=True,
        can_fix=True,
        is_document=True,
    ),
    "notebook": InputFormat(
        {"application/x-ipynb+json": (".ipynb",)}, is_page=True, is_source=True, goes_by_name=True
    ),
    "css": InputFormat({"text/css": (".css",)}),
    "svg": InputFormat({"image/svg+xml": (".svg",)}),
    "manifest": InputFormat({"application/manifest+json": (".webmanifest",)}, goes_by_name=True),
    "pdf": InputFormat({"application/pdf": (".pdf",)}, is_page=True, is_document=True),
    "word": _office(
        {f"{_OOXML}wordprocessingml.document": (".docx", ".docm"), "application/msword": (".doc",)}
    ),
    "powerpoint": _office(
        {
            f"{_OOXML}presentationml.presentation": (".pptx", ".pptm", ".ppsx"),
            "application/vnd.ms-powerpoint": (".ppt", ".pps"),
        }
    ),
    "excel": _office(
        {f"{_OOXML}spreadsheetml.sheet": (".xlsx", ".xlsm"), "application/vnd.ms-excel": (".xls",)}
    ),
    "opendocument": _office(
        {_ODF + kind: (f".od{kind[0]}",) for kind in ("text", "spreadsheet", "presentation")}
    ),
    "csv": _text({"text/csv": (".csv",), "text/tab-separated-values": (".tsv",)}),
    "json": _text({"application/json": (".json",), "application/x-ndjson": (".jsonl", ".ndjson")}),
    "xml": _text({"application/xml": (".xml",), "text/xml": ()}),
    "text": _text({"text/plain": (".txt",), "application/yaml": (".yaml", ".yml")}),
    # These two are recognised by where they are found, and not by their type.
    "sitemap": InputFormat(),
    "redirects_file": InputFormat(),
}

UNKNOWN = "application/octet-stream"
DOCUMENT_LIBRARIES = ("pypdfium2", "anydoc")
_ALL = [(kind, name, row) for name, row in FORMATS.items() for kind in row.endings]
BY_MEDIA_TYPE = {kind: name for kind, name, row in _ALL if row.is_source or not row.is_document}
"""The formats that are read without `documents=true`."""
_DOCUMENTS = {kind: name for kind, name, row in _ALL if row.is_document}
SOURCE_TYPES = {kind for kind, name in BY_MEDIA_TYPE.items() if FORMATS[name].is_source}
_TYPE_BY_ENDING = {end: kind for kind, _, row in _ALL for end in row.endings[kind]}
_SCRIPT_TYPES = {"js": "text/javascript", "mjs": "text/javascript", "wasm": "application/wasm"}
_OTHER_SOURCES = (".rst", ".adoc", ".asciidoc", ".org", ".textile", ".tex", ".qmd", ".rmd")


@cache
def module_of(name: str) -> ModuleType:
    """A run loads only the parsers that it needs."""
    return import_module(f"crawlerproj.inputs.{FORMATS[name].module or name}")


def document_format(url: str, media_type: str) -> str | None:
    """The media type decides. Where that says little, the ending of the path or query does."""
    if media_type.startswith(("text/html", "application/xhtml", "image/", "audio/", "video/")):
        return None
    kinds = [type_by_name(url.partition("?")[0]), type_by_name(url)]
    # Windows servers give Excel's type to CSV files too.
    kinds.insert(2 if media_type in ("text/plain", "application/vnd.ms-excel") else 0, media_type)
    return next(filter(None, map(_DOCUMENTS.get, kinds)), None)


def type_by_name(name: str) -> str:
    """The media type that a static web server gives a file of one of our formats."""
    if name.endswith("manifest.json"):
        return _TYPE_BY_ENDING[".webmanifest"]
    return _TYPE_BY_ENDING.get(name[name.rfind(".") :].lower(), UNKNOWN)


def served_type(name: str) -> str:
    """Like `type_by_name`, but it also knows the types that a page's scripts need."""
    if (kind := type_by_name(name)) != UNKNOWN:
        return kind
    return _SCRIPT_TYPES.get(name.rpartition(".")[2].lower(), UNKNOWN)


def is_unread_source(name: str) -> bool:
    """Whether it is a document that must be built before its links can be checked."""
    return name.lower().endswith(_OTHER_SOURCES) and type_by_name(name) == UNKNOWN
