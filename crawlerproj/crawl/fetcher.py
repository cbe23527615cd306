"""Fetches URLs in any order, following their redirects and asking for each body once."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from scrapy.http import Response

from crawlerproj.crawl.dispatcher import Dispatcher
from crawlerproj.crawl.records import Answer, Reading
from crawlerproj.net.redirects import Chain, redirect_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.urls import split_url
from crawlerproj.run import Run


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
        self._answers: dict[str, Answer] = {}
        self._under_way: dict[str, asyncio.Event | None] = {}

    def start(self, url: str, target: str, depth: int) -> Fetch:
        fetch = Fetch(url, depth, Chain(target, url), split_url(target)[0].host)
        self._dispatcher.submit(fetch.host, fetch)
        return fetch

    def known(self, url: str) -> Answer | None:
        return self._answers.get(url)

    async def close(self) -> None:
        await self._dispatcher.aclose()

    async def _advance(self, fetch: Fetch) -> None:
        chain = fetch.chain
        while (answer := await self._answer(chain)).redirect is not None:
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

    async def _answer(self, chain: Chain) -> Answer:
        url = chain.url
        while url in self._under_way:
            ended = self._under_way[url] = self._under_way[url] or asyncio.Event()
            await ended.wait()
        answer = self._answers.get(url)
        # Cookies can turn a refusal or a redirect into the page, so then only a page is shared.
        if answer is None or (chain.cookie and not _is_success(answer)):
            self._under_way[url] = None
            try:
                answer = await self._ask(chain)
                if not chain.cookie or _is_success(answer):
                    self._answers[url] = answer
            finally:
                if waiting := self._under_way.pop(url):
                    waiting.set()
        return answer

    async def _ask(self, chain: Chain) -> Answer:
        answer = Answer(chain.url)
        try:
            response = await self._reader.download(chain)
            answer.status = response.status
            if _is_success(answer):
                answer.reading = await self._reader.read(response)
            elif (redirect := redirect_of(response)) is not None:
                answer.redirect = redirect
            else:
                answer.reason = Reason.http(response.status)
        except FetchError as error:
            answer.reason, answer.detail = error.reason, error.detail
            answer.status = answer.status or error.status
        return answer


def _is_success(answer: Answer) -> bool:
    return answer.status is not None and 200 <= answer.status < 300
