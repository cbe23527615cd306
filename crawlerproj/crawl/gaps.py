"""Notices the ways in which a crawl can end without having seen the site."""

from collections import Counter
from typing import Any

from crawlerproj.crawl.records import Look, Visit
from crawlerproj.errors import Exit
from crawlerproj.reports.summary import counted
from crawlerproj.rules.logins import is_account_url, is_login_url
from crawlerproj.rules.urls import split_url
from crawlerproj.run.status import Run


class Gaps:
    def __init__(self, run: Run, *, has_a_session: bool) -> None:
        self._run = run
        self._has_a_session = has_a_session
        self._own_sites: set[str] = set()
        self._has_read_a_start = self._has_failed_start = False
        self._first_unread = self._first_login = ""
        self._unread = self._logins = 0
        self._statuses: Counter[int | None] = Counter()

    def is_own(self, url: str) -> bool:
        """Whether it is on the site of a start, whatever the scope."""
        return _site_of(url) in self._own_sites

    def add_start(self, visit: Visit[Any]) -> None:
        self._own_sites.update(filter(None, map(_site_of, (visit.url, visit.final_url))))
        is_read = visit.reason is None and not self.is_login(visit)
        self._has_read_a_start |= is_read
        self._has_failed_start |= visit.was_tried and not is_read
        if visit.look is Look.EMPTY_SHELL:
            self._run.say(f"{visit.final_url} is empty until its scripts run; try render=browser")

    def note_unread(self, visit: Visit[Any]) -> None:
        if visit.fault_may_pass and self.is_own(visit.final_url):
            self._unread += 1
            self._first_unread = self._first_unread or f"{visit.url} ({visit.reason})"

    def is_login(self, visit: Visit[Any]) -> bool:
        return self._has_a_session and visit.was_tried and self._ends_at_login(visit)

    def note_login(self, visit: Visit[Any]) -> None:
        if self.is_login(visit):
            self._logins += 1
            self._first_login = self._first_login or visit.url
        elif self._has_a_session and not visit.is_start and self.is_own(visit.final_url):
            self._statuses[visit.status] += 1

    def stop_at_login(self) -> None:
        """What a login page links to is not the site, and must replace no earlier result."""
        self._run.stop(Exit.INCOMPLETE)
        self._run.is_unfinished = False

    @property
    def are_none(self) -> bool:
        return not (self._unread or self._logins)

    def report(self) -> None:
        run = self._run
        run.reached_nothing = self._has_failed_start and not self._has_read_a_start
        if self._logins and (run.reached_nothing or not run.stopped):
            run.fall_short(
                f"incomplete: {counted(self._logins, 'URL')} gave a login page, first "
                f"{self._first_login}; the credentials may have expired"
            )
        if run.stopped or run.reached_nothing:
            return
        if self._statuses[401] > max(self._statuses[200], 1):
            run.fall_short("incomplete: most pages gave 401; the credentials may have expired")
        if self._unread:
            run.fall_short(
                f"incomplete: {counted(self._unread, 'URL')} of the site stayed unread, "
                f"first {self._first_unread}"
            )

    def _ends_at_login(self, visit: Visit[Any]) -> bool:
        if not self.is_own(visit.url) or is_login_url(visit.url):
            return False
        if visit.look is Look.LOGIN_PAGE:
            is_meant = not visit.redirects and is_account_url(visit.url)
            return visit.is_start or (self.is_own(visit.final_url) and not is_meant)
        if not (visit.redirects and is_login_url(visit.final_url)):
            return False
        # A link may simply lead out to someone else's login. Ours would name the way back.
        way_back = split_url(visit.url)[0].host in split_url(visit.final_url)[1]
        return visit.is_start or self.is_own(visit.final_url) or way_back


def _site_of(url: str) -> str | None:
    try:
        return split_url(url)[0].authority
    except ValueError:
        return None
