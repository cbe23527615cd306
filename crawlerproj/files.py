"""Files that appear whole or not at all."""

import fcntl
import os
import tempfile
from pathlib import Path

from crawlerproj.errors import RunError, describe


def check_writable(path: Path, what: str) -> None:
    """Fail before the crawl rather than after it. Makes the folder, but not the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_fifo():  # Its reader would take a close for the end.
            os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
        if not _is_special(path):
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise _error(path, what, error) from None


def write_whole(path: Path, data: bytes, what: str) -> None:
    try:
        if _is_special(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = path.resolve()
        partial = target.with_name(f".{target.name}.part")
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _error(path, what, error) from None


def lock_folder(folder: Path, if_taken: str) -> int:
    """The lock lasts until the descriptor is closed or the process ends, however it ends."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise RunError(if_taken) from None
    except OSError as error:
        raise RunError(f"cannot lock {folder}: {describe(error)}") from None
    return descriptor


def _is_special(path: Path) -> bool:
    """Such as /dev/stdout, which must be written to and never replaced."""
    return path.parent == Path("/dev") or (path.exists() and not path.is_file())


def _error(path: Path, what: str, error: OSError) -> RunError:
    return RunError(f"cannot write the {what} {path}: {describe(error)}")
