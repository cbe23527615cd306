"""Searches a body. This runs in a parser process, so it must not import Scrapy."""

import marshal
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import AnyStr

from selectolax.lexbor import LexborNode

from crawlerproj.inputs.formats import module_of
from crawlerproj.inputs.source import Source
from crawlerproj.rules.links import Kind
from crawlerproj.rules.patterns import compile_pattern
from crawlerproj.rules.selection import BLOCKS, CELLS, PREFORMATTED, ancestors, selected
from crawlerproj.rules.text import line_blocks, split_lines


def searched(
    page: Source,
    pattern: str,
    *,
    regex: bool,
    ignore_case: bool,
    invert: bool,
    list_urls: bool,
    visible_only: bool,
    with_links: bool,
    select: str | None,
    format: str | None,
) -> tuple[tuple[str, ...], bool, bytes]:
    """Returns the links, whether `select` matched, and the texts if they will produce output.

    The texts are marshalled pairs of a URL's fragment and what stands there.
    """
    links = page.targets(Kind.HREF) if with_links and page.is_html else ()
    parts = []
    if page.is_html and (select or visible_only):
        parts = selected(page.tree, select or ":root")
        shown = (visible_text(part) if visible_only else part.html for part in parts)
        texts = ["\n".join(filter(None, shown))]
    else:
        texts = module_of(format).parse(page).texts if format else [page.text]
    matcher = _cached_matcher(pattern, regex=regex, ignore_case=ignore_case)
    if list_urls:
        found = [("", "")] * (any(any(matcher.select(text)) for text in texts) != invert)
    else:
        found = [
            (f"#page={number}" if format == "pdf" else "", text)
            for number, text in enumerate(texts, 1)
            if any(matcher.select(text, invert=invert))
        ]
    return links, bool(parts), marshal.dumps(found) if found else b""


class Matcher:
    def __init__(self, pattern: str, *, regex: bool = False, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        self._needle = self._fold(pattern)
        self._regex = None
        if regex:
            self._regex = compile_pattern(self._one_i(pattern), ignore_case=ignore_case)
        self._literal = re.compile(re.escape(pattern), re.IGNORECASE if ignore_case else 0)

    def select(self, text: str, *, invert: bool = False) -> Iterator[tuple[int, str]]:
        """Gives the matching lines, or with `invert` the others, numbered from 1."""
        if not (invert or self._regex or self._needle in self._fold(text)):
            return
        first = 1
        for block in line_blocks(text):
            lines = split_lines(block)
            for number, (line, hit) in enumerate(zip(lines, self._hits(block), strict=True), first):
                if hit != invert:
                    yield number, line
            first += len(lines)

    def pieces(self, line: str) -> list[str]:
        """Splits the line into pieces that alternate between plain text and matches."""
        if self._regex is None:
            return _cut(line, [each.span() for each in self._literal.finditer(line)])
        data = line.encode()
        spans = [each.span() for each in self._regex.finditer(data)]
        return [piece.decode(errors="replace") for piece in _cut(data, spans)]

    def _hits(self, block: str) -> Iterator[bool]:
        if self._regex is None:
            return (self._needle in line for line in split_lines(self._fold(block)))
        search = self._regex.search
        return (search(line.encode()) is not None for line in split_lines(self._one_i(block)))

    def _fold(self, text: str) -> str:
        return self._one_i(text).casefold() if self._ignore_case else text

    def _one_i(self, text: str) -> str:
        """Maps the Turkish dotted and dotless I to i, which Unicode's case folding does not do."""
        return text.replace("\u0130", "i").replace("\u0131", "i") if self._ignore_case else text


def _cut(whole: AnyStr, spans: list[tuple[int, int]]) -> list[AnyStr]:
    edges = [0, *(edge for span in spans if span[0] < span[1] for edge in span), len(whole)]
    return [whole[start:end] for start, end in pairwise(edges)]


_UNSEEN = frozenset({"script", "style", "template", "iframe", "noembed", "noframes"})
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")


def visible_text(top: LexborNode) -> str:
    pieces = []
    is_preformatted = any(each.tag in PREFORMATTED for each in ancestors(top))
    # This uses a stack, because pages can nest deeper than Python's recursion limit.
    stack: list[tuple[LexborNode | str | None, bool]] = [(top, is_preformatted)]
    while stack:
        node, keep_breaks = stack.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node is not None:
            stack.append((None if node is top else node.next, keep_breaks))
            if node.is_text_node:
                text = node.text_content or ""
                pieces.append(text if keep_breaks else text.replace("\n", " "))
            elif node.is_element_node and node.tag not in _UNSEEN and "hidden" not in node.attrs:
                edge = "\n" if node.tag in BLOCKS else " " if node.tag in CELLS else ""
                pieces.append(edge)
                stack.append((edge, False))
                stack.append((node.first_child, keep_breaks or node.tag in PREFORMATTED))
    lines = (_SPACES.sub(" ", line).strip(" ") for line in "".join(pieces).split("\n"))
    return "\n".join(line for line in lines if line)


_cached_matcher = cache(Matcher)
