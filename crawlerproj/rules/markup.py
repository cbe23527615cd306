"""The one way in which HTML is parsed."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

_FLAGS = re.IGNORECASE | re.ASCII
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|template)\b[^<>]*+(?<=/)>", _FLAGS)
_FORMATTING = re.compile(r"<(?=(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)\s)", _FLAGS)
_MANY_UNCLOSED = 250


def parse_html(text: str, content_type: str = "") -> LexborHTMLParser:
    if "xhtml" in content_type.lower():
        # HTML would take all that follows <script/> for the script.
        text = _SELF_CLOSED.sub(r"\g<0></\1>", text)
    if text.count("<") - 2 * text.count("</") > _MANY_UNCLOSED:
        # The parser reopens every unclosed <font> in each later paragraph, in quadratic memory.
        text = _FORMATTING.sub("<x-", text)
    return LexborHTMLParser(text, options=LexborDocumentOptions.WO_EVENTS)
