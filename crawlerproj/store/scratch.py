"""Temporary files. They have no name, so that a killed run leaves none behind."""

import os
import pickle
import tempfile
from typing import IO, Any

from isal import isal_zlib

from crawlerproj.errors import RunError, describe

MOST_ITEMS = 6000
MOST_BYTES = 16 * 1024 * 1024
"""A container moves its contents to disk when they exceed either of these limits."""
_unpicklable: list[object] = []


def folder() -> str:
    """/tmp is kept in memory on many systems, so /var/tmp comes first."""
    wanted = filter(None, (os.environ.get("TMPDIR"), "/var/tmp"))
    return next((each for each in wanted if os.access(f"{each}/.", os.W_OK)), "/tmp")


def new_file() -> IO[bytes]:
    """The file is unbuffered, so a full disk is reported by `write` and not again by `close`."""
    try:
        return tempfile.TemporaryFile(buffering=0, dir=folder())
    except OSError as error:
        raise unwritable(error) from None


def write(file: IO[bytes], data: bytes) -> None:
    try:
        while data:
            data = data[file.write(data) :]
    except OSError as error:
        raise unwritable(error) from None


def unwritable(error: Exception) -> RunError:
    return RunError(f"cannot write to {folder()}: {describe(error)}; TMPDIR names another folder")


def packed(value: object, *, compresses: bool = False) -> bytes:
    try:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError):
        # A user's spider or pipeline may put anything in a row. Such a value stays in memory.
        _unpicklable.append(value)
        return b"m%d" % (len(_unpicklable) - 1)
    return b"z" + isal_zlib.compress(data, 1) if compresses else data


def unpacked(data: bytes) -> Any:
    if data.startswith(b"m"):
        return _unpicklable[int(data[1:])]
    return pickle.loads(isal_zlib.decompress(data[1:]) if data.startswith(b"z") else data)
