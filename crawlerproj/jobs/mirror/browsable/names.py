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
_MAX_NAME_BYTES = 100
_MAX_FOLDER_BYTES = 400
# A browser that opens these types from disk needs the right extension.
_EXTENSIONS = {
    "text/html": (".html", ".htm"),
    "application/xhtml+xml": (".xhtml",),
    "text/css": (".css",),
    "image/svg+xml": (".svg",),
    "text/javascript": (".js", ".mjs"),
    "application/javascript": (".js", ".mjs"),
}
_SHOWN_AS_A_PAGE = (".html", ".htm", ".xhtml", ".shtml")
_NAMES_ITS_EXTENSION = re.compile(r"[/+](xml|json|webp|avif|woff2?|[ot]tf)$")
_TYPES = MimeTypes()  # Python's own table, which is the same on every machine.


class Names:
    """A name depends on the names given before it, so they must be asked for in a fixed order."""

    def __init__(self, home: str, ending: str = "") -> None:
        """The files from the host of `home` go in the top folder. `ending` replaces .html."""
        self._ending = ending
        self._home = split_url(home).origin.authority
        self._folders: dict[tuple[str, str], str] = {}
        self._taken: dict[str, object] = dict.fromkeys((INDEX, _OTHER_HOSTS))
        if self._preferred(home, "text/html") != HOME:
            self._taken[HOME] = None

    def give(self, url: str, media_type: str, body: bytes) -> tuple[str, bool]:
        """Returns the name and whether it is new. Equal bodies at / and /index.html share one."""
        content = split_url(url).origin.authority, blake2b(body, digest_size=16).digest()
        name = self._preferred(url, media_type)
        if self._ending:
            name = re.sub(r"\.x?html?$", "", name, flags=re.IGNORECASE) + self._ending
        return self._claim(name, content)

    def _preferred(self, url: str, media_type: str) -> str:
        origin, target = split_url(url.replace(MASK, "redacted"))
        path, _, query = target.partition("?")
        *segments, last = path.split("/")[1:]
        folder = ""
        if origin.authority != self._home:
            folder, segments = f"{_OTHER_HOSTS}/", [origin.authority, *segments]
        for number, segment in enumerate(segments):
            if len(folder.encode()) > _MAX_FOLDER_BYTES:
                folder = self._folder(folder, _digest("/".join(segments[number:])))
                break
            folder = self._folder(folder, segment)
        stem, dot, extension = (name := unquote(last) or "index").rpartition(".")
        extension = dot + extension
        if not stem or not re.fullmatch(r"\.\w{1,10}", extension, re.ASCII):
            stem, extension = name, ""
        wanted, ending = _EXTENSIONS.get(media_type), extension.lower()
        if ending not in wanted if wanted else ending in ("", *_SHOWN_AS_A_PAGE):
            stem += extension
            named = _NAMES_ITS_EXTENSION.search(media_type)
            guess = f".{named[1]}" if named else _TYPES.guess_extension(media_type)
            extension = wanted[0] if wanted else guess or ".bin"
        variant = "".join(f"@{unquote(part)}" for part in (query, url.partition("#")[2]) if part)
        return folder + _safe(stem + variant) + extension

    def _folder(self, parent: str, segment: str) -> str:
        if (parent, segment) not in self._folders:
            name = self._claim(parent + _safe(unquote(segment)), object())[0]
            self._folders[parent, segment] = f"{name}/"
        return self._folders[parent, segment]

    def _claim(self, name: str, content: object) -> tuple[str, bool]:
        folder, slash, last = name.rpartition("/")
        stem, dot, extension = last.rpartition(".") if "." in last else (last, "", "")
        # After a few tries the number jumps by the count of all names, to keep the search short.
        for number in count(1):
            mark = "" if number == 1 else f"~{number if number < 5 else number + len(self._taken)}"
            candidate = f"{folder}{slash}{stem}{mark}{dot}{extension}"
            # Some file systems ignore letter case, and how an accent is encoded.
            key = unicodedata.normalize("NFKD", candidate).upper().casefold()
            if key not in self._taken:
                self._taken[key] = candidate, content
                return candidate, True
            if self._taken[key] == (candidate, content):
                return candidate, False
        raise AssertionError


def _safe(name: str) -> str:
    safe = "".join(each if each.isprintable() else "_" for each in _UNSAFE.sub("_", name)) or "_"
    if len(encoded := safe.encode()) > _MAX_NAME_BYTES:
        safe = f"{encoded[: _MAX_NAME_BYTES - 13].decode(errors='ignore')}~{_digest(name)}"
    return f"_{safe}" if _DEVICE.match(safe) else safe


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
