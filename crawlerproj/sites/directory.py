"""A directory, answering URLs as a static web server would."""

import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from scrapy.http import Response

from crawlerproj.errors import RunError, describe
from crawlerproj.inputs.formats import BY_MEDIA_TYPE, UNKNOWN, served_type, type_by_name
from crawlerproj.net.messages import BODY_FILTERS, BodyFilter, Need
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.parsing.pool import FileResponse
from crawlerproj.rules.text import HTML_TYPES
from crawlerproj.rules.urls import join, lookalike_key
from crawlerproj.sites.mount import Mount
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue

_RECENT_ENTRIES = 4096


class Entry(NamedTuple):
    name: str
    path: str
    mode: int = stat.S_IFREG
    """Of what it leads to, if it is a symbolic link."""
    is_link: bool = False
    identity: str = ""
    """The same for all paths that lead to one folder."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Listings:
    def __init__(self) -> None:
        self._listed, self._others = HashedSet(), HashedSet()
        self.plain_files = HashedSet()
        """The regular files of the folders that were listed, without symbolic links."""
        self._examined = lru_cache(maxsize=_RECENT_ENTRIES)(_examined)

    def read(self, folder: str) -> None:
        """Raises OSError."""
        if folder not in self._listed:
            with os.scandir(folder) as entries:
                for entry in entries:
                    is_plain = entry.is_file(follow_symlinks=False)
                    (self.plain_files if is_plain else self._others).add(f"{folder}/{entry.name}")
            self._listed.add(folder)

    def entry(self, folder: str, name: str) -> Entry | None:
        """Raises OSError, also for a link that leads nowhere."""
        self.read(folder)
        if "/" in name:
            return None
        if (path := f"{folder}/{name}") in self.plain_files:
            return Entry(name, path)
        return self._examined(name, path) if path in self._others else None


def files_below(root: str) -> Iterator[str]:
    """The path of every file from `root`. A folder with several names is under its real one."""
    seen, folders, linked = HashedSet(), Queue(["/"]), Queue[str]()
    while folders or linked:
        is_link = not folders
        inner = (folders or linked).popleft()
        try:
            if not seen.add(identity_of(os.stat(root + inner))) and is_link:  # noqa: PTH116
                continue
            with os.scandir(root + inner) as entries:
                listing = sorted((it.name, _is_folder(it), it.is_symlink()) for it in entries)
        except OSError:
            continue  # If any link leads into this folder, that link is reported.
        for name, is_folder, is_link in listing:
            if is_folder:
                (linked if is_link else folders).append(f"{inner}{name}/")
            else:
                yield inner + name


def identity_of(status: os.stat_result) -> str:
    return f"{status.st_dev} {status.st_ino}"


def _examined(name: str, path: str) -> Entry:
    status = os.lstat(path)
    if is_link := stat.S_ISLNK(status.st_mode):
        status = os.stat(path)  # noqa: PTH116
    return Entry(name, path, status.st_mode, is_link, identity_of(status))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


_SAFE_IN_PATHS = "/!$&'()*+,;=:@~"
_NEEDS_NO_QUOTES = re.compile(r"[\w/.~-]*", re.ASCII).fullmatch
INDEX_PAGES = ("index.html", "index.htm")
_RECENT_FOLDERS = 64
_SECONDS_BEFORE_THE_RUN = 10


class Directory:
    def __init__(
        self, root: Path, max_bytes: int, mount: Mount, index_names: Sequence[str] = ()
    ) -> None:
        """With `index_names` it is a source tree, in which a folder exists without an index."""
        self.root, self.mount = root, mount
        self._index_names, self._shows_folders = index_names or INDEX_PAGES, bool(index_names)
        self._drops_slash = False
        self._hidden_suffixes: tuple[str, ...] = ()
        self._root = str(root)
        self._max_bytes = max_bytes
        self._listings = Listings()
        self._alike = lru_cache(maxsize=_RECENT_FOLDERS)(self._by_lookalike_key)
        try:
            self._listings.read(self._root)
            self._root_identity = identity_of(root.stat())
        except OSError as error:
            raise RunError(f"cannot read the directory {root}: {describe(error)}") from None

    def hide_suffixes(self, *suffixes: str) -> None:
        """With ".html" among these, /about is served from about.html."""
        self._hidden_suffixes = suffixes

    def serve_folders(self, index_names: Sequence[str], *, drops_slash: bool) -> None:
        """With `drops_slash` and hidden suffixes, /about/ is served from about.html too."""
        self._index_names, self._drops_slash = index_names, drops_slash

    def fingerprint(self, urls: Iterable[str], started: datetime) -> str:
        digest, lately = sha256(), started.timestamp() - _SECONDS_BEFORE_THE_RUN
        for url in urls:
            status = self._status_of(url)
            if status and type_by_name(url) in BY_MEDIA_TYPE:
                digest.update(repr((url, status.st_size, int(status.st_mtime))).encode())
            elif status and status.st_mtime < lately:  # A newer one may be this run's own output.
                digest.update(url.encode())
        return digest.hexdigest()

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

    def has_file(self, uri: str, suffixes: tuple[str, ...] = ()) -> bool:
        with suppress(OSError):
            return bool(self._find(self.mount.root + uri[1:], suffixes))
        return False

    def has_page(self, uri: str) -> bool:
        """Whether it would be served with `clean_urls`."""
        return self.has_file(uri, (".html",))

    def serves(self, uri: str) -> bool:
        return self.has_page(uri) if self._hidden_suffixes else self.has_file(uri)

    def read(self, url: str) -> Response:
        """The answer with its body, whatever its type."""
        return self.answer(url, BODY_FILTERS["any"]).replace()

    def answer(self, url: str, needs_body: BodyFilter) -> Response:
        """Each file has one URL, and every other way to name it redirects there."""
        try:
            path, entry = self._find(url)
            if (own_url := self.url_of(path)) != url:
                return redirect_to(url, own_url, 302)
            kind = served_type(entry.name) if entry else UNKNOWN
            if entry is not None:
                # A link to another kind of file may lead to any private one.
                if entry.is_link and served_type(os.path.realpath(entry.path)) != kind:
                    kind = UNKNOWN
                elif needs_body(url, 200, kind) is Need.REQUIRED and os.access(entry.path, os.R_OK):
                    if (size := os.stat(entry.path).st_size) > self._max_bytes:  # noqa: PTH116
                        detail = f"more than {self._max_bytes} bytes"
                        raise FetchError(Reason.TOO_LARGE, detail, 200)
                    return FileResponse(url, kind, entry.path, size)
                os.close(os.open(entry.path, os.O_RDONLY))
        except (FileNotFoundError, NotADirectoryError):
            raise FetchError(Reason.MISSING_FILE) from None
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise FetchError(Reason.SYMLINK_LOOP) from None
            raise FetchError(Reason.UNREADABLE_FILE, describe(error)) from None
        return Response(url, headers={b"Content-Type": kind})

    def start_of(self, url: str, size: int) -> bytes:
        with suppress(OSError):
            if entry := self._find(url)[1]:
                with open(entry.path, "rb") as file:  # noqa: PTH123
                    return file.read(size)
        return b""

    def lookalike(self, url: str) -> str | None:
        """The one URL that works, and differs from this one only in case or punctuation."""
        path, mark, query = url[len(self.mount.root) :].partition("?")
        found = [""]
        for name in filter(None, path.split("/")):
            key = lookalike_key(name)
            found = [f"{uri}/{each}" for uri in found for each in self._alike(uri).get(key, ())]
        uris = [quoted(uri) + "/" * path.endswith("/") for uri in found]
        if len(uris := [*filter(self.serves, uris)]) != 1 or uris[0] == f"/{path}":
            return None
        return self.mount.root + uris[0][1:] + mark + query

    def files(self) -> Iterator[str]:
        """The URL of every file."""
        return map(self.url_of, files_below(self._root))

    def pages(self) -> Iterator[str]:
        return (url for url in self.files() if type_by_name(url) in HTML_TYPES)

    def identity(self, url: str) -> str:
        """The same for all URLs that lead to one file."""
        return identity_of(status) if (status := self._status_of(url)) else url

    def _status_of(self, url: str) -> os.stat_result | None:
        with suppress(OSError):
            if entry := self._find(url)[1]:
                return os.stat(entry.path)  # noqa: PTH116
        return None

    def _find(self, url: str, suffixes: tuple[str, ...] | None = None) -> tuple[str, Entry | None]:
        """The path from the root, and the file. Raises OSError."""
        written = url[len(self.mount.root) - 1 :].partition("?")[0]
        if "%" not in written and (path := self._root + written) in self._listings.plain_files:
            return written, Entry(written.rpartition("/")[2], path)
        names = [unquote(each, errors="surrogateescape") for each in written.split("/") if each]
        trail = [(self._root_identity, self._root, "/")]
        suffixes = self._hidden_suffixes if suffixes is None else suffixes
        for index, name in enumerate([*names, ""]):
            _, folder, uri = trail[-1]
            entry = self._first_of(folder, [name] if name else self._index_names)
            if not name and entry is None and self._shows_folders:
                return uri, None
            is_last = index == len(names) - 1 and written[-1] != "/"
            if is_last and (entry is None or entry.is_folder):
                entry = self._first_of(folder, [name + each for each in suffixes]) or entry
            if entry is None:
                if self._drops_slash and suffixes and names and written.endswith("/"):
                    return self._find(f"{self.mount.root}{written.strip('/')}.html", ())
                raise FileNotFoundError
            if not entry.is_folder:
                if index < len(names) - (not written.endswith("/")):
                    raise NotADirectoryError
                if not stat.S_ISREG(entry.mode):
                    raise OSError("not a regular file")
                return uri + entry.name, entry
            # A link back to a folder on the way would give its pages ever longer URIs.
            known = [step[0] for step in trail]
            if entry.identity in known:
                del trail[known.index(entry.identity) + 1 :]
            else:
                trail.append((entry.identity, entry.path, f"{uri}{entry.name}/"))
        raise FileNotFoundError

    def _first_of(self, folder: str, names: Sequence[str]) -> Entry | None:
        return next(filter(None, (self._listings.entry(folder, name) for name in names)), None)

    def _by_lookalike_key(self, uri: str) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        with suppress(OSError):
            for name in os.listdir(self._root + uri):  # noqa: PTH208
                for each in {name, *map(name.removesuffix, self._hidden_suffixes)}:
                    key = lookalike_key(quoted(each))
                    if key and each not in (alike := by_key.setdefault(key, [])):
                        alike.append(each)
        return by_key


def redirect_to(url: str, location: str, status: int) -> Response:
    return Response(url, status, {b"Location": location.encode(errors="replace")})


def quoted(path: str) -> str:
    return path if _NEEDS_NO_QUOTES(path) else quote(path, _SAFE_IN_PATHS, errors="surrogateescape")
