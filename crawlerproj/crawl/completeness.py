"""The one rule for whether a site was checked.

Each of its URLs was seen, was left out on purpose, was turned away, or else stayed unread. A run
is incomplete if one stayed unread, or if what it did not get to see outweighs what it saw.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from crawlerproj.crawl.records import PageKind, Visit
from crawlerproj.errors import Exit
from crawlerproj.inputs.formats import document_format
from crawlerproj.net.credentials import StartCredentials
from crawlerproj.outcomes import SKIPS, TRANSIENT, Reason
from crawlerproj.reports.summary import counted
from crawlerproj.rules.logins import is_account_url, is_login_url
from crawlerproj.rules.urls import is_plainly_no_page, is_web_url, split_url
from crawlerproj.run.status import Run
from crawlerproj.store.table import Table

MANY = 5
"""Fewer URLs than this may end in the same way by chance."""

_ON_PURPOSE = SKIPS - {Reason.NOT_ARCHIVED}
# Each of these shows that there is no page to read.
_ABSENT = {
    Reason.BAD_URL,
    Reason.BAD_REDIRECT,
    Reason.REDIRECT_LOOP,
    Reason.MISSING_FILE,
    Reason.SYMLINK_LOOP,
    *map(Reason.http, (*range(300, 400), 404, 410)),
}
_REFUSALS = {*map(Reason.http, range(400, 500))} - _ABSENT - TRANSIENT - {Reason.http(407)}


def is_unseen(visit: Visit[Any]) -> bool:
    """Whether there may be something at the URL that the run wanted and did not get."""
    if visit.reason in (None, Reason.SOFT_404):
        return False
    return not (visit.is_conclusive and (visit.reason in _ON_PURPOSE or visit.reason in _ABSENT))


class Completeness:
    def __init__(
        self,
        run: Run,
        credentials: StartCredentials,
        starts: Iterable[str],
        shown: Callable[[str], str] = str,
        reads_documents: bool = False,
    ) -> None:
        self._reads_documents = reads_documents
        self._run, self.starts, self._shown = run, set(starts), shown
        self.has_credentials = credentials.has_credentials
        self._has_session = credentials.has_session
        self._own_sites: set[str] = set()
        self._start_pages: set[str] = set()
        self._has_read_a_start = self._has_failed_start = False
        self.shell = ""
        """A start that is empty until its scripts run."""
        self._pages = 0
        """The site's pages that were read, besides the first start."""
        self._counts: Counter[str] = Counter()
        self._firsts: dict[str, str] = {}
        self._landings: Table[int] = Table()
        self._commonest_landing = 0, ""
        self._other_causes: list[str] = []

    def is_own(self, url: str) -> bool:
        """Whether it is on the site of a start, whatever the scope."""
        try:
            return split_url(url).origin.authority in self._own_sites
        except ValueError:
            return False

    def is_login(self, visit: Visit[Any]) -> bool:
        return self._has_session and visit.was_tried and self._ends_at_login(visit)

    def add_start(self, visit: Visit[Any]) -> bool:
        """False if the only start is a login page, which stops the run."""
        if visit.url not in self.starts:
            return True
        urls = filter(is_web_url, (visit.url, visit.final_url))
        self._own_sites.update(split_url(url).origin.authority for url in urls)
        is_read = visit.reason is None and not self.is_login(visit)
        self._has_read_a_start |= is_read
        self._has_failed_start |= visit.was_tried and not is_read
        if is_read:
            self._pages += bool(self._start_pages)
            self._start_pages.add(_page_of(visit.final_url))
        if visit.page_kind is PageKind.EMPTY_SHELL:
            self.shell = visit.final_url
            self._run.say(f"{visit.final_url} is empty until its scripts run; try render=browser")
        if len(self.starts) > 1 or visit.reason is not None or is_read:
            return True
        # What a login page links to is not the site, and must replace no earlier result.
        self._note("login", visit.url)
        self._run.stop(Exit.INCOMPLETE, can_resume=False)
        return False

    def add(self, visit: Visit[Any], *, is_page: bool, is_reported: bool) -> None:
        """`is_reported` says that whatever went wrong with the URL is itself a result."""
        if self._has_session and self.is_login(visit):
            self._note("login", visit.url)
            return
        if is_reported:
            return
        ends_here = self.is_own(visit.final_url)
        if not (ends_here and visit.reason and is_unseen(visit)):
            if visit.depth and (ends_here or self.is_own(visit.url)):
                self._add_answered(visit, is_own_page=is_page and ends_here)
        elif visit.reason in _REFUSALS and visit.is_conclusive:
            if not is_plainly_no_page(visit.final_url):
                self._note("refused", f"{visit.url} ({visit.reason})")
        elif visit.reason != Reason.NOT_ARCHIVED or self._must_be_archived(visit.final_url):
            self._note("unread", f"{self._shown(visit.url)} ({visit.reason})")

    def is_sent_home(self, visit: Visit[Any]) -> bool:
        """Whether it was redirected to a start. A redirect to a section of one does not count."""
        if not visit.redirects or any(each.fragment for each in visit.redirects):
            return False
        return self.is_way_home(visit.url, visit.final_url)

    def is_way_home(self, url: str, target: str) -> bool:
        """Whether a redirect from the URL to the target puts a start in place of another page."""
        if not self.is_own(target):
            return False
        page, landing = _page_of(url), _page_of(target)
        return landing in self._start_pages and page != landing and ("/" in page or "?" in page)

    def require_most(self, seen: int, unseen: int, why: str, least: int = 1) -> bool:
        """The run is incomplete if the spider has missed more than it saw. Returns False then."""
        if is_incomplete := unseen >= max(seen + 1, least):
            self._other_causes.append(why)
        return not is_incomplete

    @property
    def is_complete(self) -> bool:
        return not (self._counts["unread"] or self.has_missed_most)

    @property
    def has_missed_most(self) -> bool:
        return bool(self._counts["login"] or self._turned_away() or self._other_causes)

    def conclude(self) -> None:
        run = self._run
        if self._has_failed_start and not self._has_read_a_start:
            run.mark_no_start_read()
        if (logins := self._counts["login"]) and (run.reached_nothing or not run.stopped):
            run.mark_incomplete(
                f"incomplete: {counted(logins, 'URL')} gave a login page, first "
                f"{self._firsts['login']}; the credentials may have expired"
            )
        if run.stopped or run.reached_nothing:
            return
        causes = [self._turned_away(), *self._other_causes]
        if unread := self._counts["unread"]:
            urls, first = counted(unread, "URL"), self._firsts["unread"]
            causes.insert(0, f"{urls} of the site stayed unread, first {first}")
        for cause in filter(None, causes):
            run.mark_incomplete(f"incomplete: {cause}")

    def _turned_away(self) -> str:
        """A message if the site turned most requests for its pages away, or else nothing."""
        counts, first, (landed, landing) = self._counts, self._firsts.get, self._commonest_landing
        # Each way counts from some number of URLs on. With credentials that is lower, because
        # these are the usual signs of a lost session.
        few = 1 if self.has_credentials else MANY
        ways = [
            (counts["refused"], min(few, 2), f"refused, first {first('refused')}"),
            (counts["sent home"], few, f"sent to the start, first {first('sent home')}"),
            (landed, max(few, 2), f"sent to {landing}"),
            (counts["catch-all"], MANY, f"answered by a catch-all, first {first('catch-all')}"),
        ]
        ways = [way for way in ways if way[0] >= way[1]]
        if sum(count for count, _, _ in ways) <= self._pages:
            return ""
        listed = "; ".join(f"{count:,} {words}" for count, _, words in ways)
        advice = "; the credentials may have expired" if self.has_credentials else ""
        return f"most of the site's pages were not seen: {listed}{advice}"

    def _add_answered(self, visit: Visit[Any], *, is_own_page: bool) -> None:
        if visit.page_kind is PageKind.CATCH_ALL:
            self._note("catch-all", visit.url)
            return
        if visit.page_kind is PageKind.STUB_TO_START:
            self._note("sent home", visit.url)
            return
        if visit.redirects and not is_plainly_no_page(visit.url):
            landing = _page_of(visit.final_url)
            may_be_meant = visit.redirects[0].is_permanent and not self.has_credentials
            if self.is_sent_home(visit):
                self._note("sent home", visit.url)
                return
            if not (may_be_meant or landing in self._start_pages or landing == _page_of(visit.url)):
                self._landings[landing] = count = (self._landings.get(landing) or 0) + 1
                if count > self._commonest_landing[0]:
                    self._commonest_landing = count, visit.final_url.partition("?")[0]
                is_own_page &= count == 1
        self._pages += is_own_page

    def _must_be_archived(self, url: str) -> bool:
        """A replay may lack a file that the job does not read, since few archives hold them all."""
        is_read = self._reads_documents and document_format(url, "") is not None
        return is_read or not is_plainly_no_page(url)

    def _note(self, kind: str, example: str) -> None:
        self._counts[kind] += 1
        self._firsts.setdefault(kind, example)

    def _ends_at_login(self, visit: Visit[Any]) -> bool:
        if not self.is_own(visit.url) or is_login_url(visit.url):
            return False
        if visit.page_kind is PageKind.LOGIN_PAGE:
            is_meant = not visit.redirects and is_account_url(visit.url)
            return visit.is_start or (self.is_own(visit.final_url) and not is_meant)
        if not (visit.redirects and is_login_url(visit.final_url)):
            return False
        # A link may lead to another site's login. This site's login has a return URL.
        has_return_url = split_url(visit.url).origin.host in split_url(visit.final_url).target
        return visit.is_start or self.is_own(visit.final_url) or has_return_url


def _page_of(url: str) -> str:
    """A key that is equal for the usual spellings of a page, and ignores any return URL."""
    origin, target = split_url(url)
    path, _, query = target.lower().partition("?")
    folder, _, name = path.rpartition("/")
    name = name.partition(".")[0]
    page = f"{origin.authority}{folder}/{'' if name == 'index' else name}".rstrip("/")
    has_return_url = "/" in query or "%2f" in query
    return page if has_return_url or not query else f"{page}?{query}"
