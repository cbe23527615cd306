"""The links and anchors of Markdown, as GitHub shows it. pulldown-cmark does the parsing."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from html import unescape
from importlib import import_module
from typing import Any

import pyromark
from pyromark import Options

from crawlerproj.inputs.dialects import DIALECTS
from crawlerproj.inputs.parsed import Parsed, Wanted, any_link
from crawlerproj.inputs.source import Source
from crawlerproj.rules.editing import Span, Syntax, html_spans
from crawlerproj.rules.links import ANY_ANCHOR, SIMILAR_ANCHORS, anchors
from crawlerproj.rules.mentions import Mention, html_mentions, marked_tree
from crawlerproj.rules.urls import Link, LinkResolver

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
)
# The parser's own option would also take text between two horizontal rules for front matter.
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\r?\n(?!\s*\n).*?^(?:\1|\.\.\.)[ \t]*\r?$", re.S | re.M
)
_BARE_URL = re.compile(
    rb"(?:https?://(?<![a-zA-Z]https://)|www\.(?<![^\s*_~(]www\.))[\w\x80-\xff][^\s<|`]*"
)
_OWN_ID = re.compile(r"\{:?[^{}#]{0,80}#([^\s{}]{1,200}+)[^{}]{0,80}\}")
_LAST_ID = re.compile(rf"{_OWN_ID.pattern}$")
_NOT_IN_SLUGS = re.compile(r"[^\w\- ]")
_LONE_CR = re.compile(r"\r(?!\n)")
_HOLDS_NO_URLS = re.compile(r"<(/?)(?:a|code|pre|kbd|samp|tt)[\s>]", re.IGNORECASE)
# GitHub shows these tags as text, so one that is never closed hides nothing.
_FILTERED_TAG = re.compile(
    r"</?(?:title|textarea|style|xmp|iframe|script|plaintext|noembed|noframes|template)\b", re.I
)
_IGNORING = re.compile(
    r"<!--\s*(?:(?:linkcheck|crawlerproj)[-: ]+ignore|data-proofer-ignore)(-start|-end)?\b[^>]*>"
)
_DESTINATION = re.compile(
    rb"\][(:][\s>]*+(?:<((?:\\.|[^>\\\n])*+)>|((?:\\.|[^\s()\\]|\((?:\\.|[^\s()\\])*+\))*+))"
)
# A tag that spans several lines of a block quote has the quote's marks within it.
_QUOTING = re.compile(r"(?<=\n)(?: {0,3}>)+(?=[^\n]*[=>])")
_CODE = re.compile(r"<code[^>]*>[^<]*</code>")
_ADDRESS = re.compile(r'<(?:a href|img src)="([^"%&]*)"')
_HEADING = re.compile(r"<h[1-6]>(.*?)</h[1-6]>", re.DOTALL)
_TAG = re.compile(r"<[^>]*>")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


class Markdown:
    """The parser's offsets count bytes. Those of mentions and spans count characters."""

    def __init__(self, text: str) -> None:
        self._text = _LONE_CR.sub("\n", text) if "\r" in text else text
        if front := _FRONT_MATTER.match(self._text):
            self._text = re.sub(r"[^\r\n]", " ", front[0]) + self._text[front.end() :]
        self._data = self._text.encode(errors="replace")
        self._options = _OPTIONS | Options.ENABLE_MATH if self._has_maths() else _OPTIONS
        self.headings: list[str] = []
        self.titles: list[str] = []
        """The headings with any {#id} still in them."""
        self.block_ids: list[str] = []
        self._ids: list[str] = []
        self._links: list[tuple[dict[str, Any], int, int, int, str]] = []
        """The parser's fields, the start, the end of the label, the end, and the label."""
        self._prose: list[tuple[int, int]] = []
        self._html: list[tuple[int, int]] = []
        self._labels: list[tuple[int, int]] = []
        self._comments: list[tuple[int, int]] = []
        self._parse()
        self._html_text = self._html_alone() if self._html else ""
        self.tree = marked_tree(self._html_text) if self._html else None

    def anchors(self, repeats: Counter[str] | None = None) -> list[str]:
        """`repeats` carries the numbering of equal headings from one notebook cell to the next."""
        names = [*self._ids, *self.block_ids, *(anchors(self.tree) if self.tree else ())]
        headings = self.headings + self.html_headings()
        return [*names, *_slugs(headings, Counter() if repeats is None else repeats)]

    def html_headings(self) -> list[str]:
        found = self.tree.css("h1,h2,h3,h4,h5,h6") if self.tree else ()
        return [each.text().strip() for each in found]

    def written(self) -> list[str]:
        """The `written` of each mention. This is faster, because it needs no character offsets."""
        if self._html:
            return [each.written for each in self.mentions()]
        found = [(start, link["dest_url"]) for link, start, *_ in self._links]
        return [url for _, url in sorted(found + [(s, url) for url, s, _ in self._bare_urls()])]

    @property
    def ignores_some(self) -> bool:
        return bool(self._comments) or "data-proofer-ignore" in self._html_text

    def mentions(self) -> list[Mention]:
        found = [(link["dest_url"], start, end, text) for link, start, _, end, text in self._links]
        found += [(url, start, end, "") for url, start, end in self._bare_urls()]
        at = self._characters(offset for each in found for offset in each[1:3])
        mentions = [Mention(url, at[start], at[end], label) for url, start, end, label in found]
        if self.tree is not None:
            mentions += html_mentions(self._html_text, self.tree)
        edges = self._ignored_edges()
        return [
            each._replace(is_ignored=True) if bisect_right(edges, each.start) % 2 else each
            for each in sorted(mentions, key=lambda each: each.start)
        ]

    def spans(self) -> list[Span]:
        """The span of a reference-style link is in its definition."""
        defined = pyromark.reference_definitions(self._text, options=self._options)
        definitions = {name.casefold(): each["span"]["start"] for name, each in defined.items()}
        found = [(url, s, e, s, Syntax.BARE) for url, s, e in self._bare_urls()]
        for link, start, label_end, end, _ in self._links:
            url = link["dest_url"]
            if link["link_type"] == "Autolink":
                found.append((url, start + 1, end - 1, start, Syntax.BARE))
                continue
            position = definitions.get(link["id"].casefold(), -1) if link["id"] else label_end
            if position >= 0 and (match := _DESTINATION.search(self._data, position)):
                is_angled = match[1] is not None
                spelled = match[1 if is_angled else 2].decode()
                if unescape(_ESCAPE.sub(r"\1", spelled)) == url or spelled == url:
                    syntax = Syntax.ANGLED if is_angled else Syntax.MARKDOWN
                    found.append((url, *match.span(1 if is_angled else 2), start, syntax))
        at = self._characters(offset for each in found for offset in each[1:4])
        spans = [Span(url, at[s], at[e], at[owner], syntax) for url, s, e, owner, syntax in found]
        for span in html_spans(self._html_text, self.tree) if self.tree else ():
            is_unquoted = span.syntax is Syntax.UNQUOTED_ATTRIBUTE
            spans.append(span._replace(syntax=Syntax.UNQUOTED_IN_MARKDOWN) if is_unquoted else span)
        return spans

    def _events(self, options: Options) -> Iterable[tuple[Any, Any]]:
        return pyromark.events_with_range(self._text, options=options)

    def _has_maths(self) -> bool:
        """Maths is off where it would hide a link between the $ of US$5 or $HOME/$USER."""
        if "$" not in self._text:
            return False
        for event, place in self._events(_OPTIONS | Options.ENABLE_MATH):
            if type(event) is dict and "](" in event.get("InlineMath", ""):
                start, end = place["start"], place["end"]
                if self._data[start - 1 : start].isalnum() or self._data[end : end + 1].isalnum():
                    return False
        return True

    def _parse(self) -> None:
        # Each open link, image or heading, with its fields and the pieces of its text.
        opened: list[tuple[str, Any, list[str]]] = []
        is_verbatim, in_tags, last_end = False, 0, 0
        for event, place in self._events(self._options):
            if type(event) is str:
                if opened:
                    opened[-1][2].append(" ")
                continue
            ((kind, value),) = event.items()
            if kind == "Text" or kind == "Code" or kind == "InlineMath":
                if opened:
                    opened[-1][2].append(value)
                if kind == "Text" and not is_verbatim:
                    is_label = in_tags or (opened and opened[-1][0] != "Heading")
                    ranges = self._labels if is_label else self._prose
                    ranges.append((place["start"], place["end"]))
                    if "{" in value and not opened:
                        self.block_ids += _OWN_ID.findall(value)
            elif kind == "Start":
                if type(value) is dict:
                    ((name, fields),) = value.items()
                    if name in ("Link", "Image", "Heading"):
                        opened.append((name, fields, []))
                    is_verbatim = name == "CodeBlock"
                last_end = place["start"]
                continue
            elif kind == "End":
                name = value if type(value) is str else next(iter(value))
                if opened and opened[-1][0] == name:
                    self._close(*opened.pop(), place, last_end, opened)
                elif name not in ("Emphasis", "Strong", "Strikethrough"):
                    is_verbatim, in_tags = False, 0
            elif kind == "Html" or kind == "InlineHtml":
                if kind == "Html" or not _FILTERED_TAG.match(value):
                    self._html.append((place["start"], place["end"]))
                if kind == "InlineHtml" and (tag := _HOLDS_NO_URLS.match(value)):
                    in_tags = max(0, in_tags + (-1 if tag[1] else 1))
                if "ignore" in value and _IGNORING.search(value):
                    self._comments.append((place["start"], place["end"]))
            last_end = place["end"]

    def _close(
        self, name: str, fields: Any, pieces: list[str], place: Any, last_end: int, outer: list[Any]
    ) -> None:
        text = "".join(pieces)
        if name == "Heading":
            self.titles.append(text)
            is_in_code = self._data[last_end - 1 : last_end] == b"`"
            if text.endswith("}") and not is_in_code and (own := _LAST_ID.search(text)):
                self._ids += [own[1], *_slugs([text], Counter())]  # GitHub shows the braces.
                text = text[: own.start()].rstrip()
            self.headings.append(text)
            return
        if outer and (name == "Link" or outer[-1][0] == "Link"):
            outer[-1][2].append(text if name == "Link" or len(outer) == 1 else "")
        if fields["link_type"] != "Email":
            self._links.append((fields, place["start"], last_end, place["end"], text))

    def _bare_urls(self) -> Iterator[tuple[str, int, int]]:
        """Emphasis can cut a URL into several pieces of text, so the source is searched."""
        for match in _BARE_URL.finditer(self._data):
            index = bisect_right(self._prose, (match.start(), len(self._data) + 1)) - 1
            if index >= 0 and match.start() < self._prose[index][1]:
                spelled = _trimmed(match[0].decode(errors="replace"))
                url = _ESCAPE.sub(r"\1", spelled).replace("&amp;", "&")
                end = match.start() + len(spelled.encode())
                yield url if url[0] == "h" else f"http://{url}", match.start(), end

    def _html_alone(self) -> str:
        """The text with all but its HTML and prose blanked, so that offsets stay the same."""
        pieces, done = [], 0
        kept = [(*each, False) for each in self._prose + self._labels]
        for start, end, is_html in sorted(kept + [(*each, True) for each in self._html]):
            if start >= done:
                piece = self._data[start:end].decode()
                pieces.append(" " * len(self._data[done:start].decode()))
                pieces.append(_QUOTING.sub(_blank, piece) if is_html else piece.replace("<", " "))
                done = end
        return "".join(pieces)

    def _ignored_edges(self) -> list[int]:
        """The offsets at which the ignored ranges start and end, alternately."""
        text, edges, is_open = self._text, list[int](), False
        at = self._characters(offset for each in self._comments for offset in each)
        for start, end in self._comments:
            for comment in _IGNORING.finditer(text, at[start], at[end]):
                if comment[1] or is_open:
                    if comment[1] == ("-end" if is_open else "-start"):
                        edges.append(max([comment.end(), *edges[-1:]]))
                        is_open = not is_open
                    continue
                first = text.rfind("\n", 0, comment.start()) + 1
                is_alone = not text[first : comment.start()].strip(" \t>")
                line = re.compile(r"\s*.*" if is_alone else ".*").match(text, comment.end())
                assert line is not None
                edges += [max([first, *edges[-1:]]), max([line.end(), *edges[-1:]])]
        return edges

    def _characters(self, offsets: Iterable[int]) -> dict[int, int]:
        """Maps byte offsets to character offsets."""
        at, done, count = {}, 0, 0
        for offset in sorted(set(offsets)):
            count += len(self._data[done:offset].decode(errors="ignore"))
            at[offset], done = count, offset
        return at


class _AsWritten(LinkResolver):
    """Where a dialect's link leads depends on the whole project, which only the crawl knows."""

    def resolve(self, reference: str) -> Link:
        return reference, ""


class ParsedMarkdown(Parsed):
    def __init__(self, source: Source, text: Any) -> None:
        """`text` is a Markdown or a Notebook."""
        names, self._has_dialect = [*text.anchors(), "readme"], "variant=" in source.content_type
        if self._has_dialect:
            built = getattr(text, "built_anchors", lambda: [*names, SIMILAR_ANCHORS])()
            built += [SIMILAR_ANCHORS] if "ids=custom" in source.content_type else []
            # A link with a query comes from the dialect's pages, and any other from GitHub's.
            certain = (name for name in built if name not in (ANY_ANCHOR, SIMILAR_ANCHORS))
            names = built if "?" in source.url else [*names, *certain]
        super().__init__(source, anchors=names)
        self._text, self.ignores_some = text, text.ignores_some

    def resolver(self) -> LinkResolver:
        return (_AsWritten if self._has_dialect else LinkResolver)(self.source.url)

    def mentions(self, wanted: Wanted = any_link) -> Iterable[Mention]:
        return (each for each in self._text.mentions() if wanted(each.written))

    def links(self) -> list[Link]:
        return self._resolve(self._text.written())


class _PlainMarkdown(Parsed):
    """Most files need only their HTML, which is made ten times as fast as the parser's events."""

    def __init__(self, source: Source, html: str, written: list[str]) -> None:
        texts = (unescape(_TAG.sub("", each)) for each in _HEADING.findall(html))
        headings = [each.replace("\n", " ") for each in texts]
        super().__init__(source, anchors=[*_slugs(headings, Counter()), "readme"])
        self._written = written

    def mentions(self, wanted: Wanted = any_link) -> Iterable[Mention]:
        return (each for each in Markdown(self.source.text).mentions() if wanted(each.written))

    def links(self) -> list[Link]:
        return self._resolve(self._written)


def parse(source: Source) -> Parsed:
    plain = None if "variant=" in source.content_type else _as_plain(source)
    return plain or ParsedMarkdown(source, _in_its_dialect(source.text, source.content_type))


def without_front_matter(text: str) -> str:
    return text[front.end() :] if (front := _FRONT_MATTER.match(text)) else text


def rendered(text: str) -> str:
    return pyromark.html(text, options=_OPTIONS)


def _as_plain(source: Source) -> _PlainMarkdown | None:
    """None for a file with HTML, ids, maths, footnotes, bare URLs or unusual destinations."""
    html = rendered(text := without_front_matter(source.text))
    has_html = text.count("<") != html.count("&lt;")  # Any other < comes out escaped.
    if has_html or any(each in text for each in ("[^", "\r", "&lt", "&#")):
        return None
    if signs := [each for each in ("{", "$", "://", "www.") if each in text]:
        prose = _TAG.sub("", _CODE.sub("", html))
        if any(each in prose for each in signs):
            return None
    written = _ADDRESS.findall(html)
    # A link within an image's text has no tag.
    is_exact = len(written) == html.count("<a ") + html.count("<img ") >= text.count("](")
    return _PlainMarkdown(source, html, written) if is_exact else None


def editable(text: str, content_type: str) -> tuple[list[Mention], list[Span]]:
    markdown = _in_its_dialect(text, content_type)
    return markdown.mentions(), markdown.spans()


def _in_its_dialect(text: str, content_type: str) -> Markdown:
    """The media type names the dialect in its parameter `variant`, as RFC 7763 has it."""
    name = content_type.partition("variant=")[2].partition(";")[0]
    if name not in (*DIALECTS, "other"):
        return Markdown(text)
    module = import_module(f"crawlerproj.inputs.dialects.{name.replace('other', 'syntax')}")
    markdown: Markdown = module.Syntax(text)
    return markdown


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def github_slug(heading: str) -> str:
    slug = _NOT_IN_SLUGS.sub(_if_a_mark, heading.lower()).replace(" ", "-")
    # Python counts ² and ½ as characters of words, and GitHub does not.
    return slug if slug.isascii() else "".join(c for c in slug if unicodedata.category(c) != "No")


def _slugs(headings: list[str], repeats: Counter[str]) -> Iterator[str]:
    for heading in headings:
        slug = name = github_slug(heading)
        while name in repeats:
            repeats[slug] += 1
            name = f"{slug}-{repeats[slug]}"
        repeats[name] = 0
        yield name


def _if_a_mark(character: re.Match[str]) -> str:
    """Combining marks, such as the vowels of Hindi, belong to their word."""
    return character[0] if unicodedata.category(character[0])[0] == "M" else ""


def _trimmed(url: str) -> str:
    """Drops final punctuation and unmatched closing brackets, which belong to the sentence."""
    surplus = {")": url.count(")") - url.count("("), "]": url.count("]") - url.count("[")}
    end = len(url)
    while url[end - 1] in "?!.,:;*_~'\">\\" or surplus.get(url[end - 1], 0) > 0:
        if url[end - 1] in surplus:
            surplus[url[end - 1]] -= 1
        end -= 1
    return url[:end]
