"""Tells the replies that mean "missing" on this site from real pages and real refusals."""

from scrapy.http import Response

from crawlerproj.crawl.records import Visit
from crawlerproj.crawl.walk import Walk
from crawlerproj.jobs.linkcheck.dead_ends import is_home
from crawlerproj.jobs.linkcheck.documents import Document
from crawlerproj.jobs.linkcheck.missing import MADE_UP_NAME, fingerprints, is_the_error_page
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.rules.urls import join, split_url
from crawlerproj.workers.pool import Parser


class MissingPages:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._site = ""
        self._is_learning = False
        self._start_prints: set[bytes] = set()
        self._status = 0
        self._prints: set[bytes] = set()
        self._landing: tuple[str, int] | None = None
        """Where the made-up URL was redirected to, and with which status."""

    async def learn(self, walk: Walk, start: Visit[Document]) -> None:
        self._site, self._is_learning = split_url(start.final_url)[0].authority, True
        answer, redirects = await walk.peek(join(start.final_url, MADE_UP_NAME))
        self._is_learning = False
        if answer is not None and redirects and is_success(answer.status):
            self._landing = answer.url, redirects[0].status

    def may_mean_missing(self, url: str, status: int) -> bool:
        """Whether the body of such a reply is needed to tell."""
        is_usual = self._is_learning or status == self._status
        return is_usual and status in (200, 403) and split_url(url)[0].authority == self._site

    async def means_missing(self, response: Response) -> bool:
        if not self.may_mean_missing(response.url, response.status):
            return False
        try:
            prints, says_so = await self._parser.run(fingerprints, response)
        except FetchError:
            return False
        if not self._is_learning:
            return bool(prints & self._prints) and not is_the_error_page(response.url)
        # A site that gives a real page or an app's shell for any URL has no such reply.
        if response.status == 403 or (says_so and not prints & self._start_prints):
            self._status, self._prints = response.status, prints
        return False

    async def note_start(self, response: Response) -> None:
        if not self._site:
            self._start_prints |= (await self._parser.run(fingerprints, response))[0]

    def judge_landing(self, visit: Visit[Document]) -> None:
        """A link that is redirected as the made-up URL was may be missing too."""
        if not (self._landing and visit.redirects and visit.reason is None and not visit.is_start):
            return
        landing, status = self._landing
        if visit.final_url != landing or is_the_error_page(visit.url):
            return
        if self._status == visit.status:
            visit.reason = Reason.SOFT_404
        elif is_home(landing) and visit.redirects[0].status == status and not is_home(visit.url):
            visit.reason, visit.is_firm = (
                Reason.SOFT_404,
                False,
            )  # Or it has moved there on purpose.
