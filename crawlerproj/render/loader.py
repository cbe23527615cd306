"""Decides what one page may load, and gets it through the crawl's own downloader."""

import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple, Protocol, Self

from scrapy.http import Request, Response

from crawlerproj.net.address_policy import address_policy_of
from crawlerproj.net.messages import MEDIA, RequestOptions, header, media_type_of, options_of
from crawlerproj.net.network import network_of
from crawlerproj.net.redirects import Chain, Hop, redirect_of
from crawlerproj.net.session import Session, cookie_header
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.cache import Result
from crawlerproj.render.engine import CrawlContext, TimeBudget
from crawlerproj.rules.cookies import Cookie, joined
from crawlerproj.rules.credential_names import is_credential_name
from crawlerproj.rules.patterns import UrlFilter
from crawlerproj.rules.urls import MAX_URL_LENGTH, WEB_PREFIXES, join, split_url, written_origin

MAX_REQUESTS = 1000
HELD_BACK = "held back"
# Loading a page must not change or remove anything. Many sites use POST just to query data.
_SENT_METHODS = ("GET", "HEAD", "POST")
# The engine gets only these. Others, such as Set-Cookie or Link, would make it act on its own.
_PASSED_HEADERS = (b"Content-Type", b"Content-Language", b"Etag", b"Last-Modified")
# A browser sets these by itself, and our downloader has its own.
_BROWSER_HEADERS = re.compile(
    r"accept-(?:charset|encoding|language)|connection|content-length|cookie|expect|host|keep-alive"
    r"|origin|priority|referer|te|trailer|transfer-encoding|upgrade.*|user-agent|sec-.*|proxy-.*"
)
_CHANGING_HEADERS = re.compile(r"[cx]srf|nonce|trace|request-id|correlation|baggage|verification")
_IS_WELL_FORMED = re.compile(r"[!#$%&'*+.^_`|~0-9a-z-]+:[ -~\t]*").fullmatch


class ScriptRequest(NamedTuple):
    """A request that a script makes, without its URL."""

    method: str = "GET"
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""

    @classmethod
    def of(cls, method: str, headers: Mapping[str, str], body: bytes) -> Self:
        pairs = sorted((name.lower(), value) for name, value in headers.items())
        own = (
            pair
            for pair in pairs
            if not _BROWSER_HEADERS.fullmatch(pair[0]) and pair != ("accept", "*/*")
            if _IS_WELL_FORMED(":".join(pair))
        )
        return cls(method.upper(), tuple(own), body)

    @property
    def variant(self) -> str:
        """A hash to tell requests for one URL apart. It omits what would differ in a replay."""
        stable = [
            pair
            for pair in self.headers
            if not (is_credential_name(pair[0]) or _CHANGING_HEADERS.search(pair[0]))
        ]
        request = repr((self.method, stable)).encode() + self.body
        if boundary := dict(self.headers).get("content-type", "").partition("boundary=")[2]:
            request = request.replace(boundary.encode(), b"")  # The browser picks it at random.
        return blake2b(request, digest_size=12).hexdigest()


class NotLoaded(NamedTuple):
    url: str
    error: FetchError


class Resource(NamedTuple):
    url: str
    """The URL after any redirects."""
    status: int
    headers: dict[str, str]
    body: bytes


class Downloads(Protocol):
    async def get(self, request: Request, *, for_script: bool) -> Result: ...


class ResourceLoader:
    def __init__(
        self, crawl: CrawlContext, cache: Downloads, page: Request, reply: Response, encoding: str
    ) -> None:
        self._crawl, self._cache, self._page, self._encoding = crawl, cache, page, encoding
        self.budget = TimeBudget(crawl.arguments.max_seconds)
        self._origin = split_url(page.url).origin
        self._session = network_of(crawl.crawler).credentials.session
        # Cookies that this page sets, such as a CSRF token, are used for this page only.
        self._jar = Session()
        self._jar.take(page.url, reply.headers.getlist(b"Set-Cookie"))
        self.has_new_cookies = False
        self._filter = UrlFilter((), crawl.arguments.exclude)
        self._requests = self._bytes = 0
        self._seconds_in_series = 0.0

    def visible_cookies(self) -> list[Cookie]:
        """The cookies that the page's scripts can read. They no longer count as new."""
        url, self.has_new_cookies = self._page.url, False
        cookies = self._session.for_url(self._origin, url) + self._own_cookies(url)
        return [cookie for cookie in cookies if not cookie.is_http_only]

    @property
    def is_half_spent(self) -> bool:
        """Whether the page has used half of one of its limits."""
        given = self._crawl.arguments
        is_slow = self.budget.is_half_spent or self._seconds_in_series > given.max_seconds
        return is_slow or self._requests > MAX_REQUESTS / 2 or self._bytes > given.max_bytes / 2

    def report(self, url: str, error: FetchError, method: str = "GET") -> None:
        if options_of(self._page).is_login:
            url = written_origin(url)  # The rest may hold the password.
        self._crawl.run.bus.notify(NotLoaded(url if method == "GET" else f"{method} {url}", error))

    async def image(self, url: str) -> Resource | None:
        """No image fails its page. One that is not loaded is still saved, or reported, later."""
        if not self.is_half_spent:
            with suppress(FetchError), self.budget.paused():
                reply = await self._follow(url, ScriptRequest(), False, "success")
                return Resource(reply.url, reply.status, self._headers(reply), reply.body)
        return None

    async def get(self, url: str, asked: ScriptRequest, *, is_read: bool) -> Resource | None:
        """None if it failed or is not allowed. Raises FetchError if the page exceeds a limit.

        `is_read` says that a script will see the body, which another origin has to allow.
        """
        given = self._crawl.arguments
        self._requests += 1
        if self._requests > MAX_REQUESTS:
            raise FetchError(Reason.RENDER, f"it makes more than {MAX_REQUESTS} requests")
        # The limit is doubled so that a page survives one resource that never answers.
        if self._seconds_in_series >= (most := 2 * given.max_seconds):
            raise FetchError(Reason.TIMEOUT, f"still loading after {most:g} s")
        try:
            with self.budget.paused():
                response = await self._follow(url, asked, is_read, "no media")
            if media_type_of(response).startswith(MEDIA):
                raise FetchError(Reason.CONTENT_TYPE)
        except FetchError as error:
            self.report(url, error, asked.method)
            return None
        self._bytes += len(response.body)
        if self._bytes > given.max_bytes:
            raise FetchError(Reason.TOO_LARGE, f"it loads more than {given.max_bytes} bytes")
        if response.status >= 400:
            self.report(url, FetchError(Reason.http(response.status)))
        if is_read and not self._may_read(response):
            return None
        return Resource(response.url, response.status, self._headers(response), response.body)

    async def _follow(self, url: str, asked: ScriptRequest, is_read: bool, wanted: str) -> Response:
        chain, seconds = Chain(self._target(url)), self._seconds_in_series
        referrer = self._page.url
        while True:
            if self._filter.rejects(chain.url):
                raise FetchError(Reason.EXCLUDED)
            target = self._crawl.site.locate_resource(self._page.url, chain.url)
            await address_policy_of(self._crawl.crawler).check_step(referrer, target)
            referrer = target
            request = self._request(Hop(target, chain.cookie), asked, is_read, wanted)
            result, took = await self._cache.get(request, for_script=True)
            seconds += took
            self._seconds_in_series = max(self._seconds_in_series, seconds)
            if isinstance(result, FetchError):
                raise result
            if is_read and target.startswith(f"{self._origin.text}/"):
                taken = self._jar.take(target, result.headers.getlist(b"Set-Cookie"))
                self.has_new_cookies |= bool(taken)
            if (redirect := redirect_of(result)) is None:
                return result
            chain.follow(redirect)
            if asked.method == "POST" and redirect.status not in (307, 308):
                kept = (each for each in asked.headers if not each[0].startswith("content-"))
                asked = ScriptRequest("GET", tuple(kept))

    def _request(self, hop: Hop, asked: ScriptRequest, is_read: bool, wanted: str) -> Request:
        of_page, (origin, _) = options_of(self._page), split_url(hop.url)
        options = RequestOptions(of_page.owner, of_page.begun, wanted)
        is_own = origin.authority == self._origin.authority
        if asked.method not in (_SENT_METHODS if is_own else ("GET",)):
            raise FetchError(HELD_BACK)
        cookies = self._own_cookies(hop.url) if is_own and is_read else []
        if not is_own or (asked == ScriptRequest() and not cookies):
            request = hop.request(options)
            if is_read and origin.text != self._origin.text:
                request.headers[b"Origin"] = self._origin.text
            return request
        headers = {**dict(asked.headers), "Referer": self._page.url}
        if asked.method == "POST":
            headers["Origin"] = self._origin.text
        request = hop.request(options._replace(variant=asked.variant))
        request = request.replace(method=asked.method, body=asked.body, headers=headers)
        if cookie := joined(cookie_header(cookies), hop.cookie):
            request.headers[b"Cookie"] = cookie
        request.meta["dont_cache"] = True
        return request

    def _own_cookies(self, url: str) -> list[Cookie]:
        origin = split_url(url).origin
        fixed = {cookie.name for cookie in self._session.for_url(origin, url)}
        return [cookie for cookie in self._jar.for_url(origin, url) if cookie.name not in fixed]

    def _target(self, url: str) -> str:
        try:
            target = join(self._page.url, url).partition("#")[0]
        except ValueError:
            raise FetchError(Reason.BAD_URL) from None
        if not target.startswith(WEB_PREFIXES):
            raise FetchError(Reason.SCHEME)
        if len(target) > MAX_URL_LENGTH:
            raise FetchError(Reason.URL_TOO_LONG)
        return target

    def _may_read(self, response: Response) -> bool:
        """The CORS check. Without it, any page could read what needs the user's headers."""
        allowed = header(response, b"Access-Control-Allow-Origin")
        return self._origin.text in (split_url(response.url).origin.text, allowed) or allowed == "*"

    def _headers(self, response: Response) -> dict[str, str]:
        values = {name.decode().lower(): header(response, name) for name in _PASSED_HEADERS}
        # Scripts and styles inherit the page's encoding, but the engine gets the page as UTF-8.
        kind = values["content-type"].lower()
        inherits = "charset" not in kind and ("script" in kind or "css" in kind)
        if inherits and not _is_utf8(response.body):
            values["content-type"] += f"; charset={self._encoding}"
        return {name: v for name, v in values.items() if v and v.isascii() and v.isprintable()}


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
