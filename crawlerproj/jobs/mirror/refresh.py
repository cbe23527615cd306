"""Whether a new copy may take the place of an earlier one."""

import re
from collections import Counter
from typing import Any
from zlib import crc32

from crawlerproj.crawl.completeness import MANY, Completeness, is_unseen
from crawlerproj.crawl.records import Visit
from crawlerproj.jobs.mirror.store import PageStore
from crawlerproj.outcomes import UNWANTED, Reason
from crawlerproj.rules.urls import written_origin
from crawlerproj.run.status import Run
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.table import Table

_MAX_UNREAD_LISTED = 1000
_TAG = re.compile(rb"<[^<>]*>")


class Refresh:
    """A run with a new failure removes no file, since the failed URL may be the only way to it."""

    def __init__(self, store: PageStore, run: Run, completeness: Completeness) -> None:
        self._store, self._run, self._completeness = store, run, completeness
        self._earlier, self._known = HashedSet(store.earlier_urls), HashedSet(store.earlier_unread)
        self._unread: list[str] = []
        self._first_new_failure = ""
        self._has_the_same_start = self._is_narrowed = False
        self._copies: Table[int] = Table()
        """How many pages have each checksum."""
        self._pages = self._most_copies = 0

    def record(self, visit: Visit[Any], *, is_page: bool) -> None:
        """A failure counts on any host, also that of an asset."""
        if self._store.earlier_urls and visit.reading and is_page:
            checksum = str(crc32(visit.reading.body))
            self._copies[checksum] = copies = (self._copies.get(checksum) or 0) + 1
            self._pages, self._most_copies = self._pages + 1, max(self._most_copies, copies)
        if not (visit.reason or visit.redirects or visit.is_start):
            return
        url, final_url = map(self._run.secrets.masked, (visit.url, visit.final_url))
        if visit.is_start and (first := "".join(self._store.earlier_urls[:1])):
            is_near = visit.redirects and written_origin(url) == written_origin(first)
            self._has_the_same_start |= first in (url, final_url) or bool(is_near)
        if visit.reason in (*UNWANTED, Reason.LIMIT):
            self._is_narrowed |= url in self._earlier
        is_sent_home = self._completeness.is_sent_home(visit) and url in self._earlier
        if is_unseen(visit) or (is_sent_home and not visit.redirects[0].is_permanent):
            self._unread += [url] if len(self._unread) < _MAX_UNREAD_LISTED else []
            if not (self._first_new_failure or url in self._known):
                self._first_new_failure = f"{visit.url} ({visit.reason or 'sent to the start'})"

    def conclude(self, *, overwrite: bool) -> bool:
        """Replace an earlier copy, or say why not. Returns whether the new one is in place."""
        store, run = self._store, self._run
        if store.earlier_urls:
            if not (store.saved and run.error is None and self._may_replace(overwrite=overwrite)):
                cure = "move it away to start afresh" if overwrite else "overwrite=true replaces it"
                has_no_cure = run.stopped or not store.saved
                run.say("the earlier copy is left as it was" + ("" if has_no_cure else f"; {cure}"))
                return False
            store.replace_earlier()
        store.list_unread(self._unread)
        return True

    def _may_replace(self, *, overwrite: bool) -> bool:
        store, completeness = self._store, self._completeness
        lost, alike = store.count_lost(), self._count_new_duplicates()
        if not (lost or alike):
            return True
        if self._run.stopped:
            return False
        # Without an archive every refresh needs overwrite, so it cannot also mean "force" there.
        is_a_refresh = self._has_the_same_start and store.is_of_this_kind
        if overwrite and (store.is_of_this_archive or not is_a_refresh):
            return True
        why = f"the copy would lose {lost:,} of its {len(store.earlier_urls):,} files"
        if completeness.has_missed_most:
            return False
        if alike:
            return completeness.require_most(0, alike, f"{alike:,} pages are now one and the same")
        if self._first_new_failure:
            why += f", and {self._first_new_failure} stayed unread"
            return completeness.require_most(0, lost, why)
        return self._is_narrowed or completeness.require_most(store.saved, lost, why, MANY)

    def _count_new_duplicates(self) -> int:
        """A firewall or a maintenance notice may answer most URLs with one page and status 200."""
        least = max(MANY, self._pages // 2 + 1)
        if self._most_copies < least:
            return 0
        # Saving changes a page's tags, so the earlier pages are compared by their text.
        texts = Counter(crc32(_TAG.sub(b"", page)) for page in self._store.earlier_pages())
        were_distinct = sum(count == 1 for count in texts.values())
        return self._most_copies if were_distinct > max(texts.total() // 2, MANY - 1) else 0
