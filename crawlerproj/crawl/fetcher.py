"""Fetches URLs in any order, following their redirects and asking for each body once."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from scrapy.http import Response

from crawlerproj.crawl.dispatcher import Dispatcher
from crawlerproj.crawl.records import Answer, Reading
from crawlerproj.net.redirects import Chain, redirect_of
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.rules.urls import split_url
from crawlerproj.run import Run

Key = str | tuple[str, bytes]
"""A URL, or a URL and the cookies sent with it."""


class Reader(Protocol):
    def refusal(self, url: str) -> str | None: ...
    async def download(self, chain: Chain) -> Response: ...
    async def read(self, response: Response) -> Reading: ...


@dataclass(slots=True)
class Fetch:
    url: str
    depth: int
    """No less than the true depth, which is known only when the URL is settled."""
    chain: Chain
    host: str = ""
    answer: Answer | None = None


class Fetcher:
    def __init__(self, run: Run, reader: Reader, on_done: Callable[[Fetch], None]) -> None:
        self._reader = reader
        self._on_done = on_done
        self._dispatcher = Dispatcher(run, self._advance)
        self._answers: dict[Key, Answer] = {}
        self._under_way: dict[Key, asyncio.Event | None] = {}
        self._starts = 0

    def start(self, url: str, target: str, depth: int) -> Fetch:
        self._starts += depth == 0
        fetch = Fetch(url, depth, Chain(target, url), split_url(target)[0].host)
        self._dispatcher.submit(fetch.host, fetch)
        return fetch

    def known(self, url: str) -> Answer | None:
        return self._answers.get(url)

    async def close(self) -> None:
        await self._dispatcher.aclose()

    async def _advance(self, fetch: Fetch) -> None:
        chain = fetch.chain
        while (answer := await self._answer(fetch)).redirect is not None:
            try:
                chain.follow(answer.redirect)
                if fetch.depth and (reason := self._reader.refusal(chain.url)):
                    raise FetchError(reason, f"redirect to {chain.url}")
            except FetchError as error:
                answer = Answer(chain.url, answer.status, error.reason, error.detail)
                break
            if (host := split_url(chain.url)[0].host) != fetch.host:
                fetch.host = host
                self._dispatcher.submit(host, fetch, first=True)
                return
        fetch.answer = answer
        self._on_done(fetch)

    async def _answer(self, fetch: Fetch) -> Answer:
        """A link's cookies are used only where the URL is no page without them.

        So a page is downloaded once, and what a chain sees never depends on another chain.
        """
        chain = fetch.chain
        if not chain.cookie:
            return await self._shared(chain.url, chain)
        if fetch.depth:
            plain = await self._shared(chain.url, chain.without_cookies())
            if is_success(plain.status):
                return plain
        answer = await self._shared((chain.url, chain.cookie), chain)
        if not fetch.depth and self._starts == 1 and is_success(answer.status):
            self._answers[chain.url] = answer  # Nothing else has begun, so all will see this one.
        return answer

    async def _shared(self, key: Key, chain: Chain) -> Answer:
        while key in self._under_way:
            ended = self._under_way[key] = self._under_way[key] or asyncio.Event()
            await ended.wait()
        if key not in self._answers:
            self._under_way[key] = None
            try:
                self._answers[key] = await self._ask(chain)
            finally:
                if waiting := self._under_way.pop(key):
                    waiting.set()
        return self._answers[key]

    async def _ask(self, chain: Chain) -> Answer:
        answer = Answer(chain.url)
        try:
            response = await self._reader.download(chain)
            answer.status = response.status
            if is_success(answer.status):
                answer.reading = await self._reader.read(response)
            elif (redirect := redirect_of(response)) is not None:
                answer.redirect = redirect
            else:
                answer.reason = Reason.http(response.status)
        except FetchError as error:
            answer.reason, answer.detail = error.reason, error.detail
            answer.status = answer.status or error.status
        return answer
