"""What a built folder and a source tree have in common."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from scrapy.http import Response

from crawlerproj.arguments.check import CheckArguments
from crawlerproj.net.messages import BodyFilter
from crawlerproj.outcomes import FetchError
from crawlerproj.run.status import Run
from crawlerproj.sites.directory import Directory
from crawlerproj.sites.live import LiveSite
from crawlerproj.sites.mount import Mount

BUILD_THEM = "build the site, and run crawlerproj linkcheck on the folder of its HTML"


class OnDisk(LiveSite):
    mount: Mount

    def __init__(self, arguments: CheckArguments, run: Run, directory: Directory) -> None:
        super().__init__(arguments, run)
        self.directory, self.mount, self.tree = directory, directory.mount, directory.root
        self.root = self.mount.root

    def locate(self, url: str) -> str:
        return self.mount.request_url(super().locate(url))

    def locate_resource(self, page: str, url: str) -> str:
        """Only a page on disk can load from there, and it needs `external` to load from the web."""
        if self.is_on_disk(page) and (reason := self.refusal(url := self.mounted(url))):
            raise FetchError(reason)
        return url

    def shown(self, url: str) -> str:
        return self.mount.shown(url)

    def file_of(self, shown: str) -> str:
        if not shown.startswith("/"):
            return shown
        return str(Path(self.directory.root, unquote(shown, errors="surrogateescape").lstrip("/")))

    def is_internal(self, url: str) -> bool:
        return self.mount.holds(url)

    def is_on_disk(self, url: str) -> bool:
        return self.mount.is_made_up(url)

    def open(self, url: str, needs_body: BodyFilter) -> Response | None:
        return self.directory.answer(url, needs_body) if self.mount.holds(url) else None

    def lookalikes(self, fetched: Iterable[str]) -> Callable[[str], str | None]:
        live = super().lookalikes(url for url in fetched if not self.mount.is_made_up(url))

        def find(url: str) -> str | None:
            url = self.mounted(url)
            return self.directory.lookalike(url) if self.mount.holds(url) else live(url)

        return find


def from_here(path: Path) -> Path:
    """The path as a user would type it in the current folder."""
    nearby = Path(os.path.relpath(path))
    return nearby if path.is_relative_to(Path.cwd()) or Path.cwd().is_relative_to(path) else path
