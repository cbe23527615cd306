"""One WARC file: the list of what it holds, and its records by offset."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from io import BufferedReader, BytesIO
from itertools import starmap
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO, Any, NamedTuple

import ijson
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader

from crawlerproj.archive import fields
from crawlerproj.archive.frames import (
    GZIP_MAGIC,
    Frame,
    GzipMember,
    GzippedAsAWhole,
    InflateError,
    frames,
)
from crawlerproj.files import write_whole
from crawlerproj.store.json_pieces import json_pieces
from crawlerproj.store.queue import Queue

_LOADER = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
_LONGEST_304 = 16 * 1024
UNFIT_JSON = (OSError, ValueError, TypeError, IndexError, ijson.JSONError)
_READ_ERRORS = (OSError, EOFError, InflateError, ArchiveLoadFailed)


class Listing(NamedTuple):
    key: str
    kind: str
    digest: str
    """Of the payload that the record holds or, for a revisit, stands for."""
    offset: int


class DamagedRecord(Exception):
    pass


class WarcFile:
    def __init__(self, path: Path, *, is_ours: bool = True) -> None:
        self.path = path
        self.is_ours = is_ours
        self.listings: Queue[Listing] = Queue()
        """In the order of their offsets."""
        self.damage: list[Frame] = []
        self._index = path.with_name(f"{path.name}.index")
        self._unpacked: IO[bytes] | None = None
        self._is_gzip = True

    @property
    def has_index(self) -> bool:
        return self._index.exists()

    def spot(self, listing: Listing) -> str:
        """Names one record among those of all the files in a folder."""
        return f"{self.path.name} {listing.offset}"

    def last_written(self) -> datetime:
        """A copy, as from a CI cache, has a new time of change, so its last record is asked too."""
        times = [datetime.fromtimestamp(self.path.stat().st_mtime, UTC)]
        with (
            suppress(DamagedRecord, ValueError, TypeError),
            self.record(max(each.offset for each in self.listings)) as last,
        ):
            times.append(datetime.fromisoformat(last.rec_headers.get_header("WARC-Date")))
        return min(times)

    def load(self) -> bool:
        """Read the list from the index beside the file. False if there is none that fits."""
        with suppress(*UNFIT_JSON):
            if next(json_items(self._index, "size"), None) == self.path.stat().st_size:
                self.listings = Queue(starmap(Listing, json_items(self._index, "records.item")))
                return True
        return False

    def save_index(self) -> None:
        pieces = json_pieces({"size": self.path.stat().st_size}, {"records": self.listings})
        write_whole(self._index, map(str.encode, pieces), "archive index")

    def remove(self) -> None:
        self._index.unlink(missing_ok=True)
        self.path.unlink()

    def scan(self) -> None:
        """Make the list from the records themselves. Raises OSError."""
        with self.path.open("rb") as file:
            start = file.read(len(GZIP_MAGIC))
            self._is_gzip = start == GZIP_MAGIC or (self.path.suffix == ".gz" and start != b"WAR")
            try:
                self._scan(file)
            except GzippedAsAWhole:
                self._unpacked, self._is_gzip = tempfile.TemporaryFile(), False  # noqa: SIM115
                file.seek(0)
                with suppress(EOFError, gzip.BadGzipFile, zlib.error):
                    shutil.copyfileobj(gzip.GzipFile(fileobj=file), self._unpacked, 4096)
                self._unpacked.flush()
                self._scan(self._unpacked)

    @contextmanager
    def record(self, offset: int) -> Iterator[Any]:
        """warcio's record, with its block unread. Raises DamagedRecord."""
        try:
            with nullcontext(self._unpacked) if self._unpacked else self.path.open("rb") as file:
                file.seek(offset)
                stream = BufferedReader(GzipMember(file)) if self._is_gzip else file
                yield _LOADER.parse_record_stream(stream, known_format="warc", no_record_parse=True)
        except _READ_ERRORS as error:
            raise DamagedRecord from error

    def _scan(self, file: IO[bytes]) -> None:
        if not file.seek(0, 2):
            return
        answers_to_other_methods = set()
        listed: Queue[tuple[Listing, set[str | None]]] = Queue()
        with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            for frame in frames(data, is_gzip=self._is_gzip):
                try:
                    headers = _LOADER.parse_record_stream(
                        BytesIO(frame.head or b""), known_format="warc", no_record_parse=True
                    ).rec_headers
                except _READ_ERRORS:
                    self.damage.append(frame)
                    continue
                ids = {
                    headers.get_header(name) for name in ("WARC-Record-ID", "WARC-Concurrent-To")
                }
                if headers.get_header("WARC-Type") == "request":
                    if not self._asks_by_get(frame.offset):
                        answers_to_other_methods |= ids - {None}
                elif (listing := _listing(headers, frame.offset)) and not self._is_304(
                    listing, frame
                ):
                    listed.append((listing, ids))
        self.listings = Queue(
            each for each, ids in listed if ids.isdisjoint(answers_to_other_methods)
        )

    def _is_304(self, listing: Listing, frame: Frame) -> bool:
        """Other tools store one as a response, which must not hide the page that it confirms."""
        if self.is_ours or listing.kind != "response" or frame.length > _LONGEST_304:
            return False
        with self.record(listing.offset) as record:
            return b" 304" in record.raw_stream.read(len("HTTP/1.1 304"))

    def _asks_by_get(self, offset: int) -> bool:
        with self.record(offset) as record:
            return record.raw_stream.read(4) in (b"GET ", b"")


def json_items(path: Path, prefix: str) -> Iterator[Any]:
    """The values at that place in the file, which is never in memory as a whole."""
    with path.open("rb") as file:
        yield from ijson.items(file, prefix)


def _listing(headers: Any, offset: int) -> Listing | None:
    kind, url = headers.get_header("WARC-Type"), headers.get_header("WARC-Target-URI")
    digest = headers.get_header("WARC-Payload-Digest", "")
    if method := headers.get_header(fields.METHOD):
        return Listing(fields.key(method, url), kind, digest, offset)
    if kind not in ("response", "revisit", "resource"):
        return None
    try:
        return Listing(fields.key("GET", fields.loosely(url or "")), kind, digest, offset)
    except ValueError:
        return None
