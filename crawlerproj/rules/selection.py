"""The part of a page that a CSS selector names."""

from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode


def selected(tree: LexborHTMLParser, css: str) -> list[LexborNode]:
    """The outermost matches, each once and in document order."""
    found = {node.mem_id: node for node in tree.css(css)}
    return [
        node for node in found.values() if not any(each.mem_id in found for each in ancestors(node))
    ]


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None:
        yield (node := parent)
