"""Adding rows to a feed file that exists, so that it stays one valid document."""

import os
import shutil
from pathlib import Path
from typing import IO

from crawlerproj.errors import RunError

ENCLOSED = {"json": (b"[", b"]"), "xml": (b"<items>", b"</items>")}
_EDGE_BYTES = 4096


def check(path: Path, feed_format: str, columns: list[str]) -> None:
    """Raises RunError unless rows of this format can follow what the file holds."""
    if feed_format in ENCLOSED:
        if not _tail(path).rstrip().endswith(ENCLOSED[feed_format][1]):
            raise RunError(f"cannot append to {path}: it is not a whole feed; -O replaces it")
    elif feed_format == "csv" and csv_header(path)[: len(columns)] != columns:
        raise RunError(f"cannot append to {path}: it has other columns; -O replaces it")


def csv_header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(_EDGE_BYTES).strip().replace('"', "").split(",")


def ends_a_line(path: Path) -> bool:
    return _tail(path).endswith(b"\n")


def splice(path: Path, feed_format: str, new: IO[bytes]) -> None:
    """Move the rows of the document `new` into the one at `path`, or leave that as it was."""
    opening, closing = ENCLOSED[feed_format]
    tail = _tail(path)
    kept = tail.rstrip().removesuffix(closing).rstrip()
    new.seek(0)
    comma = b""
    if tail:
        before, _, after = new.read(_EDGE_BYTES).partition(opening)
        if after.lstrip().startswith(closing):
            return
        new.seek(len(before) + len(opening))
        comma = b"," if feed_format == "json" and not kept.endswith(opening) else b""
    start = path.stat().st_size - len(tail)
    try:
        os.truncate(path, start + len(kept))
        with path.open("ab") as file:
            file.write(comma)
            shutil.copyfileobj(new, file)
    except OSError:
        os.truncate(path, start + len(kept))
        with path.open("ab") as file:
            file.write(tail[len(kept) :])
        raise


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _EDGE_BYTES))
        return file.read()
