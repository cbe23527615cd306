"""A directory, answering URLs as a static web server would."""

import errno
import os
import re
import secrets
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from scrapy import Request
from scrapy.http import Response

from crawlerproj.errors import RunError, describe
from crawlerproj.net.messages import new_response
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.text import HTML_TYPES
from crawlerproj.rules.urls import join

_TYPES = {
    "html": "text/html",
    "htm": "text/html",
    "shtml": "text/html",
    "xhtml": "application/xhtml+xml",
    "css": "text/css",
}
_SAFE_IN_PATHS = "/!$&'()*+,;=:@~"
_ESCAPES = re.compile(r"(?:%(?!2[35Ff]|3[Ff]|[01].|7[Ff])[0-9A-Fa-f]{2})+")
Entry = os.DirEntry[str]


class DirectorySite:
    def __init__(self, root: Path, max_bytes: int) -> None:
        self._root = str(root)
        self._max_bytes = max_bytes
        # No page can guess this origin, so no link or redirect from the web reaches the disk.
        self.origin = f"http://{secrets.token_hex(8)}.invalid"
        self._listings: dict[str, dict[str, Entry]] = {}
        try:
            self._listing(self._root)
            self._root_identity = _identity(root.stat())
        except OSError as error:
            raise RunError(f"cannot read the directory {root}: {describe(error)}") from None

    def holds(self, url: str) -> bool:
        return url.startswith(self.origin)

    def start_url(self, start: str) -> str:
        """`start` is a URI, or the plain name of a file."""
        path = "/" + start.lstrip("/")
        if os.path.lexists(self._root + path):
            path = _quoted(path)
        return join(self.origin, os.fsencode(path).decode(errors="replace")).partition("#")[0]

    def shown(self, url: str) -> str:
        """The URI as a user knows it: the path from the directory, readable where that is exact."""
        return _ESCAPES.sub(_readable, url.removeprefix(self.origin)) if self.holds(url) else url

    def answer(self, url: str, wants: Callable[[str, str], bool]) -> Response:
        """Each file has one URL, and every other way to name it redirects there."""
        request = Request(url, meta={"verbatim_url": True})
        try:
            path, entry = self._find(url)
            if (own_url := self.origin + _quoted(path)) != url:
                return new_response(request, 302, {b"Location": [own_url.encode()]}, b"")
            kind = _media_type(entry.name)
            if entry.is_symlink() and _media_type(os.path.realpath(entry)) != kind:
                kind = _media_type("")  # It may be any private file, whose text must not get out.
            with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
                body = b""
                if wants(url, kind):
                    if entry.stat().st_size > self._max_bytes:
                        detail = f"more than {self._max_bytes} bytes"
                        raise FetchError(Reason.TOO_LARGE, detail, 200)
                    body = file.readall()
        except (FileNotFoundError, NotADirectoryError):
            raise FetchError(Reason.MISSING_FILE) from None
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise FetchError(Reason.SYMLINK_LOOP) from None
            raise FetchError(Reason.UNREADABLE_FILE, describe(error)) from None
        return new_response(request, 200, {b"Content-Type": [kind.encode()]}, body)

    def files(self) -> Iterator[str]:
        """The URL of every file. A folder with several names is listed under its real one."""
        seen = {self._root_identity}
        folders, linked = deque([(self._root, "/")]), deque[tuple[Entry, str]]()
        while folders or linked:
            if not folders:
                entry, uri = linked.popleft()
                if _identity(entry.stat()) in seen:
                    continue
                folders.append((entry.path, uri))
            folder, uri = folders.popleft()
            try:
                seen.add(_identity(Path(folder).stat()))
                entries = sorted(self._listing(folder).items())
            except OSError:
                continue  # A link into it is a finding; with none, nobody misses it.
            for name, entry in entries:
                if not _is_folder(entry):
                    yield self.origin + _quoted(uri + name)
                elif entry.is_symlink():
                    linked.append((entry, f"{uri}{name}/"))
                else:
                    folders.append((entry.path, f"{uri}{name}/"))

    def pages(self) -> list[str]:
        return [url for url in self.files() if _media_type(url) in HTML_TYPES]

    def identity(self, url: str) -> object:
        """Equal for the names of one file."""
        try:
            return _identity(self._find(url)[1].stat())
        except OSError:
            return url

    def _find(self, url: str) -> tuple[str, Entry]:
        """Names are looked up in listings, so that their case matters on every file system."""
        written = url[len(self.origin) :].partition("?")[0]
        names = [unquote(each, errors="surrogateescape") for each in written.split("/") if each]
        trail = [(self._root_identity, self._root, "/")]
        for index, name in enumerate([*names, "index.html"]):
            _, folder, uri = trail[-1]
            if (entry := self._listing(folder).get(name)) is None:
                raise FileNotFoundError
            if not entry.is_dir():
                if entry.is_symlink():
                    entry.stat()  # Raises what is wrong with it.
                if index < len(names) - (not written.endswith("/")):
                    raise NotADirectoryError
                if not entry.is_file():
                    raise OSError("not a regular file")
                return uri + name, entry
            identity = _identity(entry.stat())
            # A link back to a folder on the way would give its pages ever longer URIs.
            known = [step[0] for step in trail]
            if identity in known:
                del trail[known.index(identity) + 1 :]
            else:
                trail.append((identity, entry.path, f"{uri}{name}/"))
        raise FileNotFoundError

    def _listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            with os.scandir(folder) as entries:
                self._listings[folder] = {entry.name: entry for entry in entries}
        return self._listings[folder]


def _media_type(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return _TYPES.get(extension.lower() if dot else "", "application/octet-stream")


def _is_folder(entry: Entry) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _quoted(path: str) -> str:
    return quote(path, _SAFE_IN_PATHS, errors="surrogateescape")


def _readable(escapes: re.Match[str]) -> str:
    try:
        return unquote(escapes[0], errors="strict")
    except UnicodeDecodeError:
        return escapes[0]
