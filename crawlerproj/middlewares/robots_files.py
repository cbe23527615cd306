"""Each origin's robots.txt, fetched once."""

from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.net.boundary import boundary_of
from crawlerproj.net.client import client_of
from crawlerproj.net.messages import new_request
from crawlerproj.net.meta import PIN, Measured, Purpose, measured_in, purpose_of
from crawlerproj.net.once import Once
from crawlerproj.net.redirects import Chain, Hop, Redirect, redirect_of
from crawlerproj.outcomes import (
    PASSING,
    PASSING_STATUSES,
    SKIPS,
    FetchError,
    Reason,
    is_success,
)
from crawlerproj.rules.robots import MAX_ROBOTS_BYTES, RobotsRules
from crawlerproj.rules.text import decode
from crawlerproj.rules.urls import Origin
from crawlerproj.run.per_crawler import per_crawler
from crawlerproj.store.table import Table

ROBOTS = "crawlerproj_robots"
"""In a request's meta: the RobotsStep that decided about it."""
HEAD_REPLY_BYTES = 16 * 1024
_HOST_IS_DEAD = (Reason.DNS, Reason.REFUSED, Reason.TLS, Reason.TIMEOUT, Reason.PROXY)
# These keep Scrapy's own middlewares from acting on the request.
_HANDS_OFF = dict.fromkeys(
    ("dont_redirect", "dont_obey_robotstxt", "dont_merge_cookies", "allow_offsite"), True
)


class RobotsStep(NamedTuple):
    measured: Measured
    has_refused: bool


class RobotsFile(NamedTuple):
    measured: Measured
    rules: RobotsRules | None = None
    refusal: FetchError | None = None
    """Why nothing at all may be fetched from the origin."""
    redirect: Redirect | None = None
    failure: FetchError | None = None
    """Why this hop failed. What that means depends on whose robots.txt led here."""


class RobotsFiles:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        settings = crawler.settings
        self.user_agent: str = settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or ""
        self._no_rules = RobotsRules("", self.user_agent)
        self._by_origin: Once[RobotsFile] = Once(Table(_size_of))
        self._by_url: Once[RobotsFile] = Once(Table(_size_of))

    def known(self, origin: Origin) -> RobotsFile | None:
        file = self._by_origin.results.get(origin.text)
        return file if isinstance(file, RobotsFile) else None

    async def read(self, page: Request, origin: Origin) -> RobotsFile:
        """By RFC 9309, a 4xx allows everything, and a server that is in trouble allows nothing."""
        return await self._by_origin.get(origin.text, lambda: self._follow(page, origin))

    async def ask_head(self, page: Request, origin: Origin) -> RobotsFile:
        """Only an origin that plainly has no robots.txt is open."""
        return await self._by_origin.get(f"HEAD {origin.text}", lambda: self._head(page, origin))

    async def read_hop(self, hop: Hop, page: Request) -> RobotsFile:
        """Several origins may redirect to one file."""
        return await self._by_url.get(hop.key, lambda: self._get(hop, page))

    async def _follow(self, page: Request, origin: Origin) -> RobotsFile:
        chain = Chain(f"{origin.text}/robots.txt")
        while True:
            hop = Hop(chain.url, chain.cookie)
            file = await self.read_hop(hop, page)
            if file.failure is not None:
                refusal = _refusal(file.failure, is_own_host=not chain.redirects)
                return RobotsFile(file.measured, refusal=refusal)
            if file.redirect is None:
                return file
            try:
                await boundary_of(self._crawler).check_step(hop.url, file.redirect.url)
                chain.follow(file.redirect)
            except FetchError as error:
                if error.reason == Reason.REDIRECT_LOOP:  # The RFC calls this "unavailable".
                    return RobotsFile(file.measured, self._no_rules)
                return RobotsFile(file.measured, refusal=_refusal(error, is_own_host=False))

    async def _get(self, hop: Hop, page: Request) -> RobotsFile:
        purpose = _purpose(page)._replace(prefix=MAX_ROBOTS_BYTES, wants_body=_has_rules)
        measured = None
        try:
            response = await self._send(hop.request(purpose), page)
            measured = measured_in(response.meta)
            if redirect := redirect_of(response):
                return RobotsFile(measured, redirect=redirect)
        except FetchError as error:
            return RobotsFile(measured or measured_in(error.meta), failure=error.copy())
        if response.status >= 500 or response.status in PASSING_STATUSES:
            detail = f"robots.txt gave status {response.status}, which allows nothing"
            return RobotsFile(measured, refusal=FetchError(Reason.ROBOTS, detail, is_firm=False))
        body = response.body[:MAX_ROBOTS_BYTES] if is_success(response.status) else b""
        if len(body) == MAX_ROBOTS_BYTES:
            # Half a rule would match more than the whole.
            body = body[: max(body.rfind(b"\n"), body.rfind(b"\r"), 0)]
        if not body:
            return RobotsFile(measured, self._no_rules)
        text = decode(body, "text/plain; charset=utf-8")[1]
        return RobotsFile(measured, RobotsRules(text, self.user_agent))

    async def _head(self, page: Request, origin: Origin) -> RobotsFile:
        purpose = _purpose(page)._replace(max_header_bytes=HEAD_REPLY_BYTES)
        try:
            reply = await self._send(
                new_request(f"{origin.text}/robots.txt", purpose, "HEAD"), page
            )
        except FetchError as error:
            return RobotsFile(measured_in(error.meta), refusal=error.copy())
        status, measured = reply.status, measured_in(reply.meta)
        if 400 <= status < 500 and status != 429:
            return RobotsFile(measured, self._no_rules)
        detail, is_firm = f"HEAD /robots.txt gave status {status}", status not in PASSING_STATUSES
        return RobotsFile(measured, refusal=FetchError(Reason.ROBOTS, detail, is_firm=is_firm))

    async def _send(self, request: Request, page: Request) -> Response:
        """It takes the page's way: the same addresses, and the same proxy."""
        request.meta.update(_HANDS_OFF)
        request.meta.update({key: page.meta[key] for key in (PIN, "proxy") if key in page.meta})
        if login := page.headers.get(b"Proxy-Authorization"):
            request.headers[b"Proxy-Authorization"] = login
        stats = self._crawler.stats
        stats.inc_value("robotstxt/request_count")
        response = await client_of(self._crawler).download(request)
        stats.inc_value("robotstxt/response_count")
        stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        return response


robots_files_of = per_crawler(RobotsFiles)


def _size_of(file: RobotsFile | FetchError) -> int:
    return file.rules.size if isinstance(file, RobotsFile) and file.rules else 0


def _purpose(page: Request) -> Purpose:
    of_page = purpose_of(page)
    return Purpose(begun=of_page.begun, is_robots=True, listed_origin=of_page.listed_origin)


def _has_rules(url: str, status: int, media_type: str) -> bool:
    return is_success(status)


def _refusal(error: FetchError, *, is_own_host: bool) -> FetchError:
    if is_own_host and error.status is None and error.reason in (*_HOST_IS_DEAD, *SKIPS):
        return error.copy()
    is_firm = error.is_firm and error.reason not in PASSING
    return FetchError(Reason.ROBOTS, f"robots.txt cannot be read ({error.reason})", None, is_firm)
