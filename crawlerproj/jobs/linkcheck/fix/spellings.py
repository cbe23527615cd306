"""Finds links by their spelling, in any markup, where no parser of ours reads them.

A pattern cannot tell whether a generator made a link of it. So a spelling counts only if the built
page has as many links to its target, with the same words.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from html import unescape

from crawlerproj.rules.mentions import Mention, Occurrence, occurrences_of
from crawlerproj.rules.text import line_starts, split_lines
from crawlerproj.rules.urls import LinkResolver

_IN_BRACKETS = r"\[(?P<text>[^\[\]]*+)\]"
_URL = r"(?P<url>(?:[^\s()<>]|\([^\s()]*+\))++)"
# Where two of these find the same URL, the first one holds.
_LINKS = (
    rf"!?{_IN_BRACKETS}\(\s*+<?{_URL}[^()]{{0,200}}\)",  # Markdown
    rf"\]\({_URL}",  # Markdown, around an image
    rf"!?{_IN_BRACKETS}(?:\[(?P<name>[^\[\]]*+)\]|(?![(:]))",  # Markdown, by reference
    r"`(?P<text>[^`<]*+)<(?P<url>[^`<>]++)>`_",  # reStructuredText
    r"\.\. _(?!_:)(?P<text>[^:\n]{1,200}+):\s++(?P<url>\S++)",
    r"(?:::|:link:|:target:|\{image\}|\{figure\}) ++(?P<url>\S++)",  # Directives
    rf"\b(?:link:|xref:|image::?|(?=https?://))(?P<url>[^\s\[\]<>]{{1,2000}}+){_IN_BRACKETS}",
    r"<<(?P<url>[^\s,<>]++)(?:,(?P<text>[^<>]*+))?>>",  # AsciiDoc, like the one before
    r"""\b(?:to|href|src|link|url)=\{?["'](?P<url>[^"'\n]++)(?:[^<>]{0,500}>(?P<text>[^<]*)</)?""",
    r"""(?<![\\+])(?<!\]: )(?P<text>(?P<url>https?://[^\s<>\[\]"`]*[\w/=#-]))""",
)
_DEFINITION = re.compile(r"^[ \t]*+\[([^\[\]]++)\]:\s*+<?([^\s<>]++)", re.MULTILINE)
_NAMED_LINK = re.compile(r"(?:`[^`<]++`|(?<![\w.-])[\w.-]{1,100})_(?!\w)")
_CODE = r"(?P<code>(?<!`)(?P<ticks>`++)[^\n]+?(?P=ticks))"
_ASCIIDOC = rf"{_CODE}|^/{{4,}}\n(?s:.*?)^/{{4,}}$|^//.*"
# Comments and inline code, by the file's ending. Every other file is some kind of Markdown.
_UNLINKED = {
    ".rst": r"(?P<code>``.+?``)|^( *)\.\.(?: (?![_|\[]|[\w:-]+::).*)?$(?:\n+\2[ \t].*)*",
    ".adoc": _ASCIIDOC,
    ".asciidoc": _ASCIIDOC,
}
_IN_MARKDOWN = (
    rf"{_CODE}|(?s:<!--(?:(?!<!--).)*?-->|\{{/\*(?:(?!\{{/\*).)*?\*/\}}"
    r"|\{%-? *comment\b(?:(?!\{%-? *comment).)*?endcomment)"
)
OTHER_MARKUP = tuple(_UNLINKED)
_LINES_AROUND = 3


class Spellings:
    def __init__(self, text: str, ending: str) -> None:
        self._lines = split_lines(text)
        self._text = "\n".join(self._lines)
        self._starts = line_starts(self._text)
        pattern = _UNLINKED.get(ending.lower(), _IN_MARKDOWN)
        self._unlinked = [*re.finditer(pattern, self._text, re.MULTILINE)]

    def is_commented_out(self, link: Occurrence) -> bool:
        if not (link.line and link.column and link.line <= len(self._starts)):
            return False
        around = self._unlinked_at(self._starts[link.line - 1] + link.column - 1)
        return around is not None and not around["code"]

    def links(self, url: str, html: str) -> Iterator[Occurrence]:
        """`html` is the built page, which shows what lines are code, however they were marked."""
        blocks = "".join(part.partition("</pre")[0] for part in html.split("<pre")[1:])
        code = _letters(unescape(re.sub(r"<[^<>]*>", "", blocks)))
        is_code = cache(lambda line: _letters(self._lines[line - 1]) in code)
        found = occurrences_of(self._mentions(), self._text, LinkResolver(url))
        return (link for link in found if not is_code(link.line))

    def paired(
        self, in_page: list[Occurrence], in_file: list[Occurrence]
    ) -> Iterator[tuple[Occurrence, Occurrence]]:
        """All these links have one target."""
        pages, files = by_words(in_page), by_words(in_file)
        for words in filter(None, pages.keys() & files.keys()):
            ours, theirs = pages.pop(words), files.pop(words)
            # In reStructuredText, one line gives the URL of every link with that name.
            if len(theirs) == 1 and self._lines[(theirs[0].line or 1) - 1].lstrip()[:4] == ".. _":
                theirs *= [*map(_letters, _NAMED_LINK.findall(self._text))].count(words)
            if len(ours) == len(theirs):
                yield from zip(ours, theirs, strict=True)
        ours = [link for link in in_page if _letters(link.text) in pages]
        theirs = [link for link in in_file if _letters(link.text) in files]
        if len(ours) == len(theirs) and all(map(self._may_be, ours, theirs)):
            yield from zip(ours, theirs, strict=True)

    def _may_be(self, built: Occurrence, link: Occurrence) -> bool:
        """A component or a directive takes its text from the lines around the URL."""
        shown, spelled, line = _letters(built.text), _letters(link.text), link.line or 1
        if spelled:
            return spelled[:30] in shown or (shown != "" and shown in spelled)
        around = _letters("".join(self._lines[max(line - _LINES_AROUND, 0) : line + _LINES_AROUND]))
        first_word = re.match(r"[\W_]*([^\W_]{0,5})", built.text or "")
        return _letters(first_word and first_word[1]) in around or _letters(link.written) in shown

    def _mentions(self) -> Iterator[Mention]:
        defined = {name.casefold(): url for name, url in _DEFINITION.findall(self._text)[::-1]}
        met = set()
        for match in (each for link in _LINKS for each in re.finditer(link, self._text)):
            parts = match.groupdict("")
            text, start = parts.get("text", ""), match.start("url" if "url" in parts else 0)
            url = parts.get("url") or defined.get((parts.get("name") or text).casefold())
            if url and start not in met and not self._unlinked_at(start):
                met.add(start)
                yield Mention("".join(url.replace("&amp;", "&").split()), *match.span(), text)

    def _unlinked_at(self, offset: int) -> re.Match[str] | None:
        index = bisect_right(self._unlinked, offset, key=lambda each: each.start()) - 1
        is_inside = index >= 0 and offset < self._unlinked[index].end()
        return self._unlinked[index] if is_inside else None


def by_words(links: list[Occurrence]) -> dict[str, list[Occurrence]]:
    found: dict[str, list[Occurrence]] = {}
    for link in links:
        found.setdefault(_letters(link.text), []).append(link)
    return found


def _letters(text: str | None) -> str:
    """Markup and typography change the rest."""
    return re.sub(r"[\W_]+", "", text or "").casefold()
