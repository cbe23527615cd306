"""The archive folder: its manifest, its lock, and which WARC files belong to which crawl."""

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from uuid import uuid4

from crawlerproj.archive.catalog import Catalog
from crawlerproj.archive.warc_file import WarcFile
from crawlerproj.errors import RunError, describe
from crawlerproj.files import lock, write_whole
from crawlerproj.store.queue import Queue

FORMAT = "crawlerproj-archive"
VERSION = 1
MANIFEST = "archive.json"
CATALOG = "catalog.json"
_WARC_NAME = re.compile(r"crawl-([0-9]+)-([0-9]+)\.warc\.gz")


@dataclass(frozen=True)
class Manifest:
    format: str
    version: int
    id: str
    crawl: int
    """Counts the crawls; each resumption adds a file to the same one."""
    job: str
    """Tells whether a command is the same as that of the last crawl."""
    finished: bool


class Folder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest

    @classmethod
    def for_reading(cls, path: Path) -> "Folder":
        return cls(path, _read_manifest(path))

    @classmethod
    def for_writing(cls, path: Path) -> "Folder":
        """Takes the lock."""
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock(path, f"another run is writing to the archive {path}")
            is_new = {each.name for each in path.iterdir()} <= {f".{MANIFEST}.part"}
        except OSError as error:
            raise RunError(f"cannot use {path} as an archive: {describe(error)}") from None
        last = (
            Manifest(FORMAT, VERSION, uuid4().hex, 0, "", True) if is_new else _read_manifest(path)
        )
        return cls(path, last)

    def begin_crawl(self, job: str) -> None:
        if not self.manifest.finished:
            self._mark_incomplete(0)
        self._save(replace(self.manifest, crawl=self.manifest.crawl + 1, job=job, finished=False))

    def paths(self) -> list[tuple[int, Path]]:
        """Each WARC file with the number of its crawl, oldest first."""
        return [(crawl, path) for crawl, _, path in self._numbered()]

    def fill(
        self, catalog: Catalog, *, repair: bool, until: int | None = None
    ) -> tuple[int, list[WarcFile]]:
        """Gives the newest crawl that has files, and those. Older ones are read only if need be."""
        try:
            paths = [each for each in self.paths() if until is None or each[0] <= until]
            known = catalog.load(self.path / CATALOG, [path for _, path in paths])
            newest, files = paths[-1][0] if paths else 0, []
            for crawl, path in paths:
                if (file := known.get(path.name)) is None:
                    catalog.add(file := self.open(path, repair=repair))
                elif crawl == newest:
                    file.listings = self.open(path, repair=repair).listings
                if crawl == newest:
                    files.append(file)
                else:
                    file.listings = Queue()  # A long list holds a temporary file open.
        except OSError as error:
            raise RunError(f"cannot read {error.filename}: {describe(error)}") from None
        return newest, files

    def path_for(self, crawl: int, part: int) -> Path:
        return self.path / f"crawl-{crawl:05}-{part:03}.warc.gz"

    def next_file(self) -> Path:
        crawl = self.manifest.crawl
        parts = (part for each, part, _ in self._numbered() if each == crawl)
        return self.path_for(crawl, max(parts, default=0) + 1)

    def last_whole_crawl(self) -> int | None:
        """The newest that ran to its end and saw the site."""
        unfinished = None if self.manifest.finished else self.manifest.crawl
        crawls = (crawl for crawl, _ in reversed(self.paths()) if crawl != unfinished)
        return next((crawl for crawl in crawls if not self.mark_of(crawl).exists()), None)

    def fullest_crawl(self) -> int | None:
        """Of the incomplete crawls since the last whole one, the newest that read the most."""
        since, sizes = self.last_whole_crawl() or 0, []
        for crawl in {crawl for crawl, _ in self.paths() if crawl > since}:
            with suppress(OSError, ValueError):
                sizes.append((int(self.mark_of(crawl).read_bytes()), crawl))
        return max(sizes)[1] if sizes else None

    def mark_of(self, crawl: int) -> Path:
        """The file that says that the crawl is incomplete, and how many bodies it read."""
        return self.path / f"crawl-{crawl:05}.incomplete"

    def finish(self, bodies: int, *, is_whole: bool) -> None:
        if not is_whole:
            self._mark_incomplete(bodies)
        self._save(replace(self.manifest, finished=True))

    def open(self, path: Path, *, repair: bool) -> WarcFile:
        file = WarcFile(path)
        if file.load():
            return file
        file.scan()
        torn = file.damage[-1] if file.damage else None
        # Only a run that was killed leaves a file without an index.
        if torn and torn.is_torn and not file.has_index:
            file.damage.pop()
            if repair:
                os.truncate(path, torn.offset)
        if repair and not path.stat().st_size:
            path.unlink()
        elif repair and not file.damage:
            file.save_index()
        return file

    def _mark_incomplete(self, bodies: int) -> None:
        if self.manifest.crawl in (crawl for crawl, _ in self.paths()):
            write_whole(self.mark_of(self.manifest.crawl), b"%d\n" % bodies, "archive's mark")

    def _numbered(self) -> list[tuple[int, int, Path]]:
        matches = ((_WARC_NAME.fullmatch(path.name), path) for path in self.path.iterdir())
        return sorted((int(match[1]), int(match[2]), path) for match, path in matches if match)

    def _save(self, manifest: Manifest) -> None:
        data = json.dumps(asdict(manifest), indent=2).encode() + b"\n"
        write_whole(self.path / MANIFEST, data, "archive manifest")
        self.manifest = manifest


def _read_manifest(folder: Path) -> Manifest:
    try:
        stated = json.loads((folder / MANIFEST).read_bytes())
        if stated["format"] == FORMAT:
            if stated["version"] > VERSION:
                raise RunError(
                    f"{folder} has archive format {stated['version']}, and this crawlerproj "
                    f"reads up to {VERSION}; upgrade it"
                )
            return Manifest(**stated)
    except PermissionError as error:
        raise RunError(f"cannot read {folder / MANIFEST}: {describe(error)}") from None
    except (OSError, ValueError, TypeError, KeyError):
        pass
    raise RunError(f"{folder} is not an archive: it has no valid {MANIFEST}")
