"""An archive that a crawl writes to: what may be reused from it, and what must be asked again."""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from scrapy import Request

from crawlerproj.archive.catalog import Catalog
from crawlerproj.archive.folder import Folder
from crawlerproj.archive.stored import STAND_IN_COOKIE, Stored
from crawlerproj.archive.warc_file import WarcFile
from crawlerproj.archive.writer import Writer
from crawlerproj.arguments.shared import Arguments
from crawlerproj.net.redirects import Chain, redirect_of
from crawlerproj.net.resolver import Ask, Lookup
from crawlerproj.net.transfer import transfer_of
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.rules.urls import without_credentials

_LASTING_FAILURES = (Reason.TOO_LARGE, Reason.BAD_REPLY)
_PASSING_STATUSES = (408, 429, 502, 503, 504)


class Recording:
    def __init__(self, path: Path, name: str, arguments: Arguments, warn: Callable[[str], None]):
        sources = [name, *map(without_credentials, arguments.sources)]
        job = sha256(json.dumps(sources).encode()).hexdigest()[:16]
        self._folder = Folder.for_writing(path, job)
        self.identity = f"{self._folder.manifest.id}-{job}"
        """The same for every run of one command on one archive."""
        self.catalog = Catalog(warn)
        self.own_files: set[WarcFile] = set()
        """Those that earlier runs of this same crawl wrote."""
        for crawl, file in self._folder.files(repair=True):
            self.catalog.add(file)
            if crawl == self._folder.manifest.crawl:
                self.own_files.add(file)
        self.writer = Writer(self._folder.next_file(), arguments)

    def resumable(self, request: Request) -> Stored | None:
        """What an earlier run of this same crawl got, unless asking again could give better."""
        stored = self.catalog.find(request, self.own_files)
        if stored is None or stored.is_masked:
            return None
        if stored.response is None:
            return stored if stored.error and stored.error.reason in _LASTING_FAILURES else None
        if is_success(stored.response.status):
            return stored
        if stored.response.status in _PASSING_STATUSES or transfer_of(request).has_cookies:
            return None
        return None if stored.opens_session and self._needs_cookie(request, stored) else stored

    def recorded(self, ask: Ask) -> Ask:
        """Lookups that a resumed crawl repeats, so that `unique=ip` keeps its verdicts."""

        async def ask_once(host: str) -> Lookup:
            if (lookup := self.catalog.lookup(host, self.own_files)) is None:
                self.writer.lookup(host, lookup := await ask(host))
            return lookup

        return ask_once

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
        chain = Chain(redirect.url, None)
        chain.cookie = STAND_IN_COOKIE
        onward, transfer = chain.request()
        asked = transfer_of(request)
        transfer.wants_body, transfer.max_bytes = asked.wants_body, asked.max_bytes
        following = self.catalog.find(onward, self.own_files)
        return not (following and following.response and following.response.status < 300)
