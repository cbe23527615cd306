"""The two marks that a page carries while it is in Splash."""

import re

from crawlerproj.render.engine import Source

END = "<!--end for crawlerproj-->"
"""Missing from a document whose parser was stopped."""
# Splash runs the prelude just before the first script. That must be before the first frame.
_FIRST_SCRIPT = "<script>document.currentScript.remove()</script>"
# Strict, so that no page can lead the script into a comment or an attribute.
_FILLER = r"(?:[ \t\r\n]|<!--(?!-?>)(?:[^-]|-(?!-))*+-->|<\?xml [^<>]*+>)*+"
_DOCTYPE = re.compile(rf"(?:{_FILLER}<!doctype[^>]*+>)?", re.IGNORECASE)
_XHTML_ROOT = re.compile(
    rf"""{_FILLER}(?:<!DOCTYPE[^<>\[]*+>)?{_FILLER}<html(?:\s+[\w:]+=(?:"[^"]*"|'[^']*'))*+\s*>"""
)
_XHTML_NAMESPACE = re.compile(r"""\sxmlns=["']http://www\.w3\.org/1999/xhtml["']""")


def marked(source: Source) -> Source:
    """XHTML that has no sure place for the script is read as HTML."""
    url, html, content_type = source
    start = None if content_type.startswith("text/html") else _XHTML_ROOT.match(html)
    if start is None or not _XHTML_NAMESPACE.search(start[0]):
        start, content_type = _DOCTYPE.match(html), "text/html; charset=utf-8"
    cut = start.end() if start else 0
    return Source(url, f"{html[:cut]}{_FIRST_SCRIPT}{html[cut:]}{END}", content_type)


def unmarked(html: str) -> str:
    return html.replace(END, "")
