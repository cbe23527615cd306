"""File names for URLs. They are safe on any disk, and no two of them collide."""

import re
import unicodedata
from hashlib import blake2b
from itertools import count
from mimetypes import MimeTypes
from urllib.parse import unquote

from crawlerproj.jobs.mirror.store import INDEX
from crawlerproj.rules.urls import MASK, split_url

HOME = "index.html"
_OTHER_HOSTS = "_hosts"
_UNSAFE = re.compile(r"""[<>:"/\\|?*%#]|^[. ]|[. ]$""")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[0-9]|lpt[0-9])(?=\.|$)", re.IGNORECASE)
_LONGEST_NAME = 100
_LONGEST_FOLDER = 400
# From disk, a browser goes by the extension for these types.
_EXTENSIONS = {
    "text/html": (".html", ".htm"),
    "application/xhtml+xml": (".xhtml",),
    "text/css": (".css",),
    "image/svg+xml": (".svg",),
    "text/javascript": (".js", ".mjs"),
    "application/javascript": (".js", ".mjs"),
}
_SHOWN_AS_A_PAGE = (".html", ".htm", ".xhtml", ".shtml")
_TYPES = MimeTypes()  # Python's own table, which is the same on every machine.


class Names:
    """A name depends on the names given before it, so they must be asked for in a fixed order."""

    def __init__(self, home: str) -> None:
        """The files of the host of `home` lie at the top."""
        self._home = split_url(home)[0].authority
        self._folders: dict[tuple[str, str], str] = {}
        self._taken: dict[str, object] = dict.fromkeys((INDEX, _OTHER_HOSTS))
        if self._natural(home, "text/html") != HOME:
            self._taken[HOME] = None

    def give(self, url: str, media_type: str, body: bytes) -> tuple[str, bool]:
        """The name, and whether it is new. / and /index.html share one if their bytes are equal."""
        content = split_url(url)[0].authority, blake2b(body, digest_size=16).digest()
        return self._free(self._natural(url, media_type), content)

    def _natural(self, url: str, media_type: str) -> str:
        origin, target = split_url(url.replace(MASK, "redacted"))
        path, _, query = target.partition("?")
        *segments, last = path.split("/")[1:]
        folder = ""
        if origin.authority != self._home:
            folder, segments = f"{_OTHER_HOSTS}/", [origin.authority, *segments]
        for number, segment in enumerate(segments):
            if len(folder.encode()) > _LONGEST_FOLDER:
                folder = self._folder(folder, _digest("/".join(segments[number:])))
                break
            folder = self._folder(folder, segment)
        stem, dot, extension = (name := unquote(last) or "index").rpartition(".")
        extension = dot + extension
        if not stem or not re.fullmatch(r"\.\w{1,10}", extension, re.ASCII):
            stem, extension = name, ""
        wanted = _EXTENSIONS.get(media_type)
        if (
            extension.lower() not in wanted
            if wanted
            else extension.lower() in ("", *_SHOWN_AS_A_PAGE)
        ):
            stem += extension
            extension = wanted[0] if wanted else _TYPES.guess_extension(media_type) or ".bin"
        variant = "".join(f"@{unquote(part)}" for part in (query, url.partition("#")[2]) if part)
        return folder + _safe(stem + variant) + extension

    def _folder(self, parent: str, segment: str) -> str:
        if (parent, segment) not in self._folders:
            name = self._free(parent + _safe(unquote(segment)), object())[0]
            self._folders[parent, segment] = f"{name}/"
        return self._folders[parent, segment]

    def _free(self, name: str, content: object) -> tuple[str, bool]:
        folder, slash, last = name.rpartition("/")
        stem, dot, extension = last.rpartition(".") if "." in last else (last, "", "")
        # After a few numbers the count of all names is used, so that a search stays short.
        for number in count(1):
            mark = "" if number == 1 else f"~{number if number < 5 else number + len(self._taken)}"
            candidate = f"{folder}{slash}{stem}{mark}{dot}{extension}"
            # Some disks tell neither letter case nor the forms of an accent apart.
            key = unicodedata.normalize("NFKD", candidate).upper().casefold()
            if key not in self._taken:
                self._taken[key] = candidate, content
                return candidate, True
            if self._taken[key] == (candidate, content):
                return candidate, False
        raise AssertionError


def _safe(name: str) -> str:
    safe = "".join(each if each.isprintable() else "_" for each in _UNSAFE.sub("_", name)) or "_"
    if len(encoded := safe.encode()) > _LONGEST_NAME:
        safe = f"{encoded[: _LONGEST_NAME - 13].decode(errors='ignore')}~{_digest(name)}"
    return f"_{safe}" if _DEVICE.match(safe) else safe


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
