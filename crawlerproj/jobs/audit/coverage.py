"""What a crawl could not see, which decides whether a problem that is absent has been mended."""

from crawlerproj.findings.finding import LinkRow, Verdict
from crawlerproj.outcomes import Reason
from crawlerproj.rules.audit import SPANNING_RULES
from crawlerproj.rules.urls import has_asset_name
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue

LINKED_FROM = ", linked from "
# Every crawl leaves these out, so they cannot hide a page that an earlier one saw.
_NEVER_FOLLOWED = (Reason.OUT_OF_SCOPE, Reason.TRAP, Reason.ACTION, Reason.LOGOUT)


class Coverage:
    def __init__(self) -> None:
        self.unseen: Queue[LinkRow] = Queue()
        """The URLs that were skipped or out of reach, so that their problems are unknown."""
        self.has_doubts = False
        """A URL gave an error that may pass."""
        self._has_gaps = False
        self._seen, self._unknown = HashedSet(), HashedSet()
        """In lower case, which is how a baseline's reasons are read."""

    def add_seen(self, url: str) -> None:
        self._seen.add(url.lower())

    def add_unseen(self, row: LinkRow) -> None:
        self.unseen.append(row)
        self._unknown.add(row.url.lower())
        if not has_asset_name(row.url):
            self.has_doubts |= row.verdict is Verdict.UNSURE
            self._has_gaps |= row.reason not in _NEVER_FOLLOWED

    def was_checked(self, problem: LinkRow) -> bool:
        url, rule = problem.url.lower(), problem.verdict
        if url in self._unknown or (self.has_doubts and rule in SPANNING_RULES):
            return url in self._seen and rule == "error-page"
        # A dead link is gone if the page that had it was read. Any other URL may lie behind a gap.
        source = (problem.reason or "").partition(LINKED_FROM)[2]
        is_unlinked = source in self._seen and source not in self._unknown
        return url in self._seen or is_unlinked or not self._has_gaps
