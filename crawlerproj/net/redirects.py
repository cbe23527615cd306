"""Chains of redirects. Each has its own cookies, so the order of replies changes nothing."""

import string
from typing import NamedTuple
from urllib.parse import quote

from scrapy.http import Request, Response

from crawlerproj.net.messages import RequestOptions, new_request
from crawlerproj.net.session import Session, cookie_header
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import MAX_URL_LENGTH, WEB_PREFIXES, join, split_url

MAX_REDIRECTS = 20
_PERMANENT = (301, 308)
_STATUSES = (*_PERMANENT, 302, 303, 307)


class Redirect(NamedTuple):
    url: str
    fragment: str
    status: int
    cookies: tuple[bytes, ...] = ()

    @property
    def is_permanent(self) -> bool:
        return self.status in _PERMANENT


def redirect_of(response: Response) -> Redirect | None:
    """Raises FetchError for a redirect that no crawl follows."""
    if response.status not in _STATUSES or not (location := response.headers.get(b"Location")):
        return None
    try:
        target = join(response.url, quote(location, safe=string.punctuation))
    except ValueError:
        raise FetchError(Reason.BAD_REDIRECT, "malformed Location", response.status) from None
    if not target.startswith(WEB_PREFIXES):
        detail = f"redirect to a {target.partition(':')[0][:20]}: URL"
        raise FetchError(Reason.SCHEME, detail, response.status)
    url, _, fragment = target.partition("#")
    if len(url) > MAX_URL_LENGTH:
        raise FetchError(Reason.URL_TOO_LONG, "in a redirect", response.status)
    cookies = tuple(response.headers.getlist(b"Set-Cookie"))
    return Redirect(url, fragment, response.status, cookies)


class Hop(NamedTuple):
    """One request of a chain, as plain data."""

    url: str
    cookie: bytes = b""
    owner: object = None
    depth: int = 0
    action_reason: str = ""

    @property
    def key(self) -> str:
        """Equal for hops that get the same reply."""
        is_plain = not (self.cookie or self.action_reason)
        return self.url if is_plain else f"{self.url} {self.cookie!r} {self.action_reason}"

    def request(self, options: RequestOptions) -> Request:
        if self.cookie or self.action_reason:
            options = options._replace(
                has_cookies=bool(self.cookie), action_reason=self.action_reason
            )
        request = new_request(self.url, options)
        request.meta["depth"] = self.depth
        if self.cookie:
            request.headers[b"Cookie"] = self.cookie
            request.meta["dont_cache"] = True  # Scrapy's cache would serve it to other chains.
        return request


class Chain:
    __slots__ = ("_jar", "_met", "cookie", "redirects", "url")

    def __init__(self, url: str) -> None:
        self.url = url
        self.cookie = b""
        self.redirects: tuple[Redirect, ...] = ()
        self._met: tuple[tuple[str, bytes], ...] = ()
        self._jar: Session | None = None

    def has_been_at(self, url: str) -> bool:
        return url == self.url or any(url == met for met, _ in self._met)

    def cookies_set(self) -> list[tuple[str, tuple[bytes, ...]]]:
        """Each URL that set cookies, with its Set-Cookie headers."""
        hops = zip(self._met, self.redirects, strict=True)
        return [(url, redirect.cookies) for (url, _), redirect in hops if redirect.cookies]

    def follow(self, redirect: Redirect) -> None:
        if len(self.redirects) == MAX_REDIRECTS:
            raise FetchError(Reason.REDIRECT_LOOP, f"more than {MAX_REDIRECTS} redirects")
        self._met += ((self.url, self.cookie),)
        self.redirects += (redirect,)
        if redirect.cookies or self._jar is not None:
            self._jar = self._jar or Session()
            self._jar.take(self.url, redirect.cookies)
            origin = split_url(redirect.url).origin
            self.cookie = cookie_header(self._jar.for_url(origin, redirect.url))
        self.url = redirect.url
        if (self.url, self.cookie) in self._met:
            raise FetchError(Reason.REDIRECT_LOOP)
