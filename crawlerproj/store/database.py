"""Bytes by key, in a temporary SQLite file."""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

from crawlerproj.errors import describe
from crawlerproj.store import scratch

# Nothing needs to outlive the process, so there is no journal and the one transaction never ends.
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;
CREATE TABLE entries (key BLOB UNIQUE, value BLOB); BEGIN;
"""
_UPSERT = "INSERT INTO entries VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
_AFTER = "SELECT rowid, key, value FROM entries WHERE rowid > ? ORDER BY rowid LIMIT 64"


class Database:
    """It is true while it may hold something. Every method raises RunError on a full disk."""

    def __init__(self) -> None:
        self._has_entries = False
        self._fault = ""
        try:
            with tempfile.NamedTemporaryFile(dir=scratch.folder()) as file:
                connection = sqlite3.connect(file.name, isolation_level=None)
            self._cursor = connection.executescript(_SCHEMA)
        except OSError as error:
            raise scratch.unwritable(describe(error)) from None
        except sqlite3.Error as error:
            raise scratch.unwritable(str(error)) from None

    def __bool__(self) -> bool:
        return self._has_entries

    def get(self, key: str) -> bytes | None:
        rows = self._run("SELECT value FROM entries WHERE key = ?", _encoded(key))
        return rows[0][0] if rows else None

    def pop(self, key: str) -> bytes | None:
        if (value := self.get(key)) is not None:
            self._run("DELETE FROM entries WHERE key = ?", _encoded(key))
            self._has_entries = bool(self._run("SELECT 1 FROM entries LIMIT ?", 1))
        return value

    def update(self, entries: Iterable[tuple[str, bytes]]) -> None:
        self._has_entries = True
        try:
            self._cursor.executemany(_UPSERT, ((_encoded(key), value) for key, value in entries))
        except sqlite3.Error as error:
            self._fault = self._fault or str(error)
        if self._fault:
            raise scratch.unwritable(self._fault)

    def items(self) -> Iterator[tuple[str, bytes]]:
        last = 0
        while rows := self._run(_AFTER, last):
            yield from ((key.decode("utf-8", "surrogatepass"), value) for _, key, value in rows)
            last = rows[-1][0]

    def _run(self, statement: str, parameter: object) -> list[Any]:
        """A read may have to write other pages out. After a failed write, nothing is sound."""
        if not self._fault:
            try:
                return self._cursor.execute(statement, (parameter,)).fetchall()
            except sqlite3.Error as error:
                self._fault = str(error)
        raise scratch.unwritable(self._fault)


def _encoded(key: str) -> bytes:
    return key.encode("utf-8", "surrogatepass")
