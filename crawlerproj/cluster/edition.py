"""Tells whether two machines run the same crawlerproj."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable

from crawlerproj import __version__

# A user's own spiders may lie beside ours.
_LEFT_OUT = ("spiders", "spiders.py", "__pycache__")


@cache
def edition() -> str:
    """Many commits share a version, so it has a digest of the code too."""
    return f"{__version__} ({sha256(b''.join(_sources(files('crawlerproj')))).hexdigest()[:8]})"


def _sources(folder: Traversable) -> Iterator[bytes]:
    for each in sorted(folder.iterdir(), key=lambda each: each.name):
        if each.name not in _LEFT_OUT:
            if each.is_dir():
                yield from _sources(each)
            elif each.name.endswith(".py"):
                yield each.read_bytes()
