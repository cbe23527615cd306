"""Plain text, CSV, JSON and XML. A link is a URL that is written out in full."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from crawlerproj.inputs.formats import document_format
from crawlerproj.inputs.parsed import Parsed
from crawlerproj.inputs.source import Source
from crawlerproj.rules.mentions import Mention
from crawlerproj.rules.text import decode

# Brackets belong to a URL only in pairs, and one with a {placeholder} is no link.
_URL = re.compile(
    r"""https?://(?:[^\s<>"`{}()\[\]\u2018-\u201f\u3001\u3002\uff0c]|[(\[][^\s"()\[\]]*+[)\]])++"""
    r"(?!\{)",
    re.IGNORECASE,
)


def parse(source: Source) -> Parsed:
    text = decode(source.body, f"text/plain;{source.content_type.partition(';')[2]}")[1]
    mentions = []
    for offset, value in _values(text, document_format(source.url, source.media_type)):
        for match in _URL.finditer(value):
            url, start = match[0].rstrip(".,;:!?'*"), offset + match.start()
            mentions.append(Mention(url, start, start + len(url)))
    parsed = Parsed(source, mentions)
    parsed.text = text
    return parsed


def _values(text: str, format: str | None) -> Iterator[tuple[int, str]]:
    """The pieces that no URL reaches beyond, with their offsets."""
    if format == "json":
        for match in re.finditer(r'"(?:[^"\\]|\\.)*+"?', text):
            with suppress(ValueError):
                yield match.start() + 1, json.loads(match[0]).encode(errors="replace").decode()
    elif format == "csv":
        delimiter = max(",;\t|", key=re.sub(r'"[^"]*"', "", text[:10_000]).count)
        cells = re.finditer(f'"(?:[^"]|"")*+"|[^{delimiter}\r\n]+', text)
        yield from ((cell.start(), cell[0]) for cell in cells)
    elif format != "xml":  # Most URLs in XML are the names of namespaces.
        yield 0, text
