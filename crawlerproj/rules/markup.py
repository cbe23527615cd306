"""The one way in which HTML is parsed."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser


def parse_html(text: str) -> LexborHTMLParser:
    return LexborHTMLParser(text, options=LexborDocumentOptions.WO_EVENTS)
