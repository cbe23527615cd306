"""Maps a directory to URLs."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from crawlerproj.rules.urls import split_url

_ESCAPES = re.compile(r"(?:%(?!2[35Ff]|3[Ff]|[01].|7[Ff])[0-9A-Fa-f]{2})+")


class Mount:
    """The files have a made-up origin that no page can guess, so the web cannot name them.

    That also tells a link from the root, which has this origin, from an absolute link.
    """

    def __init__(self, nonce: str) -> None:
        self.origin = f"http://{nonce}.invalid"
        self.prefix = "/"
        self.root = self.origin + self.prefix
        self.public_origin = ""
        self._public_roots: tuple[str, ...] = ()

    def serve_at(self, site_url: str) -> None:
        """`site_url` ends in a slash. It is a path alone if the host is unknown."""
        self.prefix = site_url
        if not site_url.startswith("/"):
            origin, self.prefix = split_url(site_url)
            self.public_origin = origin.text
            address = origin.authority + self.prefix
            self._public_roots = (f"http://{address}", f"https://{address}")
        self.root = self.origin + self.prefix

    def holds(self, url: str) -> bool:
        return url.startswith(self.root)

    def path_of(self, url: str) -> str:
        """From the directory, with its slash and query. It is empty for a URL outside."""
        return url[len(self.root) - 1 :] if url.startswith(self.root) else ""

    def is_made_up(self, url: str) -> bool:
        return url.startswith(self.origin)

    def request_url(self, url: str) -> str:
        """A link to the site leads to the directory, and one that leaves it to the real host."""
        if url.startswith(self.root):
            return url
        for root in (self.root, *self._public_roots):
            if url.startswith(root) or url.partition("?")[0] == root[:-1]:
                return self.root + url[len(root) :]
        return self.public(url)

    def public(self, url: str) -> str:
        is_known = self.public_origin and self.is_made_up(url)
        return self.public_origin + url.removeprefix(self.origin) if is_known else url

    def as_linked(self, link: str, url: str) -> str | None:
        """Writes `url` with the same origin and prefix as `link`, if that is possible."""
        new = self._as_linked(link, url)
        return None if self.is_made_up(new) and not self.is_made_up(link) else new

    def _as_linked(self, link: str, url: str) -> str:
        if not self.holds(url):
            return url if self.is_made_up(link) else self.public(url)
        if not self.holds(requested := self.request_url(link)):
            return self.public(url)
        name = link.removesuffix(requested.removeprefix(self.root)).removesuffix("/")
        return f"{name}/{url.removeprefix(self.root)}"

    def shown(self, url: str) -> str:
        """The URI as a user knows it: the path from the directory, readable where that is exact."""
        if not self.is_made_up(url := self.request_url(url)):
            return url
        folder, climbs = self.root, 0
        while not url.startswith(folder) and folder.count("/") > 3:
            folder, climbs = folder[: folder.rfind("/", 0, -1) + 1], climbs + 1
        return _ESCAPES.sub(_readable, "/" + "../" * climbs + url[len(folder) :])


class TreeMount(Mount):
    """For source files. Made-up folders above the root catch the links that climb out of it."""

    def __init__(self, nonce: str, public_roots: Iterable[str]) -> None:
        """`public_roots` are the URLs of the tree's root on a code host."""
        super().__init__(nonce)
        self.serve_at("/~" * 6 + "/")
        self._public_roots = tuple(public_roots)

    def request_url(self, url: str) -> str:
        if url.startswith(self._public_roots):
            return super().request_url(url.replace("%2F", "/"))  # GitHub takes either.
        is_from_root = self.is_made_up(url) and not url.startswith(f"{self.origin}/~/")
        return self.root + url[len(self.origin) + 1 :] if is_from_root else url


def _readable(escapes: re.Match[str]) -> str:
    try:
        return unquote(escapes[0], errors="strict")
    except UnicodeDecodeError:
        return escapes[0]
