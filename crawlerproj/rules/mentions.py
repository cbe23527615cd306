"""Where in an HTML page each link stands.

Lexbor keeps no positions. So every tag that could hold a link gets its offset as an attribute,
and the page is parsed again. The parser, and not a pattern, still decides what is a link.
"""

import re
import string
from collections.abc import Callable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.rules.links import LINK_TAGS, Kind, references
from crawlerproj.rules.markup import parse_html

IGNORING_ATTRIBUTE = "data-proofer-ignore"
_MARK = "crawlerproj-offset"
_MARK_IN_TEXT = re.compile(f" {_MARK}=[0-9]+ ")
_TAG_START = re.compile(
    rf"<(?:(?:base|{'|'.join(LINK_TAGS)})(?=[\s/>])"
    # Any other tag is marked if it may have style= or background=, or holds a "<".
    r"|[a-z][^\s/<>]*+(?!>)(?=(?:[^<=]*+=)+?(?<=yle=|und=|..\s=)|[^<>]*+<))",
    re.IGNORECASE | re.ASCII,
)
START_TAG = re.compile(r"""<(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?+)*+>?""")
_MAX_TEXT = 200
_IN_WORDS = string.ascii_letters + string.digits + string.punctuation


class Mention(NamedTuple):
    """One link in a document. The offsets count characters, and are -1 if they are unknown."""

    written: str
    start: int
    end: int
    text: str = ""
    is_ignored: bool = False
    """The document itself asks that it is not checked."""


def marked_tree(text: str, content_type: str = "") -> LexborHTMLParser:
    marked = _TAG_START.sub(lambda tag: f"{tag[0]} {_MARK}={tag.start()} ", text)
    return parse_html(marked, content_type)


def offset_of(node: LexborNode) -> int | None:
    """Where an element of a marked tree starts."""
    mark = node.attrs.get(_MARK) or ""
    return int(mark) if mark.isascii() and mark.isdigit() and len(mark) < 15 else None


def html_mentions(
    text: str, tree: LexborHTMLParser, wanted: Callable[[str], bool] = lambda written: True
) -> Iterator[Mention]:
    """`tree` is the marked tree of `text`."""
    ignored = set()
    if IGNORING_ATTRIBUTE in text:
        marked = tree.css(f"[{IGNORING_ATTRIBUTE}], [{IGNORING_ATTRIBUTE}] *")
        ignored = {node.mem_id for node in marked}
    for node, reference in references(tree, Kind.ALL):
        if wanted(written := unmarked(reference)):
            start = end = -1
            if (offset := offset_of(node)) is not None and (tag := START_TAG.match(text, offset)):
                start, end = tag.span()
            yield Mention(written, start, end, _label(node), node.mem_id in ignored)


def unmarked(text: str) -> str:
    return _MARK_IN_TEXT.sub("", text) if _MARK in text else text


def short_label(text: str) -> str:
    """A word is never cut, because half of a secret would not be masked."""
    label = " ".join(text[: 10 * _MAX_TEXT].split())
    return label if len(label) <= _MAX_TEXT else label[:_MAX_TEXT].rstrip(_IN_WORDS).rstrip()


def _label(node: LexborNode) -> str:
    text = node.attrs.get("alt") or ""
    if node.tag == "a" and not (text := node.text().strip()):
        image = node.css_first("img[alt]")
        text = (image.attrs.get("alt") if image is not None else None) or ""
    return unmarked(text[: 10 * _MAX_TEXT])
