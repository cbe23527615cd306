"""Which anchor a fragment asks for."""

from collections.abc import Container
from urllib.parse import unquote


def needed_anchor(fragment: str) -> str | None:
    """None if the browser or the page's script needs no anchor for it."""
    name = fragment.partition(":~:")[0]
    return None if not name or name[0] in "/!" or name.lower() == "top" else name


def is_met(fragment: str, anchors: Container[str]) -> bool:
    """As in a browser: first as written, then percent-decoded."""
    if fragment in anchors:
        return True
    name = needed_anchor(fragment)
    return name is None or name in anchors or unquote(name) in anchors
