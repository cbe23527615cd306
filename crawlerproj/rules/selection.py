"""The parts of a page: those that a CSS selector names, and those that break its text."""

from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

PREFORMATTED = frozenset({"pre", "textarea", "listing", "xmp", "plaintext"})
CELLS = frozenset({"td", "th"})
BLOCKS = PREFORMATTED | frozenset(
    "address article aside blockquote br caption center dd details dialog div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol "
    "option p section summary table title tr ul".split()
)


def selected(tree: LexborHTMLParser, css: str) -> list[LexborNode]:
    """The outermost matches, each once and in document order."""
    found = {node.mem_id: node for node in tree.css(css)}
    return [
        node for node in found.values() if not any(each.mem_id in found for each in ancestors(node))
    ]


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None:
        yield (node := parent)
