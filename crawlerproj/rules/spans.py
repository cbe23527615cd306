"""The very characters that spell each link, so that it can be changed and nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.rules.css import css_links
from crawlerproj.rules.links import Kind, references, srcset_urls
from crawlerproj.rules.mentions import START_TAG, offset_of, unmarked

_ATTRIBUTE = re.compile(r"""([^\s/>=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""")
_ONE_URL = frozenset({"href", "xlink:href", "src", "poster", "data", "background", "content"})
_CSS_URL = re.compile(
    r"""[^"'(]*+(?:\(\s*+(?:url\(\s*+)?)?"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'((?:\\.|[^'\\])*+)'|((?:\\.|[^\s)\\])++))""",
    re.DOTALL | re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w+;")
_CR = re.compile(r"\r\n?")
_STYLE_END = re.compile(r"</style[\s/>]|\Z", re.IGNORECASE)


class Syntax(Enum):
    """What surrounds a link, which decides what must be escaped in it."""

    ATTRIBUTE = auto()
    UNQUOTED_ATTRIBUTE = auto()
    UNQUOTED_IN_MARKDOWN = auto()
    """Markdown takes fewer characters there than HTML does."""
    IN_ATTRIBUTE = auto()
    """It is part of a srcset, a style or a refresh."""
    CSS = auto()
    MARKDOWN = auto()
    ANGLED = auto()
    BARE = auto()


_UNSAFE = {
    Syntax.ATTRIBUTE: re.compile(r"""["'<>]"""),
    Syntax.UNQUOTED_ATTRIBUTE: re.compile(r"""["'<> `]"""),
    Syntax.UNQUOTED_IN_MARKDOWN: re.compile(r"""["'<> `|]"""),
    Syntax.IN_ATTRIBUTE: re.compile(r"""["'<> ()\\]|^,|,$"""),
    Syntax.CSS: re.compile(r"""["'<> ()\\]"""),
    Syntax.MARKDOWN: re.compile(r"[<> \\|`]"),
    Syntax.ANGLED: re.compile(r"[<>\\|`]"),
    Syntax.BARE: re.compile(r"""[<> \\|`]|[?!.,:;*_~'"\]]$"""),
}
_LOOKS_LIKE_AN_ENTITY = re.compile(r"&(?=#|\w+;|(?:amp|lt|gt|quot|copy|reg|para|sect|not)\b(?!=))")
_PLAIN_BRACKETS = re.compile(r"(?:[^()]++|\([^()]*+\))*+").fullmatch


class Span(NamedTuple):
    written: str
    """What the characters say, once their escapes are undone."""
    start: int
    end: int
    owner: int
    """The `start` of the mention that it belongs to."""
    syntax: Syntax


def html_spans(text: str, tree: LexborHTMLParser) -> Iterator[Span]:
    """`tree` is the marked tree of `text`."""
    by_tag: defaultdict[int | None, set[str]] = defaultdict(set)
    for node, written in references(tree, Kind.ALL):
        by_tag[offset_of(node)].add(unmarked(written))
    for owner, links in by_tag.items():
        yield from spans_in_tag(text, owner, links) if owner is not None else ()


def spans_in_tag(text: str, owner: int, links: set[str]) -> Iterator[Span]:
    """Those of `links` in the tag that starts at `owner`, or in its text if it is a <style>."""
    if not (tag := START_TAG.match(text, owner)):
        return
    element, *attributes = _ATTRIBUTE.finditer(text, owner, tag.end())
    for match in attributes:
        if not match.lastindex or match.lastindex == 1:
            continue
        name, value = match[1].lower(), match[match.lastindex]
        start, end = match.span(match.lastindex)
        if not value.isprintable() or "&" in value:
            value = _ENTITY.sub(lambda entity: unescape(entity[0]), _CR.sub("\n", value))
        if value in links and name in _ONE_URL:
            syntax = Syntax.UNQUOTED_ATTRIBUTE if match.lastindex == 4 else Syntax.ATTRIBUTE
            yield Span(value, start, end, owner, syntax)
            continue
        for written in filter(links.__contains__, _parts(name, value, links)):
            if found := _spelled(written).search(text, start, end):
                yield Span(written, *found.span(), owner, Syntax.IN_ATTRIBUTE)
                start = found.end()
    if element[1].lower() == "<style" and (last := _STYLE_END.search(text, shift := tag.end())):
        for span in css_spans(text[shift : last.start()]):
            if span.written in links:
                yield span._replace(start=span.start + shift, end=span.end + shift, owner=owner)


def css_spans(css: str) -> Iterator[Span]:
    done = 0
    for written, owner in css_links(css):
        # The strings of an image-set all have the position of the function.
        if owner < done and (later := css.find(written, done)) >= 0:
            yield Span(written, later, done := later + len(written), owner, Syntax.CSS)
        elif (match := _CSS_URL.match(css, owner)) and match.lastindex:
            start, done = match.span(match.lastindex)
            yield Span(written, start, done, owner, Syntax.CSS)


def attribute_spans(text: str, tag_start: int) -> Iterator[tuple[str, int, int]]:
    """The name of each attribute of a tag, and the stretch that it takes with its value."""
    if tag := START_TAG.match(text, tag_start):
        for match in [*_ATTRIBUTE.finditer(text, tag_start, tag.end())][1:]:
            yield match[1].lower(), *match.span()


def spelling(link: str, span: Span, text: str) -> str:
    """How to write `link` in the place of the span."""
    if span.syntax is Syntax.UNQUOTED_IN_MARKDOWN and "=" in link:
        return '"' + spelling(link, span._replace(syntax=Syntax.ATTRIBUTE), text) + '"'
    link = _UNSAFE[span.syntax].sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", link)
    if span.syntax in (Syntax.MARKDOWN, Syntax.BARE) and not _PLAIN_BRACKETS(link):
        link = link.replace("(", "%28").replace(")", "%29")
    if "&" not in link or span.syntax is Syntax.CSS:
        return link
    old = text[span.start : span.end]
    is_html = span.syntax.name.endswith(("ATTRIBUTE", "IN_MARKDOWN"))
    if "&amp;" in old or (is_html and "&" not in old):
        return link.replace("&", "&amp;")
    return _LOOKS_LIKE_AN_ENTITY.sub("&amp;", link)


def edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Each edit is a start, an end and the new text. Of two that overlap, the first is made."""
    pieces, done = [], 0
    for start, end, new in sorted(set(edits)):
        if start >= done:
            pieces += [text[done:start], new]
            done = end
    return "".join([*pieces, text[done:]])


def _parts(name: str, value: str, links: set[str]) -> Iterable[str]:
    if name in ("srcset", "imagesrcset"):
        return srcset_urls(value)
    if name == "style":
        return [each.reference for each in css_links(value)]
    return sorted(links) if name == "content" else ()


def _spelled(written: str) -> re.Pattern[str]:
    """Any character but a letter or digit may stand as an entity."""
    characters = (
        each if each.isascii() and each.isalnum() else rf"(?:&#?\w+;|{re.escape(each)})"
        for each in written
    )
    return re.compile(rf"""(?<![^\s,("'=;]){"".join(characters)}(?![^\s,)"'&>])""")
