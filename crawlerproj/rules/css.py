"""The URLs that a style sheet loads."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_MAY_LOAD = re.compile(r"url\(|@import|image-set\(|\\", re.IGNORECASE)
_STRING_URL_FUNCTIONS = ("url", "image-set", "-webkit-image-set")


class CssLink(NamedTuple):
    reference: str
    line: int
    column: int


def css_links(css: str) -> list[CssLink]:
    if not _MAY_LOAD.search(css):
        return []
    import tinycss2

    tokens = _url_tokens(tinycss2.parse_component_value_list(css, skip_comments=True))
    found = (CssLink(value, token.source_line, token.source_column) for value, token in tokens)
    # url(#id) names an element of whichever document uses the rule; it loads nothing.
    return [link for link in found if link.reference.strip()[:1] not in ("", "#")]


def _url_tokens(tokens: list[Any]) -> Iterator[tuple[str, Any]]:
    stack = [(token, None) for token in reversed(tokens)]
    at_rule = None
    while stack:
        token, function = stack.pop()
        if token.type == "at-keyword":
            at_rule = token
        elif token.type == "{} block" or (token.type == "literal" and token.value == ";"):
            at_rule = None
        rule = at_rule.lower_value if at_rule else None
        if token.type == "function":
            stack.extend((inner, token) for inner in reversed(token.arguments))
        elif token.type.endswith(" block"):
            stack.extend((inner, None) for inner in reversed(token.content))
        elif rule in ("namespace", "document", "-moz-document", "supports"):
            continue
        elif token.type == "url":
            yield token.value, token
        elif token.type == "string":
            if function is not None and function.lower_name in _STRING_URL_FUNCTIONS:
                yield token.value, function
            elif rule == "import" and function is None:
                yield token.value, at_rule
