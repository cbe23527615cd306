"""The directory of saved pages and its index."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any
from zlib import crc32

from crawlerproj.errors import RunError, describe
from crawlerproj.files import check_writable, lock, write_whole
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue

INDEX = "index.jsonl"
_PARTIAL = ".crawlerproj-page.part"
_NEW_COPY = ".crawlerproj-new"
"""A refresh writes its files here first. It writes the index last, to mark them as complete."""
_PAGE_NAME = re.compile(r"P([0-9]+)\.(\w+)")
_FILE_NAME = re.compile(r"(?:[^./\0][^/\0]*/)*[^./\0][^/\0]*")
"""Such a name cannot lead out of the directory."""


class PageStore:
    """A page enters the index before it gets its name, so no file of ours is ever unlisted."""

    def __init__(
        self,
        directory: Path,
        count: int | None,
        *,
        overwrite: bool,
        archive: str | None,
        is_markdown: bool = False,
        outputs: Iterable[Path] = (),
    ) -> None:
        """`archive` identifies an archived crawl, which may replace its own earlier pages.

        `count` is None if the files have names instead of numbers. `outputs` are written later.
        """
        self._directory, self._archive = directory, archive
        self._index = directory / INDEX
        self._width = len(str(count))
        self.saved = 0
        self._folders: set[str] = set()
        self._waiting: Queue[tuple[str, bytes, str]] = Queue()
        """The new files, until they replace the earlier copy."""
        self._new_urls = HashedSet()
        check_writable(self._index, "index")
        lock(directory, f"another mirror is writing to {directory}")
        with self._reporting(self._index):
            self._move_in()  # The last run may have been killed during this step.
            self._earlier = earlier = [*index_entries(self._index)]
            names = os.listdir(directory)  # noqa: PTH208
        self._old_files = {entry["file"] for entry in earlier}
        self._outputs = {os.path.relpath(each.resolve(), directory.resolve()) for each in outputs}
        for name in self._outputs & self._old_files:
            raise self._clash(name)
        self.earlier_urls: list[str] = [entry["url"] for entry in earlier]
        self.earlier_unread: list[str] = earlier[0].get("unread", []) if earlier else []
        """The URLs that the earlier crawl could not read."""
        is_named_so = all(bool(_PAGE_NAME.fullmatch(n)) == bool(count) for n in self._old_files)
        was_markdown = all(name.endswith(".md") for name in self._old_files)
        self.is_of_this_kind = not earlier or (is_named_so and was_markdown == is_markdown)
        self.is_of_this_archive = bool(archive and earlier and earlier[0].get("archive") == archive)
        self._spares_edits = self.is_of_this_archive and not overwrite
        overwrite |= self.is_of_this_archive
        self._check_unchanged()
        if earlier and not overwrite:
            raise RunError(f"{directory} holds another crawl's pages; overwrite=true replaces them")
        for name in sorted(set(names) - self._old_files):
            if count is None and name == ("index.md" if is_markdown else "index.html"):
                raise _in_the_way(f"{directory}/{name}")
            if count and (page := _PAGE_NAME.fullmatch(name)) and page[2] == "html":
                is_needed = len(page[1]) == self._width and int(page[1]) <= count
                if is_needed or not overwrite:
                    raise _in_the_way(directory / name)

    def save(self, url: str, data: bytes, name: str | None = None, ending: str = ".html") -> str:
        """If there is an earlier copy, the file is not written until `replace_earlier`."""
        name = name or f"P{self.saved + 1:0{self._width}}{ending}"
        if name in self._outputs:
            raise self._clash(name)
        if self._earlier:
            self._new_urls.add(url)
            self._waiting.append((url, data, name), len(data))
        else:
            self._write(url, data, name)
        self.saved += 1
        return name

    def count_lost(self) -> int:
        """How many of the earlier copy's URLs the new one lacks."""
        return len(self._new_urls.lacking(self.earlier_urls))

    def earlier_pages(self) -> Iterator[bytes]:
        for name in self._old_files:
            if name.endswith((".html", ".htm")):
                with suppress(OSError):
                    yield (self._directory / name).read_bytes()

    def replace_earlier(self) -> None:
        self._check_unchanged()
        folder, lines = self._directory / _NEW_COPY, []
        ours = {name.casefold() for name in self._old_files}
        try:
            for url, data, name in self._waiting:
                with self._reporting(path := self._directory / name):
                    if self._is_behind_a_link(name):
                        raise RunError(f"{path.parent} leads through a symbolic link")
                    if self._is_in_the_way(name, ours):
                        raise _in_the_way(path)
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(data)
                lines.append(self._entry(url, data, name))
            write_whole(folder / INDEX, lines, "index")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        with self._reporting(self._directory):
            self._move_in()

    def list_unread(self, urls: list[str]) -> None:
        """They go in the index's first line, so that a refresh can tell which failures are new."""
        if urls and self.saved:
            with self._reporting(self._index):
                first, rest = self._index.read_bytes().split(b"\n", 1)
            line = json.dumps({**json.loads(first), "unread": urls}).encode()
            write_whole(self._index, [line, b"\n", rest], "index")

    def _clash(self, name: str) -> RunError:
        return RunError(f"{self._directory / name} cannot be both a saved file and another output")

    def _is_in_the_way(self, name: str, ours: set[str]) -> bool:
        """Whether a user's file is at that path, below it, or where one of its folders must go."""
        top, path = self._directory, self._directory / name
        near = [path, *(top / folder for folder in Path(name).parents[:-1])]
        near += path.rglob("*") if path.is_dir() else ()
        files = (each for each in near if each.is_symlink() or each.is_file())
        return any(str(each.relative_to(top)).casefold() not in ours for each in files)

    def _move_in(self) -> None:
        """Replace the old copy by a complete new one. Every step can be repeated after a kill."""
        if (folder := self._directory / _NEW_COPY).is_symlink():
            raise _in_the_way(folder)
        if names := [entry["file"] for entry in index_entries(folder / INDEX)]:
            self._remove({entry["file"] for entry in index_entries(self._index)}.difference(names))
            for name in names:
                if os.path.lexists(folder / name):
                    self._make_folders(name)
                    (folder / name).replace(self._directory / name)
            write_whole(self._index, (folder / INDEX).read_bytes(), "index")
        shutil.rmtree(folder, ignore_errors=True)

    def _write(self, url: str, data: bytes, name: str) -> None:
        # pathlib would take as long here as the system calls do.
        path, partial = f"{self._directory}/{name}", f"{self._directory}/{_PARTIAL}"
        with self._reporting(path):
            try:
                if not self.saved:
                    Path(partial).unlink(missing_ok=True)
                    self._index_file = self._index.open("wb", buffering=0)
                with open(partial, "xb", buffering=0) as file:  # noqa: PTH123
                    _write_all(file, data)
                self._make_folders(name)
                if os.access(path, os.F_OK, follow_symlinks=False):
                    raise _in_the_way(Path(path))
                self._append_to_index(self._entry(url, data, name))
                os.rename(partial, path)  # noqa: PTH104
            except BaseException:
                Path(partial).unlink(missing_ok=True)
                raise

    def _entry(self, url: str, data: bytes, name: str) -> bytes:
        mark = {"archive": self._archive, "crc32": crc32(data)} if self._archive else {}
        return json.dumps({"url": url, "file": name, **mark}).encode() + b"\n"

    def _make_folders(self, name: str) -> None:
        if "/" in name and (folder := name.rpartition("/")[0]) not in self._folders:
            if self._is_behind_a_link(name):
                raise RunError(f"{self._directory / folder} leads through a symbolic link")
            (self._directory / folder).mkdir(parents=True, exist_ok=True)
            self._folders.add(folder)

    def _is_behind_a_link(self, name: str) -> bool:
        return any((self._directory / folder).is_symlink() for folder in Path(name).parents[:-1])

    def _check_unchanged(self) -> None:
        for entry in self._earlier if self._spares_edits else ():
            path = self._directory / entry["file"]
            with self._reporting(path), suppress(FileNotFoundError):
                if crc32(path.read_bytes()) != entry.get("crc32"):
                    raise RunError(f"{path} has been edited; overwrite=true replaces it")

    def _remove(self, names: set[str]) -> None:
        for name in names:
            if not self._is_behind_a_link(name):
                with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
                    (self._directory / name).unlink()
                with suppress(OSError):  # This stops at the first folder that is not empty.
                    for folder in Path(name).parents[:-1]:
                        (self._directory / folder).rmdir()

    def _append_to_index(self, line: bytes) -> None:
        size = self._index_file.tell()
        try:
            _write_all(self._index_file, line)
        except OSError:
            with suppress(OSError):
                self._index_file.truncate(self._index_file.seek(size))
            raise

    @contextmanager
    def _reporting(self, path: Path | str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(f"cannot write {Path(path)}: {describe(error)}") from None


def _write_all(file: FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]


def _in_the_way(path: Path | str) -> RunError:
    return RunError(f"{path} is in the way, and mirror did not write it")


def index_entries(path: Path) -> Iterator[dict[str, Any]]:
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        try:
            for entry in map(json.loads, filter(str.strip, lines)):
                if not (_FILE_NAME.fullmatch(entry["file"]) and entry["url"]):
                    raise ValueError(entry)
                yield entry
        except (ValueError, TypeError, KeyError):
            raise RunError(f"{path} is in the way, and is not a mirror's index") from None
