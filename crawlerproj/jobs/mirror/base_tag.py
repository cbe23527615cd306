"""Makes a page work from disk: an absolute <base>, and its encoding declared within the file."""

import codecs
import re
from collections.abc import Callable
from html import escape
from typing import NamedTuple

from w3lib.encoding import html_body_declared_encoding, read_bom

from crawlerproj.rules.links import base_url
from crawlerproj.rules.mentions import marked_tree, offset_of
from crawlerproj.rules.text import decode

_TAG_REST = r"""(?:=\s*+(?:"[^"]*+"|'[^']*+')|[^>])*+>"""
_FILLER = r"(?:\s|<!--(?:-?>|.*?--!?>)|<\?[^>]*+>)*+"
# The new tags go after these, since a doctype must come first and <head> has attributes to lose.
_PROLOGUE = re.compile(
    rf"(?:{_FILLER}<!doctype[^>]*+>)?(?:{_FILLER}<html(?=[\s/>]){_TAG_REST})?"
    rf"(?:{_FILLER}<head(?=[\s/>]){_TAG_REST})?",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_XML_DECLARATION = re.compile(r"(?:<\?xml[^>]*+>)?")
_ATTRIBUTE = re.compile(
    r"""[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""", re.ASCII
)
_BASE = re.compile(rb"<\0?b\0?a\0?s\0?e", re.IGNORECASE)  # Also in UTF-16.
# Python's names for encodings, where browsers know them by another.
_LABELS = {
    "big5hkscs": "big5",
    "cp874": "windows-874",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "euc_jp": "euc-jp",
    "iso2022_jp": "iso-2022-jp",
    "iso8859-16": "iso-8859-16",
    "mac-cyrillic": "x-mac-cyrillic",
    "mac-roman": "macintosh",
}
_UTF16_BOMS = {"utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}
ExistingBase = tuple[int, int, str]
"""Where the href of the governing <base> starts and ends, and its absolute URL."""


class _View(NamedTuple):
    """A page with readable markup, which turns back into exactly the same bytes."""

    bom: bytes
    text: str
    codec: str
    odd_byte: bytes


def existing_base(body: bytes, content_type: str, url: str) -> ExistingBase | None:
    """Apart from `with_base`, because it may parse the page."""
    if not _BASE.search(body):
        return None
    encoding, decoded = decode(body, content_type)
    if (span := _existing_href(_view(body, encoding).text)) is None:
        return None
    return *span, base_url(marked_tree(decoded), url)


def with_base(body: bytes, content_type: str, url: str, existing: ExistingBase | None) -> bytes:
    """Every byte that is not added, or part of an existing base's href, stays as it is."""

    def add_base(text: str, head: int) -> str:
        if existing is None:
            return f'{text[:head]}<base href="{_quoted(url)}">{text[head:]}'
        start, end, absolute = existing
        return f'{text[:start]}href="{_quoted(absolute)}"{text[end:]}'

    return with_encoding(body, content_type, add_base)


def with_encoding(
    body: bytes, content_type: str, change: Callable[[str, int], str] = lambda text, head: text
) -> bytes:
    """Declares the encoding if the file alone would not tell it. `change` gets the head's start."""
    encoding, decoded = decode(body, content_type)
    bom, text, codec, odd_byte = _view(body, encoding)
    text = change(text, head := _head_start(text))
    reads_as_ascii = decoded.isascii() and len(decoded) == len(body)
    if not (bom or reads_as_ascii or _declares(text, encoding)):
        text = f'{text[:head]}<meta charset="{_LABELS.get(encoding, encoding)}">{text[head:]}'
    return bom + text.encode(codec, "surrogatepass") + odd_byte


def _view(body: bytes, encoding: str) -> _View:
    bom, codec, odd_byte = read_bom(body)[1] or b"", "latin-1", b""
    data = body[len(bom) :]
    if encoding in _UTF16_BOMS:
        codec, bom = encoding, _UTF16_BOMS[encoding]
        data, odd_byte = data[: len(data) // 2 * 2], data[len(data) // 2 * 2 :]
    return _View(bom, data.decode(codec, "surrogatepass"), codec, odd_byte)


def _head_start(text: str) -> int:
    ends = (pattern.match(text) for pattern in (_PROLOGUE, _XML_DECLARATION))
    return max(match.end() for match in ends if match)


def _existing_href(text: str) -> tuple[int, int] | None:
    """The span of the href attribute of the <base> that governs the page."""
    node = marked_tree(text).css_first("base[href]")
    if node is None or (offset := offset_of(node)) is None:
        return None
    position = offset + len("<base")
    while attribute := _ATTRIBUTE.match(text, position):
        if attribute[1].lower() == "href":
            return attribute.start(1), attribute.end()
        position = attribute.end()
    return None


def _declares(text: str, encoding: str) -> bool:
    """Within the 1024 bytes that every browser looks at."""
    return html_body_declared_encoding(text[:1024].encode("latin-1") + b" ") == encoding


def _quoted(url: str) -> str:
    return escape(url).encode("ascii", "xmlcharrefreplace").decode()
