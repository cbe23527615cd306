"""Notices the ways in which a crawl can end without having seen the site."""

from typing import Any

from crawlerproj.crawl.records import Look, Visit
from crawlerproj.reports.summary import counted
from crawlerproj.rules.logins import is_login_url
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

    def is_own(self, url: str) -> bool:
        """Whether it is on the site of a start, whatever the scope."""
        return _site_of(url) in self._own_sites

    def add_start(self, visit: Visit[Any]) -> None:
        self._own_sites.update(filter(None, map(_site_of, (visit.url, visit.final_url))))
        self._has_read_a_start |= visit.reason is None
        self._has_failed_start |= visit.was_tried and visit.reason is not None
        if visit.look is Look.EMPTY_SHELL:
            self._run.say(f"{visit.final_url} is empty until its scripts run; try render=browser")

    def note_unread(self, visit: Visit[Any]) -> None:
        if visit.fault_may_pass and self.is_own(visit.final_url):
            self._unread += 1
            self._first_unread = self._first_unread or f"{visit.url} ({visit.reason})"

    def note_login(self, visit: Visit[Any]) -> None:
        if self._has_a_session and visit.was_tried and self._ends_at_login(visit):
            self._logins += 1
            self._first_login = self._first_login or visit.url

    @property
    def are_none(self) -> bool:
        return not (self._unread or self._logins)

    def report(self) -> None:
        run = self._run
        run.reached_nothing = self._has_failed_start and not self._has_read_a_start
        if run.stopped or run.reached_nothing:
            return
        if self._logins:
            run.fall_short(
                f"incomplete: {counted(self._logins, 'URL')} gave a login page, first "
                f"{self._first_login}; the credentials may have expired"
            )
        if self._unread:
            run.fall_short(
                f"incomplete: {counted(self._unread, 'URL')} of the site stayed unread, "
                f"first {self._first_unread}"
            )

    def _ends_at_login(self, visit: Visit[Any]) -> bool:
        if not self.is_own(visit.url) or is_login_url(visit.url):
            return False
        if visit.look is Look.LOGIN_PAGE:
            return self.is_own(visit.final_url) or visit.is_start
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
