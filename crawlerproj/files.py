"""Files that appear whole or not at all."""

import fcntl
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crawlerproj.errors import RunError, describe

if TYPE_CHECKING:
    import sqlite3


def check_writable(path: Path, what: str) -> None:
    """Fail before the crawl rather than after it. Makes the folder, but not the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_fifo():  # A pipe's reader would take the close as EOF.
            os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
        if not _is_special(path):
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise _error(path, what, error) from None


def write_whole(path: Path, data: bytes | Iterable[bytes], what: str) -> None:
    """A file that is replaced keeps its permissions."""
    pieces = [data] if isinstance(data, bytes) else data
    try:
        if _is_special(path):
            with path.open("ab") as stream:
                stream.writelines(pieces)
            return
        target = path.resolve()
        partial = target.with_name(f".{target.name}.part")
        try:
            partial.unlink(missing_ok=True)
            with partial.open("xb") as stream:
                if target.exists():
                    _copy_permissions(stream.fileno(), target.stat())
                stream.writelines(pieces)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _error(path, what, error) from None


def lock(path: Path, if_taken: str) -> int:
    """The lock lasts until the descriptor is closed or the process ends, however it ends."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise RunError(if_taken) from None
    except OSError as error:
        raise RunError(f"cannot lock {path}: {describe(error)}") from None
    return descriptor


def is_same_file(path: Path, other: Path) -> bool:
    if _is_special(path):
        return False
    return (
        path.samefile(other)
        if path.exists() and other.exists()
        else path.resolve() == other.resolve()
    )


def _copy_permissions(descriptor: int, old: os.stat_result) -> None:
    with suppress(PermissionError):
        os.fchown(descriptor, old.st_uid, old.st_gid)
    with suppress(PermissionError):  # Some file systems have no modes.
        os.fchmod(descriptor, old.st_mode & 0o777)


def _is_special(path: Path) -> bool:
    """A path such as /dev/stdout must be written to, and never replaced."""
    return path.parent == Path("/dev") or (path.exists() and not path.is_file())


def _error(path: Path, what: str, error: Exception) -> RunError:
    return RunError(f"cannot write the {what} {path}: {describe(error)}")


@contextmanager
def new_database(path: Path, what: str) -> Iterator["sqlite3.Connection"]:
    """An empty SQLite database, which takes the file's place when the block ends well."""
    import sqlite3  # Most runs never need it.

    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        partial.unlink(missing_ok=True)
        with closing(sqlite3.connect(partial)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            yield database
            database.commit()
        partial.replace(path)
    except (OSError, sqlite3.OperationalError) as error:
        raise _error(path, what, error) from None
    finally:
        with suppress(OSError):
            partial.unlink()
