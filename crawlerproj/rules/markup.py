"""The one way in which HTML is parsed."""

import re

from selectolax.lexbor import LexborCSSSelector, LexborDocumentOptions, LexborHTMLParser, LexborNode

_SELF_CLOSED = re.compile(
    rb"<(script|style|title|textarea|iframe|template)\b[^<>]*+(?<=/)>", re.IGNORECASE
)
_FORMATTING = re.compile(
    rb"<(?=(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)\s)", re.IGNORECASE
)
_MANY_UNCLOSED = 250
_selector = LexborCSSSelector()  # type: ignore[no-untyped-call]


def parse_html(html: str | bytes, content_type: str = "") -> LexborHTMLParser:
    """Bytes must be valid UTF-8."""
    data = html.encode(errors="ignore") if isinstance(html, str) else html
    if "xhtml" in content_type.lower():
        # HTML would take all that follows <script/> for the script.
        data = _SELF_CLOSED.sub(rb"\g<0></\1>", data)
    if (tags := data.count(b"<")) > _MANY_UNCLOSED and tags - 2 * data.count(
        b"</"
    ) > _MANY_UNCLOSED:
        # The parser reopens every unclosed <font> in each later paragraph, in quadratic memory.
        data = _FORMATTING.sub(b"<x-", data)
    return LexborHTMLParser(data, options=LexborDocumentOptions.WO_EVENTS)


def select(tree: LexborHTMLParser, query: str) -> list[LexborNode]:
    """As `tree.css`, which sets up a selector engine for each tree."""
    return _selector.find(query, tree.root) if tree.root is not None else []
