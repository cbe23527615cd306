"""Renders in Splash, in rounds.

Splash cannot ask the crawler for anything, since the crawler listens on no socket. So each round
loads the page with the files fetched so far and reports the others, until none is missing.
"""

import asyncio
import json
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any

from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.asking import Asking
from crawlerproj.render.engine import Rendered, Source, outcome, prelude, script, unreadable
from crawlerproj.render.loads import Loads, Resource
from crawlerproj.render.setup import Setup
from crawlerproj.render.splash_client import SplashClient
from crawlerproj.render.splash_markup import END, marked, unmarked
from crawlerproj.rules.text import decode

MAX_ROUNDS = 40
_LONGEST_TIMEOUT = 90  # What a Splash accepts unless it was started with --max-timeout.
_TIMED_OUT = 504
_SIGNAL_URL = "https://started.crawlerproj.invalid/"


@dataclass
class _Fetched:
    """False stands for what cannot be had."""

    files: dict[str, str | bool] = field(default_factory=dict)
    """Scripts and styles, as data: URLs."""
    replies: dict[str, dict[str, object] | bool] = field(default_factory=dict)
    """For XMLHttpRequest, by the JSON of its method, URL, headers and body."""


class Splash:
    _client: SplashClient

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        # Splash runs all scripts in one thread, so with two pages, one could fail the other.
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        self._client = SplashClient(self._setup)
        await self._client.expect_splash()

    async def close(self) -> None:
        """Splash is not ours to stop."""

    async def render(self, source: Source, loads: Loads) -> Rendered:
        source, fetched = marked(source), _Fetched()
        for _ in range(MAX_ROUNDS):
            answer = await self._round(self._arguments(source, fetched), loads)
            html, data_urls, has_skips = _page(answer)
            file_urls = str(answer.get("files", "")).split()
            if not (file_urls or data_urls):
                return self._outcome(html, answer)._replace(has_skips=has_skips)
            await _fetch(file_urls, data_urls, fetched, loads)
        raise FetchError(Reason.RENDER, f"it still asks for more after {MAX_ROUNDS} rounds")

    def _outcome(self, html: object, answer: dict[str, Any]) -> Rendered:
        rendered = outcome(html, answer.get("destination"), self._setup.arguments.max_bytes)
        # WebKit stops parsing at a navigation, even at one that leads nowhere.
        if (
            rendered.destination is None
            and answer.get("has_navigated")
            and END not in rendered.html
        ):
            raise FetchError(Reason.RENDER, "a script reloads or leaves it while it loads")
        return rendered._replace(html=unmarked(rendered.html))

    def _arguments(self, source: Source, fetched: _Fetched) -> dict[str, Any]:
        setup = self._setup
        return {
            **source._asdict(),
            "lua_source": script("splash.lua"),
            "prelude": prelude("splash.js", setup, replies=fetched.replies, signalUrl=_SIGNAL_URL),
            "signal_url": _SIGNAL_URL,
            "files": fetched.files,
            "user_agent": setup.settings["USER_AGENT"],
            "max_length": setup.arguments.max_bytes,
            "timeout": min(setup.arguments.max_seconds, _LONGEST_TIMEOUT),
        }

    async def _round(self, arguments: dict[str, Any], loads: Loads) -> dict[str, Any]:
        async with self._turn:
            # The first loss may be no fault of this page: Splash can be shared, or restarted.
            for _ in range(2):
                try:
                    async with loads.allowance.running():
                        status, answer = await self._client.execute(arguments)
                except FetchError as error:
                    await self._client.await_recovery()
                    if error.reason == Reason.TIMEOUT:
                        raise
                    continue
                if status == _TIMED_OUT:
                    raise loads.allowance.overrun()
                if status != 200:
                    raise FetchError(Reason.RENDER, f"Splash says {_complaint(answer)}")
                return answer
        raise FetchError(Reason.RENDER, "it freezes or crashes Splash")


def _complaint(answer: dict[str, Any]) -> str:
    info = answer.get("info")
    words = (info.get("message") or info.get("description")) if isinstance(info, dict) else None
    return str(words or answer.get("description"))[:200]


def _page(answer: dict[str, Any]) -> tuple[object, list[str], bool]:
    try:
        page = json.loads(answer["page"])
        return page["html"], [str(url) for url in page["data"]], bool(page["skipped"])
    except (KeyError, TypeError, ValueError):
        raise unreadable() from None


async def _fetch(files: list[str], data: list[str], fetched: _Fetched, loads: Loads) -> None:
    async def fetch_file(url: str) -> None:
        resource = await loads.get(url, is_read=False)
        fetched.files[url] = resource is not None and resource.status < 300 and _data_url(resource)

    async def fetch_data(key: str) -> None:
        try:
            method, url, headers, body = json.loads(key)
            asking = Asking.of(method, {**headers}, body.encode(errors="replace"))
        except (ValueError, TypeError, AttributeError):
            raise unreadable() from None
        resource = await loads.get(str(url), asking, is_read=True)
        fetched.replies[key] = resource is not None and _reply(resource)

    # No download is cancelled for another's failure, since other pages may be waiting for it.
    fetches = [*map(fetch_file, dict.fromkeys(files)), *map(fetch_data, dict.fromkeys(data))]
    for result in await asyncio.gather(*fetches, return_exceptions=True):
        if result is not None:
            raise result


def _data_url(resource: Resource) -> str:
    kind = resource.headers.get("content-type", "").replace(" ", "").partition(",")[0]
    return f"data:{kind};base64,{b64encode(resource.body).decode()}"


def _reply(resource: Resource) -> dict[str, object]:
    text = decode(resource.body, resource.headers.get("content-type", ""))[1]
    return {
        "url": resource.url,
        "status": resource.status,
        "headers": resource.headers,
        "text": text,
    }
