"""Renders in Splash, in rounds.

Splash cannot ask the crawler for anything, since the crawler listens on no socket. So each round
loads the page with the files fetched so far and reports the others, until none is missing.
"""

import asyncio
import json
import re
from base64 import b64encode
from contextlib import suppress
from typing import Any

from scrapy import Request

from crawlerproj.errors import RunError
from crawlerproj.net.handler import HttpHandler
from crawlerproj.net.tasks import Deadline
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render import engine
from crawlerproj.render.engine import CrawlContext, Document, Rendered, prelude, script, unreadable
from crawlerproj.render.loader import ResourceLoader, ScriptRequest
from crawlerproj.render.plugins import SplashRequests
from crawlerproj.rules.text import decode
from crawlerproj.rules.urls import split_url, without_credentials

MAX_ROUNDS = 40
_LONGEST_TIMEOUT = 90  # Splash accepts no more, unless it was started with --max-timeout.
_TIMED_OUT = 504
_SIGNAL_URL = "https://started.crawlerproj.invalid/"
_HOW_TO_START = (
    "start one with `tools/splash start` or `docker run -p 127.0.0.1:8050:8050 scrapinghub/splash`,"
    " or name yours with -s SPLASH_URL=URL"
)
_PING_SECONDS = 20
_RECOVERY_SECONDS = 30
_SECONDS_BETWEEN_PINGS = 0.25

# This mark is missing from the result if the parser stopped early.
_END = "<!--end for crawlerproj-->"
# Splash runs the prelude just before the first script, and it must run before the first frame.
_FIRST_SCRIPT = "<script>document.currentScript.remove()</script>"
# These are strict, so that no page can make that script land in a comment or an attribute.
_FILLER = r"(?:[ \t\r\n]|<!--(?!-?>)(?:[^-]|-(?!-))*+-->|<\?xml [^<>]*+>)*+"
_DOCTYPE = re.compile(rf"(?:{_FILLER}<!doctype[^>]*+>)?", re.IGNORECASE)
_XHTML_ROOT = re.compile(
    rf"""{_FILLER}(?:<!DOCTYPE[^<>\[]*+>)?{_FILLER}<html(?:\s+[\w:]+=(?:"[^"]*"|'[^']*'))*+\s*>"""
)
_XHTML_NAMESPACE = re.compile(r"""\sxmlns=["']http://www\.w3\.org/1999/xhtml["']""")


class Splash:
    def __init__(self, crawl: CrawlContext) -> None:
        self._crawl = crawl
        # Splash runs all scripts in one thread, so with two pages, one could fail the other.
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        """Raises RunError."""
        self._requests = SplashRequests(self._crawl.crawler)
        self._handler = HttpHandler(self._crawl.crawler)
        self._server = without_credentials(self._requests.server)
        try:
            split_url(self._server)
        except ValueError:
            raise RunError(f"SPLASH_URL is not an http or https URL: {self._server}") from None
        try:
            with Deadline(_PING_SECONDS, "no reply"):
                await self._ping()
        except FetchError as error:
            cause = error.detail or error.reason
            raise RunError(f"no Splash at {self._server} ({cause}); {_HOW_TO_START}") from None

    async def render(self, document: Document, loader: ResourceLoader) -> Rendered:
        """Raises FetchError for a failure of the page, and RunError if Splash is gone."""
        crawl, fetched = self._crawl, _Fetched(loader)
        arguments = {
            **_marked(document)._asdict(),
            "lua_source": script("splash.lua"),
            "signal_url": _SIGNAL_URL,
            "files": fetched.files,
            "user_agent": crawl.settings["USER_AGENT"],
            "max_length": crawl.arguments.max_bytes,
            "timeout": min(crawl.arguments.max_seconds, _LONGEST_TIMEOUT),
        }
        for _ in range(MAX_ROUNDS):
            code = prelude("splash.js", crawl, replies=fetched.replies, signalUrl=_SIGNAL_URL)
            answer = await self._round({**arguments, "prelude": code}, loader)
            try:
                page = json.loads(answer["page"])
                html, keys, has_skips = page["html"], [*map(str, page["data"])], page["skipped"]
            except (KeyError, TypeError, ValueError):
                raise unreadable() from None
            if not ((urls := str(answer.get("files", "")).split()) or keys):
                break
            await fetched.add(urls, keys)
        else:
            raise FetchError(Reason.RENDER, f"it still asks for more after {MAX_ROUNDS} rounds")
        most = crawl.arguments.max_bytes
        html, destination, _ = engine.outcome(html, answer.get("destination"), most)
        # WebKit stops parsing at a navigation, even at one that leads nowhere.
        if destination is None and answer.get("has_navigated") and _END not in html:
            raise FetchError(Reason.RENDER, "a script reloads or leaves it while it loads")
        return Rendered(html.replace(_END, ""), destination, bool(has_skips))

    async def _round(self, arguments: dict[str, Any], loader: ResourceLoader) -> dict[str, Any]:
        async with self._lock:
            # This page may not have caused the first failure, since Splash can be shared.
            for _ in range(2):
                try:
                    async with loader.budget.running():
                        status, answer = await self._execute(arguments)
                except FetchError as error:
                    await self._wait_for_restart()
                    if error.reason == Reason.TIMEOUT:
                        raise
                    continue
                if status == _TIMED_OUT:
                    raise loader.budget.overrun()
                if status != 200:
                    raise FetchError(Reason.RENDER, f"Splash says {_error_in(answer)}")
                return answer
        raise FetchError(Reason.RENDER, "it freezes or crashes Splash")

    async def _execute(self, arguments: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        """The status and the JSON of the reply. Raises FetchError when there is none."""
        posted = self._requests.execute(arguments)
        url = without_credentials(posted.url)
        request = Request(url, method="POST", headers=posted.headers, body=posted.body)
        request.meta["proxy"] = None
        request.headers[b"Connection"] = b"close"
        response = await self._handler.download_request(request)
        try:
            answer = json.loads(response.body)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise FetchError(Reason.BAD_REPLY, f"status {response.status} and no JSON")
        return response.status, answer

    async def _wait_for_restart(self) -> None:
        """After a page has frozen or crashed Splash, a supervisor may bring it back."""
        seconds = self._crawl.settings.getfloat("SPLASH_RECOVERY_SECONDS", _RECOVERY_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    with suppress(FetchError):
                        return await self._ping()
                    await asyncio.sleep(_SECONDS_BETWEEN_PINGS)
        raise RunError(f"Splash at {self._server} stopped answering; {_HOW_TO_START}")

    async def _ping(self) -> None:
        lua = "function main() return {ready = true} end"
        status, answer = await self._execute({"lua_source": lua})
        if answer != {"ready": True}:
            raise FetchError(Reason.BAD_REPLY, f"status {status} for a Lua script")


class _Fetched:
    """What the page has asked for so far. The value is False for what could not be loaded."""

    def __init__(self, loader: ResourceLoader) -> None:
        self._loader = loader
        self.files: dict[str, str | bool] = {}
        """Scripts and styles, as data: URLs."""
        self.replies: dict[str, dict[str, object] | bool] = {}
        """For XMLHttpRequest. The key is the JSON of its method, URL, headers and body."""

    async def add(self, urls: list[str], keys: list[str]) -> None:
        fetches = [*map(self._file, dict.fromkeys(urls)), *map(self._reply, dict.fromkeys(keys))]
        # No download is cancelled for another's failure, since other pages may be waiting for it.
        for error in await asyncio.gather(*fetches, return_exceptions=True):
            if error is not None:
                raise error

    async def _file(self, url: str) -> None:
        file = await self._loader.get(url, ScriptRequest(), is_read=False)
        self.files[url] = False
        if file is not None and file.status < 300:
            kind = file.headers.get("content-type", "").replace(" ", "").partition(",")[0]
            self.files[url] = f"data:{kind};base64,{b64encode(file.body).decode()}"

    async def _reply(self, key: str) -> None:
        try:
            method, url, headers, body = json.loads(key)
            asked = ScriptRequest.of(method, {**headers}, body.encode(errors="replace"))
        except (ValueError, TypeError, AttributeError):
            raise unreadable() from None
        self.replies[key] = False
        if resource := await self._loader.get(str(url), asked, is_read=True):
            url, status, headers, body = resource
            text = decode(body, headers.get("content-type", ""))[1]
            self.replies[key] = {"url": url, "status": status, "headers": headers, "text": text}


def _marked(document: Document) -> Document:
    """Add the first script and the end mark. XHTML with no safe place for them is read as HTML."""
    url, html, content_type = document
    start = None if content_type.startswith("text/html") else _XHTML_ROOT.match(html)
    if start is None or not _XHTML_NAMESPACE.search(start[0]):
        start, content_type = _DOCTYPE.match(html), "text/html; charset=utf-8"
    cut = start.end() if start else 0
    return Document(url, f"{html[:cut]}{_FIRST_SCRIPT}{html[cut:]}{_END}", content_type)


def _error_in(answer: dict[str, Any]) -> str:
    info = answer.get("info")
    words = (info.get("message") or info.get("description")) if isinstance(info, dict) else None
    return str(words or answer.get("description"))[:200]
