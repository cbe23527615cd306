"""Each origin's robots.txt, fetched once."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response

from crawlerproj.net.once import Once
from crawlerproj.net.redirects import Chain, Redirect, redirect_of
from crawlerproj.net.transfer import Transfer, new_request
from crawlerproj.outcomes import SKIPS, FetchError, Reason, is_success
from crawlerproj.rules.robots import MAX_ROBOTS_BYTES, RobotsRules
from crawlerproj.rules.text import decode

HEAD_REPLY_BYTES = 16 * 1024
_HOST_IS_DEAD = (Reason.DNS, Reason.REFUSED, Reason.TLS, Reason.TIMEOUT, Reason.PROXY)


class RobotsFile(NamedTuple):
    transfer: Transfer
    rules: RobotsRules | None = None
    refusal: FetchError | None = None
    """Why nothing at all may be fetched from the origin."""
    redirect: Redirect | None = None
    failure: FetchError | None = None
    """Of one hop. What it means depends on whose robots.txt led there."""


class RobotsFiles:
    def __init__(self, download: Callable[[Request], Awaitable[Response]], user_agent: str) -> None:
        self._download = download
        self._user_agent = user_agent
        self._no_rules = RobotsRules("", user_agent)
        self._by_origin: Once[RobotsFile] = Once()
        self._by_url: Once[RobotsFile] = Once()

    async def read(self, page: Transfer) -> RobotsFile:
        """By RFC 9309: a 4xx allows everything; a 5xx or no answer allows nothing."""
        return await self._by_origin.get(page.origin.text, lambda: self._follow(page))

    async def ask_head(self, page: Transfer) -> RobotsFile:
        """Only an origin that plainly has no robots.txt is open."""
        return await self._by_origin.get(("HEAD", page.origin.text), lambda: self._head(page))

    async def _follow(self, page: Transfer) -> RobotsFile:
        chain = Chain(f"{page.origin.text}/robots.txt", page.owner)
        while True:
            file = await self._by_url.get((chain.url, chain.cookie), lambda: self._get(chain, page))
            if file.failure is not None:
                refusal = _refusal(file.failure, is_own_host=not chain.redirects)
                return RobotsFile(file.transfer, refusal=refusal)
            if file.redirect is None:
                return file
            try:
                chain.follow(file.redirect)
            except FetchError:
                return RobotsFile(file.transfer, self._no_rules)  # "Unavailable", says the RFC.

    async def _get(self, chain: Chain, page: Transfer) -> RobotsFile:
        request, transfer = chain.request()
        transfer.max_bytes, transfer.keeps_prefix = MAX_ROBOTS_BYTES, True
        transfer.wants_body = lambda url, status, media_type: is_success(status)
        try:
            response = await self._send(request, transfer, page)
            if redirect := redirect_of(response):
                return RobotsFile(transfer, redirect=redirect)
        except FetchError as error:
            return RobotsFile(transfer, failure=error.copy())
        if response.status >= 500:
            detail = f"robots.txt gave status {response.status}, which allows nothing"
            return RobotsFile(transfer, refusal=FetchError(Reason.ROBOTS, detail))
        body = response.body
        if len(body) == MAX_ROBOTS_BYTES:
            # Half a rule would match more than the whole.
            body = body[: max(body.rfind(b"\n"), body.rfind(b"\r"), 0)]
        if not body:
            return RobotsFile(transfer, self._no_rules)
        text = decode(body, "text/plain; charset=utf-8")[1]
        return RobotsFile(transfer, RobotsRules(text, self._user_agent))

    async def _head(self, page: Transfer) -> RobotsFile:
        request, transfer = new_request(f"{page.origin.text}/robots.txt", page.owner, "HEAD")
        transfer.max_header_bytes = HEAD_REPLY_BYTES
        try:
            status = (await self._send(request, transfer, page)).status
        except FetchError as error:
            return RobotsFile(transfer, refusal=error.copy())
        if 400 <= status < 500 and status != 429:
            return RobotsFile(transfer, self._no_rules)
        detail = f"HEAD /robots.txt gave status {status}"
        return RobotsFile(transfer, refusal=FetchError(Reason.ROBOTS, detail))

    async def _send(self, request: Request, transfer: Transfer, page: Transfer) -> Response:
        transfer.is_robots, transfer.listed_origin = True, page.listed_origin
        transfer.begun = page.begun
        if transfer.origin.host == page.origin.host:
            transfer.addresses = page.addresses
        return await self._download(request)


def _refusal(error: FetchError, *, is_own_host: bool) -> FetchError:
    if is_own_host and error.status is None and error.reason in (*_HOST_IS_DEAD, *SKIPS):
        return error.copy()
    return FetchError(Reason.ROBOTS, f"robots.txt cannot be read ({error.reason})")
