"""Whether a new copy may take the place of an earlier one."""

from typing import Any

from crawlerproj.crawl.completeness import MANY, Completeness, is_unseen
from crawlerproj.crawl.records import Visit
from crawlerproj.jobs.mirror.store import PageStore
from crawlerproj.outcomes import Reason
from crawlerproj.run.status import Run
from crawlerproj.store.keys import Keys


class Refresh:
    """A file leaves the copy only if the run has seen that the site no longer has it."""

    def __init__(self, store: PageStore, run: Run, completeness: Completeness) -> None:
        self._store, self._run, self._completeness = store, run, completeness
        self._earlier = Keys(store.earlier_urls)
        self._unseen, self._first_unseen = 0, ""

    def note(self, visit: Visit[Any]) -> None:
        """The file may be on any host."""
        urls = map(self._run.secrets.masked, (visit.url, visit.final_url))
        if is_unseen(visit) and any(url in self._earlier for url in urls):
            self._unseen += 1
            self._first_unseen = self._first_unseen or f"{visit.url} ({visit.reason})"

    def conclude(self, *, overwrite: bool) -> bool:
        """Replace the earlier copy, or say why not. Says whether it was replaced."""
        store, run = self._store, self._run
        if store.saved and run.error is None and self._may_replace(overwrite=overwrite):
            store.replace_earlier()
            return True
        is_forced = run.stopped or not store.saved
        cure = "move it away to start afresh" if overwrite else "overwrite=true replaces it"
        run.say("the earlier copy is left as it was" + ("" if is_forced else f"; {cure}"))
        return False

    def _may_replace(self, *, overwrite: bool) -> bool:
        store, completeness = self._store, self._completeness
        if not (lost := store.count_lost()):
            return True
        if self._run.stopped:
            return False
        # Without an archive every refresh needs overwrite, so there it cannot also mean this.
        if overwrite and (store.is_of_this_archive or not store.has_the_same_start):
            return True
        if completeness.is_complete and self._unseen:
            why = f"{self._unseen:,} of the saved files stayed unread, first {self._first_unseen}"
            completeness.require_most(0, self._unseen, why)
        if completeness.is_complete and not (overwrite or self._run.tally.endings[Reason.LIMIT]):
            why = f"the copy would lose {lost:,} of its {len(store.earlier_urls):,} files"
            completeness.require_most(store.saved, lost, why, MANY)
        return completeness.is_complete and not self._run.gaps
