"""Tells the replies that mean "missing" on this site from real pages and real refusals."""

import re
from enum import Enum, auto
from typing import Any, NamedTuple

from scrapy.http import Response

from crawlerproj.crawl.records import Visit
from crawlerproj.crawl.walk import Walk
from crawlerproj.jobs.linkcheck.missing import (
    APP,
    LOGIN,
    MADE_UP_NAME,
    MESSAGE,
    SAYS_MISSING,
    fingerprints,
    is_home,
    is_the_error_page,
)
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.rules.logins import is_login_url
from crawlerproj.rules.urls import join, split_url
from crawlerproj.run.bus import Bus

_INDEX_NAME = re.compile(r"(?<=/)index\.\w+$")


class Meaning(Enum):
    """What it means when a reply equals the one for the made-up URL."""

    MISSING = auto()
    CATCH_ALL = auto()
    """It is the start or an app's shell, which may well show a real page there."""


class Soft404Profile(NamedTuple):
    """What is known so far of how the site says "missing"."""

    site: str = ""
    is_under_way: bool = False
    start_prints: frozenset[bytes] = frozenset()
    status: int = 0
    prints: frozenset[bytes] = frozenset()
    meaning: Meaning | None = None
    home: str = ""


class Soft404Detector:
    def __init__(self, parser: ParserPool, bus: Bus) -> None:
        self._parser, self._bus = parser, bus
        bus.subscribe(Soft404Profile, self._adopt)
        self.profile = Soft404Profile()
        self._landing: tuple[str, int] | None = None
        """Where the made-up URL was redirected to, and with which status."""

    def _adopt(self, *fields: Any) -> None:
        self.profile = Soft404Profile(*fields)

    async def learn(self, walk: Walk, start: Visit[Any]) -> None:
        site = split_url(start.final_url).origin.authority
        self._bus.publish(self.profile._replace(site=site, home=start.final_url, is_under_way=True))
        answer, redirects = await walk.peek(join(start.final_url, MADE_UP_NAME))
        self._bus.publish(self.profile._replace(is_under_way=False))
        if answer is not None and redirects and is_success(answer.status):
            self._landing = answer.url, redirects[0].status

    def may_mean_missing(self, url: str, status: int) -> bool:
        """Whether the body of such a reply is needed to tell."""
        profile = self.profile
        is_usual = profile.is_under_way or status == profile.status
        return is_usual and status in (200, 403) and split_url(url).origin.authority == profile.site

    async def meaning_of(self, response: Response) -> Meaning | None:
        """For a reply that `may_mean_missing`."""
        url = response.url
        try:
            loose, strict, kind = await self._parser.run(fingerprints, response)
        except FetchError:
            return None
        if not (profile := self.profile).is_under_way:
            # The page that stands in for the missing ones may be the index of a start's folder.
            is_original = profile.home.startswith(_INDEX_NAME.sub("", url))
            is_original &= url.endswith("/") or _INDEX_NAME.search(url) is not None
            is_same = loose & profile.prints or (strict & profile.prints and not is_original)
            return profile.meaning if is_same and not is_the_error_page(url) else None
        is_the_start = bool(loose & profile.start_prints)
        if response.status == 403 or (kind == SAYS_MISSING and not is_the_start):
            meaning, prints = Meaning.MISSING, loose
        elif MADE_UP_NAME not in url or kind == LOGIN:
            return None
        elif kind == APP or (kind and is_the_start):
            meaning, prints = Meaning.CATCH_ALL, strict
        elif kind == MESSAGE:
            meaning, prints = Meaning.MISSING, strict
        else:
            return None
        learnt = profile._replace(status=response.status, prints=frozenset(prints), meaning=meaning)
        self._bus.publish(learnt)
        return None

    async def note_start(self, response: Response) -> None:
        prints = (await self._parser.run(fingerprints, response))[0]
        self._bus.publish(self.profile._replace(start_prints=self.profile.start_prints | prints))

    def judged_by_landing(self, visit: Visit[Any]) -> Visit[Any]:
        """A link that is redirected as the made-up URL was may be missing too."""
        if not (self._landing and visit.redirects and visit.reason is None and not visit.is_start):
            return visit
        landing, status = self._landing
        if visit.final_url != landing or is_the_error_page(visit.url):
            return visit
        if self.profile.status == visit.status or is_the_error_page(landing):
            return visit._replace(reason=Reason.SOFT_404)
        is_meant = is_home(visit.url) or is_login_url(landing) or landing.startswith(visit.url)
        if visit.redirects[0].status != status or is_meant:
            return visit
        # It may also have moved there on purpose.
        return visit._replace(reason=Reason.SOFT_404, is_conclusive=False)
