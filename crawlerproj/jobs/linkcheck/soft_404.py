"""Tells the replies that mean "missing" on this site from real pages and real refusals."""

from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.crawl.records import Visit
from crawlerproj.crawl.walk import Walk
from crawlerproj.jobs.linkcheck.dead_ends import is_home
from crawlerproj.jobs.linkcheck.documents import Document
from crawlerproj.jobs.linkcheck.missing import MADE_UP_NAME, fingerprints, is_the_error_page
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.rules.urls import join, split_url
from crawlerproj.workers.pool import Parser


class Lesson(NamedTuple):
    """What is known so far of how the site says "missing"."""

    site: str = ""
    is_under_way: bool = False
    start_prints: frozenset[bytes] = frozenset()
    status: int = 0
    prints: frozenset[bytes] = frozenset()


class MissingPages:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._lesson = Lesson()
        self._landing: tuple[str, int] | None = None
        """Where the made-up URL was redirected to, and with which status."""

    def adopt(self, lesson: Lesson) -> None:
        self._lesson = lesson

    async def learn(self, walk: Walk, start: Visit[Document]) -> None:
        site = split_url(start.final_url)[0].authority
        self.adopt(self._lesson._replace(site=site, is_under_way=True))
        answer, redirects = await walk.peek(join(start.final_url, MADE_UP_NAME))
        self.adopt(self._lesson._replace(is_under_way=False))
        if answer is not None and redirects and is_success(answer.status):
            self._landing = answer.url, redirects[0].status

    def may_mean_missing(self, url: str, status: int) -> bool:
        """Whether the body of such a reply is needed to tell."""
        lesson = self._lesson
        is_usual = lesson.is_under_way or status == lesson.status
        return is_usual and status in (200, 403) and split_url(url)[0].authority == lesson.site

    async def means_missing(self, response: Response) -> bool:
        if not self.may_mean_missing(response.url, response.status):
            return False
        try:
            prints, says_so = await self._parser.run(fingerprints, response)
        except FetchError:
            return False
        if not (lesson := self._lesson).is_under_way:
            return bool(prints & lesson.prints) and not is_the_error_page(response.url)
        # A site that gives a real page or an app's shell for any URL has no such reply.
        if response.status == 403 or (says_so and not prints & lesson.start_prints):
            self.adopt(lesson._replace(status=response.status, prints=frozenset(prints)))
        return False

    async def note_start(self, response: Response) -> None:
        if not self._lesson.site:
            prints = (await self._parser.run(fingerprints, response))[0]
            self.adopt(self._lesson._replace(start_prints=self._lesson.start_prints | prints))

    def judge_landing(self, visit: Visit[Document]) -> None:
        """A link that is redirected as the made-up URL was may be missing too."""
        if not (self._landing and visit.redirects and visit.reason is None and not visit.is_start):
            return
        landing, status = self._landing
        if visit.final_url != landing or is_the_error_page(visit.url):
            return
        if self._lesson.status == visit.status:
            visit.reason = Reason.SOFT_404
        elif is_home(landing) and visit.redirects[0].status == status and not is_home(visit.url):
            # Or it has moved there on purpose.
            visit.reason, visit.is_firm = Reason.SOFT_404, False
