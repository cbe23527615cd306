"""The part of the web in which a crawl follows links."""

from collections.abc import Mapping

from crawlerproj.rules.urls import without_dot_segments


class Scope:
    """Grows from the start URLs and where they lead, and is then settled for the whole run."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._prefixes: tuple[str, ...] = ()
        self.settled = kind == "web"

    def settle(self, ends: Mapping[str, str]) -> None:
        """`ends` has each start, and where it leads."""
        for url, final_url in ends.items():
            self.add_start(url, final_url)
        self.settled = True

    def add_start(self, url: str, final_url: str) -> None:
        # A server that adds the slash to /docs says that the start is that folder.
        for each in (final_url,) if final_url == url + "/" else (url, final_url):
            place = without_dot_segments(each).partition("://")[2].partition("?")[0]
            end = place.rfind("/") if self._kind == "directory" else place.find("/")
            if f"http://{place[: end + 1]}" not in self._prefixes:
                self._prefixes += (f"http://{place[: end + 1]}", f"https://{place[: end + 1]}")

    def admits(self, url: str) -> bool:
        """Until the scope is settled only starts are fetched, and they are inside it."""
        return self._kind == "web" or not self.settled or url.startswith(self._prefixes)
