"""The directory of saved pages and its index."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zlib import crc32

from crawlerproj.errors import RunError, describe
from crawlerproj.files import check_writable, lock

INDEX = "index.jsonl"
_PARTIAL = ".crawlerproj-page.part"
_PAGE_NAME = re.compile(r"P([0-9]+)\.html")
_FILE_NAME = re.compile(r"(?:[^./\0][^/\0]*/)*[^./\0][^/\0]*")
"""It cannot leave the directory."""


class PageStore:
    """A page enters the index before it gets its name, so no file of ours is ever unlisted."""

    def __init__(
        self, directory: Path, count: int | None, *, overwrite: bool, archive: str | None
    ) -> None:
        """`archive` identifies an archived job, whose own earlier pages it may replace.

        `count` is None if the files have names, and not numbers.
        """
        self._archive = archive
        self._directory = directory
        self._index = directory / INDEX
        self._width = len(str(count))
        self.saved = 0
        self._folders: set[str] = set()
        check_writable(self._index, "index")
        lock(directory, f"another mirror is writing to {directory}")
        with self._reporting(self._index):
            earlier = self._read_index()
            names = os.listdir(directory)  # noqa: PTH208
        self._old_files = {entry["file"] for entry in earlier}
        self.has_earlier = bool(earlier)
        if archive and earlier and earlier[0].get("archive") == archive and not overwrite:
            overwrite = True
            self._check_unchanged(earlier)
        if earlier and not overwrite:
            raise RunError(f"{directory} holds another crawl's pages; overwrite=true replaces them")
        if count is None and "index.html" in set(names) - self._old_files:
            raise RunError(f"{directory}/index.html is in the way, and mirror did not write it")
        for name in sorted(set(names) - self._old_files):
            match = _PAGE_NAME.fullmatch(name)
            if (
                count
                and match
                and (not overwrite or (len(match[1]) == self._width and int(match[1]) <= count))
            ):
                raise RunError(f"{directory / name} is in the way, and mirror did not write it")

    def save(self, url: str, data: bytes, name: str | None = None) -> str:
        name = name or f"P{self.saved + 1:0{self._width}}.html"
        # pathlib would take as long here as the system calls do.
        path, partial = f"{self._directory}/{name}", f"{self._directory}/{_PARTIAL}"
        with self._reporting(path):
            try:
                if not self.saved:
                    Path(partial).unlink(missing_ok=True)
                with open(partial, "xb") as file:  # noqa: PTH123
                    file.write(data)
                if not self.saved:
                    self._clear()  # Only now, so that a crawl that gets nothing loses nothing.
                self._make_folders(name)
                if os.path.lexists(path):
                    raise RunError(f"{Path(path)} is in the way, and mirror did not write it")
                mark = {"archive": self._archive, "crc32": crc32(data)} if self._archive else {}
                self._list({"url": url, "file": name, **mark})
                os.rename(partial, path)  # noqa: PTH104
            except BaseException:
                Path(partial).unlink(missing_ok=True)
                raise
        self.saved += 1
        return name

    def _make_folders(self, name: str) -> None:
        if "/" in name and (folder := name.rpartition("/")[0]) not in self._folders:
            if self._is_behind_a_link(name):
                raise RunError(f"{self._directory / folder} leads through a symbolic link")
            (self._directory / folder).mkdir(parents=True, exist_ok=True)
            self._folders.add(folder)

    def _is_behind_a_link(self, name: str) -> bool:
        return any((self._directory / folder).is_symlink() for folder in Path(name).parents[:-1])

    def _check_unchanged(self, entries: list[dict[str, Any]]) -> None:
        for entry in entries:
            path = self._directory / entry["file"]
            with self._reporting(path), suppress(FileNotFoundError):
                if crc32(path.read_bytes()) != entry.get("crc32"):
                    raise RunError(f"{path} has been edited; overwrite=true replaces it")

    def _clear(self) -> None:
        for name in self._old_files:
            if not self._is_behind_a_link(name):
                (self._directory / name).unlink(missing_ok=True)
                with suppress(OSError):  # It ends at the first folder that is not empty.
                    for folder in Path(name).parents[:-1]:
                        (self._directory / folder).rmdir()
        self._listing = self._index.open("wb", buffering=0)

    def _list(self, entry: dict[str, Any]) -> None:
        line, size = json.dumps(entry).encode() + b"\n", self._listing.tell()
        try:
            while line:
                line = line[self._listing.write(line) :]
        except OSError:
            with suppress(OSError):
                self._listing.truncate(self._listing.seek(size))
            raise

    def _read_index(self) -> list[dict[str, Any]]:
        if not self._index.exists():
            return []
        lines = self._index.read_text("utf-8-sig", errors="replace").splitlines()
        with suppress(ValueError, TypeError, KeyError):
            entries = [json.loads(line) for line in lines if line.strip()]
            if all(_FILE_NAME.fullmatch(entry["file"]) and entry["url"] for entry in entries):
                return entries
        raise RunError(f"{self._index} is in the way, and is not a mirror's index")

    @contextmanager
    def _reporting(self, path: Path | str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(f"cannot write {Path(path)}: {describe(error)}") from None
