"""A directory, answering URLs as a static web server would."""

import errno
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from scrapy import Request
from scrapy.http import Response

from crawlerproj.errors import RunError, describe
from crawlerproj.jobs.linkcheck.places.mount import Mount
from crawlerproj.jobs.linkcheck.suggestions import lookalike_key
from crawlerproj.net.messages import new_response
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.media import UNKNOWN, served_type, type_by_name
from crawlerproj.rules.text import HTML_TYPES
from crawlerproj.rules.urls import join

_SAFE_IN_PATHS = "/!$&'()*+,;=:@~"
Entry = os.DirEntry[str]


Wants = Callable[[str, str], bool]
"""From a URL and its media type."""


class DirectorySite:
    def __init__(self, root: Path, max_bytes: int, mount: Mount) -> None:
        self.root, self.mount = root, mount
        self.index_names: tuple[str, ...] = ("index.html",)
        self.hidden_suffixes: tuple[str, ...] = ()
        """With ".html" among these, /about is served from about.html."""
        self.shows_folders = False
        """A folder exists even without an index."""
        self._root = str(root)
        self._max_bytes = max_bytes
        self._listings: dict[str, dict[str, Entry]] = {}
        self._alike: dict[str, dict[str, list[str]]] = {}
        try:
            self._listing(self._root)
            self._root_identity = _identity(root.stat())
        except OSError as error:
            raise RunError(f"cannot read the directory {root}: {describe(error)}") from None

    def url_of(self, path: str) -> str:
        return self.mount.root + quoted(path.lstrip("/"))

    def start_url(self, start: str) -> str:
        """`start` is a URI, or the plain name of a file."""
        path = "/" + start.lstrip("/")
        if os.path.lexists(self._root + path):
            path = quoted(path)
        url = join(self.mount.origin, os.fsencode(path).decode(errors="replace"))
        return self.mount.root + url.partition("#")[0][len(self.mount.origin) + 1 :]

    def own_url(self, url: str) -> str:
        with suppress(OSError):
            return self.url_of(self._find(url)[0])
        return url

    def has_file(self, uri: str) -> bool:
        with suppress(OSError):
            return bool(self._find(self.mount.root + uri[1:], suffixes=()))
        return False

    def has_page(self, uri: str) -> bool:
        """Whether it would be served with `clean_urls`."""
        with suppress(OSError):
            return bool(self._find(self.mount.root + uri[1:], suffixes=(".html",)))
        return False

    def serves(self, uri: str) -> bool:
        return self.has_page(uri) if self.hidden_suffixes else self.has_file(uri)

    def read(self, url: str) -> Response:
        """The answer with its body, whatever its type."""
        return self.answer(url, lambda url, media_type: True)

    def answer(self, url: str, wants: Wants) -> Response:
        """Each file has one URL, and every other way to name it redirects there."""
        try:
            path, entry = self._find(url)
            if (own_url := self.url_of(path)) != url:
                return redirect_to(url, own_url, 302)
            kind, body = served_type(entry.name) if entry else UNKNOWN, b""
            if entry is not None:
                is_disguised = entry.is_symlink() and served_type(os.path.realpath(entry)) != kind
                kind = UNKNOWN if is_disguised else kind
                with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
                    # A link to another kind of file may lead to any private one.
                    if not is_disguised and wants(url, kind):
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
        return new_response(_request(url), 200, {b"Content-Type": [kind.encode()]}, body)

    def start_of(self, url: str, size: int) -> bytes:
        with suppress(OSError):
            if entry := self._find(url)[1]:
                with open(entry, "rb") as file:  # noqa: PTH123
                    return file.read(size)
        return b""

    def lookalike(self, url: str) -> str | None:
        """The one URL that works, and differs from this one only in case or punctuation."""
        path, mark, query = url[len(self.mount.root) :].partition("?")
        found = [""]
        for name in filter(None, path.split("/")):
            key = lookalike_key(name)
            found = [f"{uri}/{each}" for uri in found for each in self._names_like(uri, key)]
        uris = [quoted(uri) + "/" * path.endswith("/") for uri in found]
        if len(uris := [*filter(self.serves, uris)]) != 1 or uris[0] == f"/{path}":
            return None
        return self.mount.root + uris[0][1:] + mark + query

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
                    yield self.url_of(uri + name)
                elif entry.is_symlink():
                    linked.append((entry, f"{uri}{name}/"))
                else:
                    folders.append((entry.path, f"{uri}{name}/"))

    def pages(self) -> list[str]:
        return [url for url in self.files() if type_by_name(url) in HTML_TYPES]

    def identity(self, url: str) -> object:
        """Equal for the names of one file."""
        with suppress(OSError):
            if entry := self._find(url)[1]:
                return _identity(entry.stat())
        return url

    def _find(self, url: str, suffixes: tuple[str, ...] | None = None) -> tuple[str, Entry | None]:
        """Names are looked up in listings, so that their case matters on every file system."""
        written = url[len(self.mount.root) - 1 :].partition("?")[0]
        names = [unquote(each, errors="surrogateescape") for each in written.split("/") if each]
        trail = [(self._root_identity, self._root, "/")]
        suffixes = self.hidden_suffixes if suffixes is None else suffixes
        for index, name in enumerate([*names, ""]):
            _, folder, uri = trail[-1]
            listing = self._listing(folder)
            entry = listing.get(name)
            if not name:
                entry = next(filter(None, map(listing.get, self.index_names)), None)
                if entry is None and self.shows_folders:
                    return uri, None
            elif suffixes and index == len(names) - 1 and written[-1] != "/":
                hidden = next(filter(None, (listing.get(name + each) for each in suffixes)), entry)
                entry = hidden if entry is None or entry.is_dir() else entry
            if entry is None:
                raise FileNotFoundError
            name = entry.name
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

    def _names_like(self, uri: str, key: str) -> list[str]:
        if uri not in self._alike:
            by_key = self._alike[uri] = {}
            with suppress(OSError):
                for name in self._listing(self._root + uri):
                    for each in {name, *map(name.removesuffix, self.hidden_suffixes)}:
                        if each not in (
                            alike := by_key.setdefault(lookalike_key(quoted(each)), [])
                        ):
                            alike.append(each)
        return self._alike[uri].get(key, []) if key else []

    def _listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            with os.scandir(folder) as entries:
                self._listings[folder] = {entry.name: entry for entry in entries}
        return self._listings[folder]


def redirect_to(url: str, location: str, status: int) -> Response:
    return new_response(
        _request(url), status, {b"Location": [location.encode(errors="replace")]}, b""
    )


def _request(url: str) -> Request:
    return Request(url, meta={"verbatim_url": True})


def _is_folder(entry: Entry) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def quoted(path: str) -> str:
    return quote(path, _SAFE_IN_PATHS, errors="surrogateescape")
