"""Reads the text files that users hand us."""

import sys
from pathlib import Path

from crawlerproj.errors import RunError, describe
from crawlerproj.rules.text import decode

MAX_FILE_BYTES = 1024**3


def read_text_file(path: Path) -> tuple[str, int]:
    """The text, and the size in bytes. The path `-` is standard input."""
    try:
        data = _read(path)
    except OSError as error:
        raise RunError(f"cannot read {path}: {describe(error)}") from None
    if data is None or len(data) > MAX_FILE_BYTES:
        raise RunError(f"cannot read {path}: it is over the limit of 1 GB")
    text = decode(data, "text/plain")[1]
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")) or text.count("\0", 0, 4096) > 4:
        raise RunError(f"cannot read {path}: it is not plain text; save it as UTF-8 text or CSV")
    return text, len(data)


def _read(path: Path) -> bytes | None:
    if str(path) == "-":
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if path.stat().st_size > MAX_FILE_BYTES:
        return None
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)
