"""Changes links in a document, in the style in which they were written, and nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from html import unescape
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.rules.css import css_links
from crawlerproj.rules.links import LAZY_SOURCES, Kind, references, srcset_urls
from crawlerproj.rules.mentions import START_TAG, offset_of, unmarked
from crawlerproj.rules.patterns import lazy_compile
from crawlerproj.rules.urls import split_url

_ATTRIBUTE = lazy_compile(r"""([^\s/>=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""")
_ONE_URL = {"href", "xlink:href", "src", "poster", "data", "background", "content", *LAZY_SOURCES}
_CSS_URL = lazy_compile(
    r"""[^"'(]*+(?:\(\s*+(?:url\(\s*+)?)?"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'((?:\\.|[^'\\])*+)'|((?:\\.|[^\s)\\])++))""",
    re.DOTALL | re.IGNORECASE,
)
_ENTITY = lazy_compile(r"&#?\w+;")
_CR = lazy_compile(r"\r\n?")
_STYLE_END = lazy_compile(r"</style[\s/>]|\Z", re.IGNORECASE)
_IS_ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/\\]{2}").match
_NOT_ASCII = lazy_compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
_LOOKS_LIKE_AN_ENTITY = lazy_compile(
    r"&(?=#|\w+;|(?:amp|lt|gt|quot|copy|reg|para|sect|not)\b(?!=))"
)
_PLAIN_BRACKETS = re.compile(r"(?:[^()]++|\([^()]*+\))*+").fullmatch
Edit = tuple[int, int, str]
"""A start, an end and the new text."""


class Syntax(Enum):
    """What surrounds a link. The value matches the characters that must be escaped there."""

    ATTRIBUTE = re.compile(r"""["'<>]""")
    UNQUOTED_ATTRIBUTE = re.compile(r"""["'<> `]""")
    UNQUOTED_IN_MARKDOWN = re.compile(r"""["'<> `|]""")
    IN_ATTRIBUTE = re.compile(r"""["'<> ()\\]|^,|,$""")
    """The link is one part of a srcset, a style or a refresh."""
    CSS = re.compile(r"""["'<> ()\\]""")
    MARKDOWN = re.compile(r"[<> \\|`]")
    ANGLED = re.compile(r"[<>\\|`]")
    BARE = re.compile(r"""[<> \\|`]|[?!.,:;*_~'"\]]$""")


class Span(NamedTuple):
    """The characters that spell one link."""

    written: str
    """The link without its escapes."""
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
    """Finds `links` in the tag that starts at `owner`, and in its text if it is a <style>."""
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


def attribute_removals(text: str, tags: set[int], names: tuple[str, ...]) -> Iterator[Edit]:
    """The edits that remove the named attributes from the tags that start at those offsets."""
    for tag in filter(None, (START_TAG.match(text, start) for start in tags)):
        for match in [*_ATTRIBUTE.finditer(text, *tag.span())][1:]:
            if match[1].lower() in names:
                yield match.start() - (text[match.start() - 1] == " "), match.end(), ""


def spelling(link: str, span: Span, text: str) -> str:
    """How to write `link` in the place of the span."""
    if span.syntax is Syntax.UNQUOTED_IN_MARKDOWN and "=" in link:
        return '"' + spelling(link, span._replace(syntax=Syntax.ATTRIBUTE), text) + '"'
    link = span.syntax.value.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", link)
    if span.syntax in (Syntax.MARKDOWN, Syntax.BARE) and not _PLAIN_BRACKETS(link):
        link = link.replace("(", "%28").replace(")", "%29")
    if "&" not in link or span.syntax is Syntax.CSS:
        return link
    old = text[span.start : span.end]
    is_html = span.syntax.name.endswith(("ATTRIBUTE", "IN_MARKDOWN"))
    if "&amp;" in old or (is_html and "&" not in old):
        return link.replace("&", "&amp;")
    return _LOOKS_LIKE_AN_ENTITY.sub("&amp;", link)


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Of two edits that overlap, only the first is made."""
    pieces, done = [], 0
    for start, end, new in sorted(set(edits)):
        if start >= done:
            pieces += [text[done:start], new]
            done = end
    return "".join([*pieces, text[done:]])


def _parts(name: str, value: str, links: set[str]) -> Iterable[str]:
    if name.endswith("srcset"):
        return srcset_urls(value)
    if name == "style":
        return [each.reference for each in css_links(value)]
    return sorted(links) if name == "content" else ()


def _spelled(written: str) -> re.Pattern[str]:
    """Matches the link even if any character but a letter or digit is written as an entity."""
    characters = (
        each if each.isascii() and each.isalnum() else rf"(?:&#?\w+;|{re.escape(each)})"
        for each in written
    )
    return re.compile(rf"""(?<![^\s,("'=;]){"".join(characters)}(?![^\s,)"'&>])""")


def is_absolute(written: str) -> bool:
    return _IS_ABSOLUTE(written.strip()) is not None


def respelled(written: str, old: str, new: str) -> str:
    """`written` leads to the URL `old`. The result leads to `new`, which may have a fragment."""
    head, _, old_fragment = written.strip().partition("#")
    new, _, fragment = new.partition("#")
    if unquote(fragment) == unquote(old_fragment):
        fragment = old_fragment
    elif "%" not in old_fragment:
        fragment = _readable(fragment, old_fragment)
    return (head if new == old else _head(head, old, new)) + (f"#{fragment}" if fragment else "")


def relative(folder: list[str], path: list[str]) -> list[str]:
    """The segments of the relative path from `folder` to `path`."""
    shared = 0
    while shared < min(len(folder), len(path) - 1) and folder[shared] == path[shared]:
        shared += 1
    return [".."] * (len(folder) - shared) + path[shared:]


def _head(written: str, old: str, new: str) -> str:
    (origin, old_target), (new_origin, new_target) = split_url(old), split_url(new)
    if is_absolute(written) or origin != new_origin:
        keeps_no_scheme = written.startswith("//") and origin.scheme == new_origin.scheme
        return _readable(new.partition(":")[2] if keeps_no_scheme else new, written)
    path, mark, query = new_target.partition("?")
    spelled = written.partition("?")[0].split("/")
    as_before = {unquote(each): each for each in spelled}
    old_path, new_path = old_target.partition("?")[0].split("/"), path.split("/")
    lead = 0
    while lead < len(spelled) - 1 and spelled[lead] in (".", ".."):
        lead += 1
    rest = spelled[lead:]
    is_plain = [*map(unquote, rest)] == [*map(unquote, old_path[-len(rest) :])]
    segments = new_path
    if is_plain and spelled[0]:
        way = relative(old_path[: -len(rest)], new_path)
        segments = (spelled[:lead] if way[0] != ".." or spelled[0] == ".." else []) + way
        if not segments[0] or ":" in segments[0]:
            segments.insert(0, ".")
    kept = (as_before.get(unquote(each)) or _readable(each, written) for each in segments)
    return "/".join(kept) + mark + query


def _readable(new: str, written: str) -> str:
    """Unescapes spaces and non-ASCII letters, if the old link had them unescaped."""
    if " " in written:
        new = new.replace("%20", " ")
    return new if written.isascii() else _NOT_ASCII.sub(_unescaped, new)


def _unescaped(escapes: re.Match[str]) -> str:
    text = unquote(escapes[0], errors="surrogateescape")
    return text if text.isprintable() else escapes[0]
