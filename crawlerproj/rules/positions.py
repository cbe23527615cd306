"""Where in the source each link stands.

Lexbor keeps no positions. So every tag that could hold a link gets its offset as an attribute,
and the page is parsed again: the parser, not a pattern, still decides what is a link.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.rules.css import css_links
from crawlerproj.rules.links import LINK_TAGS, Kind, base_url, references
from crawlerproj.rules.markup import parse_html
from crawlerproj.rules.sitemaps import locations
from crawlerproj.rules.text import decode
from crawlerproj.rules.urls import LinkResolver

_MARK = "crawlerproj-offset"
_MARK_IN_TEXT = re.compile(f" {_MARK}=[0-9]+ ")
_TAG_START = re.compile(
    rf"<(?:(?:base|{'|'.join(LINK_TAGS)})(?=[\s/>])"
    r"|[a-z][^\s/<>]*+(?=[^<]*?style\s*=|[^<>]*+<))",
    re.IGNORECASE | re.ASCII,
)
_MAX_TEXT = 200
LinkFilter = Callable[[str, str], bool]
"""From a target and a fragment."""


class Occurrence(NamedTuple):
    target: str
    fragment: str
    line: int | None
    column: int | None
    text: str | None


def marked_tree(text: str, content_type: str = "") -> LexborHTMLParser:
    marked = _TAG_START.sub(lambda tag: f"{tag[0]} {_MARK}={tag.start()} ", text)
    return parse_html(marked, content_type)


def offset_of(node: LexborNode) -> int | None:
    """Where an element of a marked tree starts."""
    mark = node.attrs.get(_MARK) or ""
    return int(mark) if mark.isascii() and mark.isdigit() and len(mark) < 15 else None


def html_occurrences(
    body: bytes, content_type: str, url: str, wanted: LinkFilter
) -> Iterator[Occurrence]:
    """In source order. Lines and columns count from 1, columns in characters."""
    encoding, text = decode(body, content_type)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    tree = marked_tree(text, content_type)
    resolver = LinkResolver(base_url(tree, url), encoding)
    found: dict[tuple[int, str, str], LexborNode] = {}
    for node, reference in references(tree, Kind.ALL):
        target, fragment = resolver.resolve(_unmarked(reference))
        if wanted(target, fragment):
            offset = offset_of(node)
            # The parser repeats a badly nested <a>; all its copies carry one offset.
            found.setdefault((-1 if offset is None else offset, target, fragment), node)
    line, line_start, counted = 1, 0, 0
    for (offset, target, fragment), node in sorted(found.items(), key=lambda each: each[0][0]):
        if offset < 0:
            yield Occurrence(target, fragment, None, None, _label(node))
            continue
        line += text.count("\n", counted, offset)
        line_start = text.rfind("\n", counted, offset) + 1 or line_start
        counted = offset
        yield Occurrence(target, fragment, line, offset - line_start + 1, _label(node))


def css_occurrences(
    body: bytes, content_type: str, url: str, wanted: LinkFilter
) -> Iterator[Occurrence]:
    return _occurrences(css_links(decode(body, content_type)[1]), url, wanted)


def sitemap_occurrences(
    body: bytes, content_type: str, url: str, wanted: LinkFilter
) -> Iterator[Occurrence]:
    return _occurrences(locations(body) or (), url, wanted)


def _occurrences(
    located: Iterable[tuple[str, int, int]], url: str, wanted: LinkFilter
) -> Iterator[Occurrence]:
    resolver = LinkResolver(url)
    for written, line, column in located:
        if wanted(*(link := resolver.resolve(written))):
            yield Occurrence(*link, line, column, None)


def _label(node: LexborNode) -> str | None:
    text = node.attrs.get("alt") or ""
    if node.tag == "a" and not (text := node.text().strip()):
        image = node.css_first("img[alt]")
        text = (image.attrs.get("alt") if image is not None else None) or ""
    return " ".join(_unmarked(text[: 10 * _MAX_TEXT]).split())[:_MAX_TEXT] or None


def _unmarked(text: str) -> str:
    return _MARK_IN_TEXT.sub("", text) if _MARK in text else text
