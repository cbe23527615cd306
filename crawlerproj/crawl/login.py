"""Fills in a site's login form before the crawl."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import parse_qsl, quote_plus

from scrapy.crawler import Crawler
from scrapy.http import Request, Response

from crawlerproj.crawl.location import Site
from crawlerproj.errors import RunError
from crawlerproj.net.address_policy import address_policy_of
from crawlerproj.net.credentials import CookiesSet, HostEntered, HostNamed, StorageSet
from crawlerproj.net.downloader import client_of
from crawlerproj.net.messages import OPTIONS, RequestOptions, new_request, options_of
from crawlerproj.net.network import network_of
from crawlerproj.net.redirects import MAX_REDIRECTS, redirect_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.parsing.page_kinds import login_form
from crawlerproj.rules.cookies import Cookie
from crawlerproj.rules.logins import is_login_url
from crawlerproj.rules.urls import is_web_url, split_url, without_credentials
from crawlerproj.run.secrets import NewSecrets, cookie_secrets, spellings
from crawlerproj.run.status import run_of

_SHORT_PAGE = 20_000
_SCRIPT = re.compile(rb"<script.*?(?:</script|\Z)", re.IGNORECASE | re.DOTALL)
_MEMBER = re.compile(r'"(\w+)":"([^"]+)"')
_REFUSAL = re.compile(
    rb">[^<]{0,80}?(?:(?:wrong|invalid|incorrect|bad) (?:user\w*|e-?mail|password|login"
    rb"|credentials)|log-?in (?:has )?failed)|^\W*(?:wrong|invalid|incorrect|login failed)",
    re.IGNORECASE,
)


class Login:
    def __init__(self, crawler: Crawler, url: str, fields: dict[str, str], start: str) -> None:
        self._crawler, self.fields, self._start = crawler, fields, start
        spider: Any = crawler.spider
        self._parser = spider.parser
        self._url = without_credentials(url)
        self._publish = run_of(crawler).bus.publish
        self._publish(HostNamed(split_url(url).origin.host))
        self._credentials = network_of(crawler).credentials
        self._given = spider.arguments
        self.origins = {split_url(u).origin for u in self._given.start_urls if is_web_url(u)}
        """Those that the user has named, and those that the login's redirects have led to."""
        self._asked: set[str] = set()
        self._passwords: set[str] = set()

    async def perform(self) -> None:
        """Raises RunError."""
        try:
            failure = await self._failure()
        except (FetchError, ValueError) as error:
            failure = str(error)
        if failure:
            raise RunError(f"the login at {self._url} failed: {failure}")

    async def submit(
        self, source: str, url: str, method: str, body: bytes, headers: dict[str, str]
    ) -> tuple[Response, int]:
        if source.startswith("https:") and not url.startswith("https:"):
            raise ValueError("its form would be sent without encryption")
        await address_policy_of(self._crawler).check_step(source, url)
        return await self._browse(url, method, body, headers)

    async def download(self, request: Request, *, obeys_robots: bool = False) -> Response:
        """The user has named the login, and its replies hold secrets that nothing may store."""
        request.meta[OPTIONS] = options_of(request)._replace(is_login=True)
        request.meta.update(dont_obey_robotstxt=not obeys_robots, dont_cache=True)
        response = await client_of(self._crawler).download(request)
        if split_url(request.url).origin in self.origins:
            self.take_cookies(request.url, response.headers.getlist(b"Set-Cookie"))
        return response

    def take_cookies(self, url: str, headers: Sequence[bytes]) -> None:
        self._publish(NewSecrets(cookie_secrets(self._publish(CookiesSet(url, headers)))))

    def keep_storage(self, url: str, stores: list[dict[str, str]]) -> None:
        """An app may keep its token there. A password is not passed on to the crawl's pages."""
        for store in stores:
            # A token may be one member of a JSON object.
            pairs = [*store.items(), *_MEMBER.findall(" ".join(store.values()))]
            found = (Cookie("", "", name, value) for name, value in pairs)
            self._publish(NewSecrets(cookie_secrets(found, is_of_a_login=False)))
        quoted = "|".join(f'"(?:{spellings(each)})"' for each in self._passwords)
        is_private = re.compile(quoted or "(?!)").search
        kept = [{k: v for k, v in each.items() if not is_private(f'"{v}"')} for each in stores]
        if any(kept):
            self._publish(StorageSet(split_url(url).origin.text, kept))

    def mask(self, passwords: Iterable[str]) -> None:
        """These are the names of the form's password fields."""
        self._passwords.update(self.fields[name] for name in self.fields.keys() & passwords)
        # A page in windows-1252 sends a password in another spelling.
        legacy = (quote_plus(each, "*", "cp1252", "xmlcharrefreplace") for each in self._passwords)
        self._publish(NewSecrets([*self._passwords, *legacy]))

    def form_failure(self, filled: set[str]) -> str:
        if not filled:
            return "no form there has a field that login_data names"
        unknown = min(self.fields.keys() - filled, default="")
        return "the site shows the form again" + (unknown and f", which has no field {unknown}")

    async def _failure(self) -> str:
        page, _ = await self._browse(self._url)
        if page.status >= 400:
            return Reason.http(page.status)
        session, in_browser = self._credentials.session, self._given.render == "browser"
        before = dict(session.cookies)
        end, redirects = await (self._fill_in_browser if in_browser else self._fill)(page)
        # A site may well send a new user to a page that it lacks.
        if end.status >= 400 and not (redirects and end.status == 404):
            return Reason.http(end.status)
        if await self._asks_again(end):
            return self.form_failure(self._asked)
        if not (session.cookies or self._credentials.storage):
            return "the site set no cookie"
        if not redirects and _REFUSAL.search(_SCRIPT.sub(b"", end.body[:_SHORT_PAGE])):
            return "the site says that the name or password is wrong"
        if in_browser or not redirects or session.cookies == before:
            start, redirects = await self._browse(self._start)
            is_sent_back = redirects and is_login_url(start.url)
            if start.status in (401, 403) or is_sent_back or await self._asks_again(start):
                return "the start still asks for it"
        return ""

    async def _fill(self, page: Response) -> tuple[Response, int]:
        if (form := await self._parser.run(login_form, page, self.fields)) is None:
            raise ValueError(self.form_failure(set()))
        self.mask(form["passwords"])
        self._asked = form["names"] & self.fields.keys()
        url, method, kind, body = form["request"]
        headers = {"Referer": page.url}
        if method == "GET":
            url, body = f"{url.partition('?')[0]}?{body.decode()}", b""
        else:
            headers |= {"Content-Type": kind, "Origin": split_url(page.url).origin.text}
        return await self.submit(page.url, url, method, body, headers)

    async def _fill_in_browser(self, page: Response) -> tuple[Response, int]:
        from crawlerproj.crawl.login_tab import LoginTab
        from crawlerproj.render import chromium, engine

        given, run = self._given, run_of(self._crawler)
        crawl = engine.CrawlContext(self._crawler, given, run, Site(given, run, "web"))
        tab, browser = LoginTab(crawl, self, page), chromium.Chromium(crawl)
        try:
            lines = (await tab.render(await browser.running())).html.splitlines()
        finally:
            await browser.close()
        shown = "<p>".join(["", *lines])  # `_REFUSAL` looks for words near the start of an element.
        return tab.page.replace(body=shown.encode(errors="replace")), tab.redirects

    async def _asks_again(self, page: Response) -> bool:
        """Whether it has the login form. One with several password fields is another form."""
        form = self._asked and await self._parser.run(login_form, page, self.fields)
        return bool(form and form["names"] >= self._asked and len(form["passwords"]) == 1)

    async def _browse(
        self,
        url: str,
        method: str = "GET",
        body: bytes = b"",
        headers: dict[str, str] | None = None,
    ) -> tuple[Response, int]:
        """The last reply, and the number of redirects on the way."""
        for redirects in range(MAX_REDIRECTS):
            self.origins.add(here := split_url(url).origin)
            self._publish(HostEntered(here.host))
            request = new_request(url, RequestOptions(self._start), method)
            response = await self.download(request.replace(body=body, headers=headers))
            if (redirect := redirect_of(response)) is None:
                return response, redirects
            await address_policy_of(self._crawler).check_step(url, redirect.url)
            url = redirect.url
            if redirect.status not in (307, 308):
                method, body, headers = "GET", b"", None
            has_form = body or self._passwords & {v for _, v in parse_qsl(url.partition("?")[2])}
            there = split_url(url).origin
            is_upgrade = (here.scheme, there.scheme, there.host) == ("http", "https", here.host)
            if has_form and there != here and not is_upgrade:
                raise FetchError(Reason.BAD_REDIRECT, "the form would be sent to another host")
        raise FetchError(Reason.REDIRECT_LOOP)
