"""Has Chromium fill in a login form. The Login makes all of its requests."""

import asyncio
from typing import TYPE_CHECKING, Any

from playwright.async_api import Page, Route
from scrapy.http import Request, Response

from crawlerproj.net.messages import content_type
from crawlerproj.net.redirects import MAX_REDIRECTS
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.cache import Result
from crawlerproj.render.engine import CrawlContext, Document, Rendered, script
from crawlerproj.render.loader import HELD_BACK, ResourceLoader
from crawlerproj.render.tab import Tab
from crawlerproj.rules.credential_names import is_password_name
from crawlerproj.rules.text import decode
from crawlerproj.rules.urls import split_url

if TYPE_CHECKING:
    from crawlerproj.crawl.login import Login

# A script may work unobserved before it sends a form, for example to hash the password.
_WAITS_FOR_AN_EFFECT = 10


class LoginTab(Tab):
    is_login = True

    def __init__(self, crawl: CrawlContext, login: "Login", page: Response) -> None:
        self._crawl, self._login, self.page, self.redirects = crawl, login, page, 0
        super().__init__(crawl, *self._document_and_loader())
        self._typed: set[str] = set()
        self._has_sent_password = False
        self._leaving: asyncio.Queue[Any] = asyncio.Queue()

    async def get(self, request: Request, *, for_script: bool) -> Result:
        """This stands in for the cache, so that no reply is stored."""
        is_trusted = split_url(request.url).origin in self._login.origins
        try:
            # A script can disguise what was typed, so nothing at all goes elsewhere from then on.
            if self._typed and not is_trusted:
                raise FetchError(HELD_BACK)
            await self._take_cookies()
            is_form = request.method == "POST"
            return Result(await self._login.download(request, obeys_robots=not is_form), 0)
        except FetchError as error:
            return Result(error, 0)

    def _document_and_loader(self) -> tuple[Document, ResourceLoader]:
        page, kind = self.page, content_type(self.page)
        assert page.request is not None
        loader = ResourceLoader(self._crawl, self, page.request, page, decode(page.body, kind)[0])
        return Document(page.url, "", kind if "html" in kind else "text/html"), loader

    async def _on_navigation(self, route: Route) -> None:
        """Playwright does not route a redirect, so the Login follows it and the tab goes there."""
        if self._has_document and route.request.frame.parent_frame is None:
            self._leaving.put_nowait(route.request)
        await super()._on_navigation(route)

    def _body(self) -> bytes:
        return self.page.body  # A form is sent in the encoding of its page.

    async def _read_or_fail(self, page: Page) -> Rendered:
        for _ in range(MAX_REDIRECTS):
            rendered = await super()._read_or_fail(page)
            await self._take_cookies()
            if rendered.destination is None:
                return rendered
            async with self._loader.budget.running():
                sent = await self._leaving.get()
            if (origin := split_url(sent.url).origin) not in self._login.origins:
                raise ValueError(f"it leads to {origin.text}, which is no origin that you named")
            passed = ("content-type", "origin", "referer")
            headers = {name: value for name, value in sent.headers.items() if name in passed}
            self.page, self.redirects = await self._login.submit(
                self.page.url, sent.url, sent.method, sent.post_data_buffer or b"", headers
            )
            self._document, self._loader = self._document_and_loader()
            self._has_document, self._leaving = False, asyncio.Queue()
            await self._set_cookies()
        raise FetchError(Reason.REDIRECT_LOOP)

    async def _read(self, page: Page) -> Rendered:
        """Fills in each step that this page shows, until it is left. The result is its text."""
        await self._load(page)
        fields, waits = self._login.fields, 0
        while not await page.evaluate("__crawlerproj.leaves()"):
            form = await page.evaluate_handle(script("login.js"), [*fields])
            names, passwords = await form.evaluate("form => [form.names, form.passwords]")
            if {*names} - self._typed and not self._has_sent_password:
                self._login.mask(passwords)
                self._typed, self._has_sent_password = self._typed | {*names}, bool(passwords)
                await form.evaluate("(form, values) => form.type(values)", fields)
                await self._settle(page, extends=True)
                if not await form.evaluate("(form, values) => form.submit(values)", fields):
                    await page.keyboard.press("Enter")
            elif not (failure := self._unfinished(names, passwords)):
                self._login.keep_storage(page.url, await page.evaluate("__crawlerproj.storage()"))
                return Rendered(await page.evaluate("document.documentElement.innerText"))
            elif (waits := waits + 1) > _WAITS_FOR_AN_EFFECT:
                raise ValueError(failure)
            await asyncio.sleep(0.1)
            await self._settle(page, extends=True)
        return Rendered(destination="")

    def _unfinished(self, names: list[str], passwords: list[str]) -> str:
        """Why the login is not over, on a page that shows these of the user's fields."""
        if self._has_sent_password:
            return self._login.form_failure(self._typed) if passwords else ""
        if names or not self._typed:
            return self._login.form_failure(self._typed)
        # A site that does not know the name may end there, and its start may be open to all.
        unused = min(filter(is_password_name, self._login.fields.keys() - self._typed), default="")
        return unused and f"no form asked for {unused}"

    async def _take_cookies(self) -> None:
        """Those that scripts have set join the session."""
        for each in await self._context.cookies():
            if (pair := (each["name"], each["value"])) not in self._known_cookies:
                self._known_cookies.add(pair)
                domain = f"; Domain={each['domain']}" if each["domain"][0] == "." else ""
                secure = "; Secure" if each["secure"] else ""
                header = f"{'='.join(pair)}; Path={each['path']}{domain}{secure}"
                self._login.take_cookies(self.page.url, [header.encode()])
