"""Where feeds go. Scrapy's own storages log a failed write and carry on."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from w3lib.url import file_uri_to_path

from crawlerproj.errors import RunError, describe
from crawlerproj.escaping import printable
from crawlerproj.feeds import appending
from crawlerproj.feeds.clashes import refuse_clash
from crawlerproj.feeds.exporters import columns_of, header_of
from crawlerproj.files import check_writable, lock, write_whole
from crawlerproj.run.status import run_of


class _Sink(io.BufferedIOBase):
    def __init__(self, write: Callable[[bytes], object], header: Sequence[str] = ()) -> None:
        self._write = write
        self.header = header
        """The columns of the CSV file that this appends to."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._write(data)
        return len(data)


class _Storage:
    def __init__(self, crawler: Crawler, uri: str, options: dict[str, Any]) -> None:
        self.crawler = crawler
        self.run = run_of(crawler)
        self.uri = uri
        self.options = options

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> Self:
        return cls(crawler, uri, feed_options)


class StdoutStorage(_Storage):
    def open(self, spider: Spider) -> _Sink:
        console = self.run.console
        return _Sink(self._write_escaped if console.stdout_is_terminal else console.write)

    def store(self, file: IO[bytes]) -> None:
        self.run.console.flush()

    def _write_escaped(self, data: bytes) -> None:
        lines = re.split(r"\r?\n", data.decode(errors="replace"))
        self.run.console.write("\n".join(map(printable, lines)).encode())


class FileStorage(_Storage):
    """An earlier feed stays whole until this run's is.

    So rows wait in a temporary file if they are to replace a file, or to join a JSON or XML one.
    """

    _lock: int | None = None

    @property
    def _path(self) -> Path:
        return Path(file_uri_to_path(self.uri) if self.uri.startswith("file:") else self.uri)

    def check(self) -> None:
        """Every feed is checked before any is opened, so that a refusal leaves them all alone."""
        check_writable(self._path, "feed")
        refuse_clash(self.crawler, self._path, "feed")
        self._take_lock()
        if self._has_rows():
            columns = header_of(self.options["fields"] or columns_of(self.crawler))
            try:
                appending.check(self._path, self.options["format"], columns)
            except OSError as error:
                raise self._error(error) from None

    def open(self, spider: Spider) -> _Sink:
        self._format = self.options["format"]
        self._failed = False
        has_rows = self._has_rows()
        self._replaces = bool(self.options.get("overwrite")) and self._holds_anything()
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file: IO[bytes] = self._path.open("ab")
            self._take_lock()
            self._is_staged = self._appends_plainly() and self._format in appending.ENCLOSED
            if self._is_staged or self._replaces:
                self._file.close()
                self._file = tempfile.TemporaryFile(dir=self._path.resolve().parent)  # noqa: SIM115
            elif has_rows and not appending.ends_a_line(self._path):
                self._file.write(b"\n")
        except OSError as error:
            raise self._error(error) from None
        is_table = has_rows and self._format == "csv"
        return _Sink(self._write, appending.csv_header(self._path) if is_table else ())

    def store(self, file: IO[bytes]) -> None:
        try:
            if self._is_staged and not self._failed:
                appending.splice(self._path, self._format, self._file)
            self._file.flush()
            if self._replaces and not self._failed:
                self._replace()
        except OSError as error:
            self._fail(error)
        except RunError as error:
            self.run.fail(error)
        with suppress(OSError):
            self._file.close()
        if self._lock is not None:
            os.close(self._lock)

    def _replace(self) -> None:
        run, path = self.run, self._path
        self._file.seek(0)
        if run.has_results:
            write_whole(path, self._file, "feed")
        elif run.tally.rows and run.tally.endings[None]:
            beside = path.with_name(f"{path.stem}.partial{path.suffix}")
            write_whole(beside, self._file, "feed")
            run.say(f"{path} is left as it was; this run's rows are in {beside}")
        elif run.error is None:
            run.say(f"{path} is left as it was, because this run has no results")

    def _take_lock(self) -> None:
        if self._lock is None and self._path.is_file():
            self._lock = lock(self._path, f"another run or feed is writing to {self._path}")

    def _holds_anything(self) -> bool:
        is_device = self._path.parent == Path("/dev")
        return self._path.is_file() and self._path.stat().st_size > 0 and not is_device

    def _appends_plainly(self) -> bool:
        options = self.options
        return (
            not (options.get("overwrite") or "postprocessing" in options) and self._path.is_file()
        )

    def _has_rows(self) -> bool:
        return self._appends_plainly() and self._holds_anything()

    def _write(self, data: bytes) -> None:
        if not self._failed:
            try:
                self._file.write(data)
            except OSError as error:
                self._fail(error)

    def _fail(self, error: OSError) -> None:
        self._failed = True
        self.run.fail(self._error(error))

    def _error(self, error: OSError) -> RunError:
        return RunError(f"cannot write the feed {self._path}: {describe(error)}")
