"""Where in a document each link stands, as offsets and as lines and columns.

Lexbor keeps no positions. So every tag that could hold a link gets its offset as an attribute,
and the page is parsed again. The parser, and not a pattern, still decides what is a link.
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.rules.links import (
    LINK_TAGS,
    Kind,
    embeds,
    parse_html,
    references,
    without_plain_spans,
)
from crawlerproj.rules.text import line_starts
from crawlerproj.rules.urls import LinkResolver

IGNORING_ATTRIBUTE = "data-proofer-ignore"
_IGNORED = f"[{IGNORING_ATTRIBUTE}], [{IGNORING_ATTRIBUTE}] *"
_MARK = "crawlerproj-offset"
_MARK_IN_TEXT = re.compile(f" {_MARK}=[0-9]+ ")
_LINK_TAG = rf"(?:base|{'|'.join(LINK_TAGS)})"
# Any other tag is marked if it may have style= or background=, or if it holds a "<".
_OTHER_TAG = r"[a-z][^\s/<>]*+(?!>)(?=(?:[^<=]*+=)+?(?<=yle=|und=|..\s=)|[^<>]*+<)"
_TAG_START = re.compile(rf"(<(?:{_LINK_TAG}(?=[\s/>])|{_OTHER_TAG}))", re.IGNORECASE | re.ASCII)
# The first letters rule out most tags at a fraction of the cost.
_LINK_TAG_START = re.compile(
    rf"(<(?=[abefilmostuv](?!pa|d|m>)){_LINK_TAG})(?=[ \n>])", re.IGNORECASE | re.ASCII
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
    """The document asks that this link is not checked."""
    is_embedded: bool = False
    """It loads an image, a script or a style sheet."""


def marked_tree(
    text: str, content_type: str = "", *, only_link_tags: bool = False
) -> LexborHTMLParser:
    """`only_link_tags` is faster, but a link in the style of another tag then has no offset."""
    pieces = (_LINK_TAG_START if only_link_tags else _TAG_START).split(text)
    offsets = [*accumulate(map(len, pieces))][:-1:2]
    pieces[1::2] = [f"{tag} {_MARK}={at} " for tag, at in zip(pieces[1::2], offsets, strict=True)]
    marked = "".join(pieces)
    return parse_html(without_plain_spans(marked) if only_link_tags else marked, content_type)


def offset_of(node: LexborNode) -> int | None:
    """Where an element of a marked tree starts."""
    mark = node.attrs.get(_MARK) or ""
    return int(mark) if mark.isascii() and mark.isdigit() and len(mark) < 15 else None


def html_mentions(
    text: str,
    tree: LexborHTMLParser,
    wanted: Callable[[str], bool] = lambda written: True,
    found: Iterable[tuple[LexborNode, str]] | None = None,
) -> Iterator[Mention]:
    """`tree` is the marked tree of `text`. Give `found` if its references are at hand."""
    ignored = set()
    if IGNORING_ATTRIBUTE in text:
        ignored = {each.mem_id for each in tree.css(_IGNORED)}
    for node, reference in references(tree, Kind.ALL) if found is None else found:
        if wanted(written := unmarked(reference)):
            start = end = -1
            if (offset := offset_of(node)) is not None and (tag := START_TAG.match(text, offset)):
                start, end = tag.span()
            yield Mention(written, start, end, _label(node), node.mem_id in ignored, embeds(node))


def shows_a_mark(text: str) -> bool:
    """A mark ends up inside an attribute's value if the value holds text that looks like a tag."""
    return _MARK in text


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


class Occurrence(NamedTuple):
    """Lines and columns count from 1, and columns count characters."""

    target: str
    fragment: str
    line: int | None = None
    column: int | None = None
    text: str | None = None
    end: tuple[int, int] | None = None
    """The line and column just after it."""
    written: str = ""
    is_ignored: bool = False
    is_embedded: bool = False


def occurrences_of(
    mentions: Iterable[Mention], text: str, resolver: LinkResolver
) -> Iterator[Occurrence]:
    """The occurrences come in the order of the text."""
    lines = text.replace("\r\n", " \n").replace("\r", "\n") if "\r" in text else text
    done, place, met = 0, (1, 1), set()
    for written, start, end, label, *flags in sorted(mentions, key=lambda each: each.start):
        link = resolver.resolve(written)
        # The parser repeats a badly nested <a>, and all its copies have one offset.
        if (start, link) in met:
            continue
        met.add((start, link))
        line = column = last = None
        if start >= 0:
            line, column = place = _moved(place, lines, done, done := start)
            last = _moved(place, lines, start, end)
        yield Occurrence(*link, line, column, short_label(label) or None, last, written, *flags)


def _moved(place: tuple[int, int], lines: str, start: int, end: int) -> tuple[int, int]:
    """The line and column at the offset `end`, from those at `start`."""
    if breaks := lines.count("\n", start, end):
        return place[0] + breaks, end - lines.rfind("\n", start, end)
    return place[0], place[1] + end - start


def mentions_at(located: Iterable[tuple[str, int, int]], text: str) -> Iterator[Mention]:
    """This is for formats that know a link's line and column, but not where it ends."""
    starts = line_starts(text)
    for written, line, column in located:
        yield mention_near(written, starts[min(line, len(starts)) - 1] + column - 1, text)


def mention_near(written: str, start: int, text: str) -> Mention:
    found = text.find(written, start, start + len(written) + 100)
    return Mention(written, start, found + len(written) if found >= 0 else start + 1)
