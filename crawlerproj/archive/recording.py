"""An archive that a crawl writes to: what may be reused from it, and what must be asked again."""

import json
from hashlib import sha256
from pathlib import Path

from scrapy import Request
from scrapy.settings import BaseSettings

from crawlerproj.archive.catalog import Catalog
from crawlerproj.archive.folder import Folder
from crawlerproj.archive.stored import STAND_IN_COOKIE, Stored
from crawlerproj.archive.warc_file import WarcFile
from crawlerproj.archive.writer import Writer
from crawlerproj.arguments.shared import Arguments
from crawlerproj.net.meta import purpose_of
from crawlerproj.net.once import Once
from crawlerproj.net.redirects import Hop, redirect_of
from crawlerproj.net.resolver import Lookup, Resolver
from crawlerproj.outcomes import PASSING_STATUSES, FetchError, Reason, is_success
from crawlerproj.rules.urls import without_credentials
from crawlerproj.run.status import Run

_LASTING_FAILURES = (Reason.TOO_LARGE, Reason.BAD_REPLY)


class Recording:
    def __init__(self, path: Path, arguments: Arguments, settings: BaseSettings, run: Run) -> None:
        sources = [run.name, *map(without_credentials, arguments.sources)]
        job = sha256(json.dumps(sources).encode()).hexdigest()[:16]
        self._folder = Folder.for_writing(path, job)
        self.identity = f"{self._folder.manifest.id}-{job}"
        """The same for every run of one command on one archive."""
        self.catalog = Catalog(run.say, accepts_compression=settings.getbool("COMPRESSION_ENABLED"))
        self.own_files: set[WarcFile] = set()
        """Those that earlier runs of this same crawl wrote."""
        for crawl, file in self._folder.files(repair=True):
            self.catalog.add(file)
            if crawl == self._folder.manifest.crawl:
                self.own_files.add(file)
        self.writer = Writer(self._folder.next_file(), arguments)
        self._lookups: Once[Lookup] = Once()

    def resumable(self, request: Request) -> Stored | None:
        """What an earlier run of this same crawl got, unless asking again could give better."""
        stored = self.catalog.find(request, self.own_files)
        if stored is None or stored.is_masked:
            return None
        if stored.response is None:
            return stored if stored.error and stored.error.reason in _LASTING_FAILURES else None
        if is_success(stored.response.status):
            return stored
        if stored.response.status in PASSING_STATUSES or purpose_of(request).has_cookies:
            return None
        return None if stored.opens_session and self._needs_cookie(request, stored) else stored

    async def lookup(self, host: str, resolver: Resolver) -> Lookup:
        async def ask() -> Lookup:
            if (lookup := self.catalog.lookup(host, self.own_files)) is None:
                self.writer.lookup(host, lookup := await resolver.lookup(host))
            return lookup

        return await self._lookups.get(host, ask)

    def close(self, *, finished: bool) -> None:
        self.writer.close()
        if finished:
            self._folder.finish()

    def _needs_cookie(self, request: Request, stored: Stored) -> bool:
        """Cookies are not stored, so a redirect that set one is repeated unless its chain ended."""
        assert stored.response is not None
        try:
            redirect = redirect_of(stored.response)
        except FetchError:
            return False
        if redirect is None:
            return False
        onward = Hop(redirect.url, STAND_IN_COOKIE).request(purpose_of(request))
        onward.meta["download_maxsize"] = request.meta.get("download_maxsize")
        following = self.catalog.find(onward, self.own_files)
        return not (following and following.response and following.response.status < 300)
