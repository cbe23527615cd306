"""The URLs that a style sheet loads, by the tokens of CSS Syntax Level 3.

A library would make an object of every token, which takes a second for each megabyte.
"""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from crawlerproj.rules.patterns import lazy_compile

_ESCAPE = r"\\(?:[0-9a-f]{1,6}(?:\r\n|[ \t\n\r\f])?|[^\n\r\f]|\Z)"
# Letters, digits, _, - and all beyond ASCII. The negated form compiles much faster.
_LETTER = r"[^\x01-,./:-@\[-^`{-\x7f]"
_NAME = rf"(?:{_LETTER}++|{_ESCAPE})++"
_COMMENT = r"/\*.*?(?:\*/|\Z)"
_IN_STRING = rf"(?:[^{{0}}\\\n\r\f]++|{_ESCAPE.replace('{1,6}', '{{1,6}}')}|\\\r?[\n\r\f])*+"
_DOUBLE, _SINGLE = _IN_STRING.format('"'), _IN_STRING.format("'")
_SPACE = r"[ \t\n\r\f]*+"
_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL

_MAY_LOAD = lazy_compile(r"url\(|@import|image-set\(|\\", _FLAGS)
# This skips to the next at-rule, function that may hold a URL, or function name with an escape.
_SKIP = lazy_compile(
    rf"""(?:[^"'/\\(@]++|\((?<!url\()(?<!set\()|{_COMMENT}|/|"{_DOUBLE}"?|'{_SINGLE}'?"""
    rf"""|(?=\\){_NAME}(?!\()|\\(?=[\n\r\f]))*+""",
    _FLAGS,
)
_NAME_BEFORE = lazy_compile(rf"#?{_LETTER}{{0,20}}\Z", _FLAGS)
_TOKEN = lazy_compile(
    rf"""{_COMMENT}|"(?P<string>{_DOUBLE})(?:"|\Z)|'(?P<other>{_SINGLE})(?:'|\Z)|"{_DOUBLE}|'{_SINGLE}"""
    rf"""|@(?P<rule>{_NAME})|(?P<function>{_NAME})\(|#?{_NAME}|.""",
    _FLAGS,
)
_UNQUOTED_URL = lazy_compile(
    rf"""{_SPACE}(?!["'])(?:((?:[^"'()\\\x01-\x20\x7f]++|{_ESCAPE})*+){_SPACE}(?:\)|\Z)"""
    r"|(?:[^)\\]++|\\.?)*+\)?)",
    _FLAGS,
)
_ANY_ESCAPE = lazy_compile(rf"{_ESCAPE}|\\\r?[\n\r\f]|\0", _FLAGS)
_URL_FUNCTIONS = ("url", "image-set", "-webkit-image-set")
_RULES_THAT_LOAD_NOTHING = ("namespace", "document", "-moz-document", "supports")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class CssLink(NamedTuple):
    reference: str
    start: int
    """The offset of its function or its @import."""


def css_links(css: str) -> list[CssLink]:
    # url(#id) names an element of whichever document uses the rule; it loads nothing.
    return [
        CssLink(reference, start)
        for reference, start in (_references(css) if _MAY_LOAD.search(css) else ())
        if reference.strip()[:1] not in ("", "#")
    ]


def _references(css: str) -> Iterator[tuple[str, int]]:
    at, rule, rule_start = 0, "", 0
    blocks: list[tuple[str, str, int]] = []
    """For each open block that matters: its closing bracket, its function, and its offset."""
    while True:
        if not (rule or blocks) and (skipped := _SKIP.match(css, at)):
            name = _NAME_BEFORE.search(css, max(at, skipped.end() - 20), skipped.end())
            at = name.start() if name else skipped.end()
        if (token := _TOKEN.match(css, at)) is None:
            return
        start, at = token.span()
        kind, loads = token.lastgroup, rule not in _RULES_THAT_LOAD_NOTHING
        if kind == "rule":
            rule, rule_start = _unescaped(token[kind]).lower(), start
            rule = rule if rule in ("import", *_RULES_THAT_LOAD_NOTHING) else ""
        elif kind == "function":
            function = _unescaped(token[kind]).lower()
            if function == "url" and (url := _UNQUOTED_URL.match(css, at)):
                at = url.end()
                if loads and url[1]:
                    yield _unescaped(url[1]), start
            elif rule or blocks or function in _URL_FUNCTIONS:
                blocks.append((")", function, start))
        elif kind is not None:
            _, function, start = blocks[-1] if blocks else ("", "", 0)
            if loads and function in _URL_FUNCTIONS:
                yield _unescaped(token[kind]), start
            elif rule == "import" and not function:
                yield _unescaped(token[kind]), rule_start
        else:
            rule = "" if token[0] in ("{", ";") else rule
            if token[0] in _CLOSERS and (rule or blocks):
                blocks.append((_CLOSERS[token[0]], "", start))
            elif blocks and token[0] == blocks[-1][0]:
                blocks.pop()


def _unescaped(text: str) -> str:
    return _ANY_ESCAPE.sub(_escaped_character, text) if "\\" in text or "\0" in text else text


def _escaped_character(escape: re.Match[str]) -> str:
    written = escape[0][1:]
    if re.match("[0-9A-Fa-f]", written):
        code = int(written, 16)
        return chr(code) if 0 < code <= sys.maxunicode else "\ufffd"
    return "\ufffd" if "\0" in escape[0] else written.strip("\n\r\f")
