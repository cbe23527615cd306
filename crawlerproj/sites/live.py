"""A live site, as a check sees it. The sites on disk differ from it only where they say so."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from crawlerproj.arguments.check import CheckArguments
from crawlerproj.crawl.location import Site
from crawlerproj.outcomes import Reason
from crawlerproj.rules.urls import Link, lookalike_key
from crawlerproj.run.status import Run
from crawlerproj.sites.mount import Mount
from crawlerproj.store.table import Table


class DocumentsListed(NamedTuple):
    urls: Sequence[str]


class Inventory(NamedTuple):
    """What a site's files show about how much of it was checked."""

    unread: Mapping[str, int] = {}
    """The number of files that hold links and were not read, by cause."""
    readable: int = 0
    unreadable: int = 0
    """The documents that are in another format than those which this kind of site reads."""
    remedy: str = ""
    remarks: Sequence[str] = ()
    advice_on_start: str = ""
    build: str = ""
    """The commands that check what needs a build."""


class Lookalikes:
    """Finds the one name that differs from a missing one only in case or punctuation."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: Table[str] = Table()
        """A key that several names have leads to the empty string."""
        for name in names:
            if self._by_key.setdefault(key := lookalike_key(name), name) != name:
                self._by_key[key] = ""

    def of(self, missing: str) -> str | None:
        found = self._by_key.get(key) if (key := lookalike_key(missing)) else None
        return None if found == missing else found or None


class LiveSite(Site):
    arguments: CheckArguments
    reads_sources = False
    """Markdown and notebooks are read, and each start is a file to check."""
    mount: Mount | None = None
    resolve_in_dialect: Callable[[str, str], Link] | None = None
    """Where a link leads that a generator's page has, from the page's URL and the link."""
    tree: Path | None = None
    """The folder in which `fix` may change files."""

    def __init__(self, arguments: CheckArguments, run: Run) -> None:
        super().__init__(arguments, run)
        self.root = ""
        """The URL of the site's folder, once that is known."""
        self.listed: set[str] = set()
        """The URLs of the sitemaps or source files, and those that they redirect to."""
        run.bus.subscribe(DocumentsListed, self.listed.update)

    def set_root(self, root: str) -> None:
        self.root = root

    def mounted(self, url: str) -> str:
        """The URL on disk for a link to the site's public address, or else the same URL."""
        return self.mount.request_url(url) if self.mount else url

    def locate_redirect(self, source: str, target: str) -> str:
        target = self.mounted(target)
        if source in self.listed:
            self.run.bus.publish(DocumentsListed([target]))
        return target

    def refusal(self, url: str) -> str | None:
        if not (self.arguments.external or self.is_internal(url)):
            return Reason.OUT_OF_SCOPE
        return Reason.EXCLUDED if self.filter.is_active and self.is_excluded(url) else None

    def is_excluded(self, url: str) -> bool:
        return self.filter.is_active and self.filter.rejects(self.shown(url))

    def is_internal(self, url: str) -> bool:
        """Whether it is checked even without `external`."""
        return self.scope.admits(url) or url in self.listed

    def is_on_disk(self, url: str) -> bool:
        return False

    def file_of(self, shown: str) -> str:
        """Where an editor finds it: a path on disk, or a URL."""
        return shown

    def lookalikes(self, fetched: Iterable[str]) -> Callable[[str], str | None]:
        return Lookalikes(fetched).of

    def count_lines(self, url: str) -> int | None:
        """None unless it is a source file, whose lines are anchors too."""
        return None

    def inventory(self, visited: Iterable[str] = ()) -> Inventory:
        return Inventory()
