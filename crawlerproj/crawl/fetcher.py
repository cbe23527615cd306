"""Fetches URLs in any order, following their redirects and asking for each body once."""

from collections.abc import Callable
from dataclasses import dataclass

from scrapy.crawler import Crawler

from crawlerproj.crawl.answers import Answers
from crawlerproj.crawl.dispatcher import Dispatcher
from crawlerproj.crawl.frontier import Entry
from crawlerproj.crawl.records import Answer
from crawlerproj.net.boundary import boundary_of
from crawlerproj.net.redirects import Chain, Hop
from crawlerproj.outcomes import FetchError, is_success
from crawlerproj.rules.urls import split_url


@dataclass(slots=True)
class Fetch:
    entry: Entry
    """As it was first met. Its true depth may be less, which is known when it is settled."""
    chain: Chain
    host: str
    answer: Answer | None = None


class Fetcher:
    def __init__(
        self,
        crawler: Crawler,
        answers: Answers,
        refusal: Callable[[str], str | None],
        on_done: Callable[[Fetch], None],
    ) -> None:
        """`refusal` gives the reason why a redirect to a URL is not followed, if there is one."""
        self._answers = answers
        self._refusal = refusal
        self._on_done = on_done
        self._boundary = boundary_of(crawler)
        self._dispatcher = Dispatcher(crawler, self._advance)
        self._starts = 0

    def start(self, entry: Entry, target: str) -> Fetch:
        self._starts += entry.depth == 0
        fetch = Fetch(entry, Chain(target), split_url(target)[0].host)
        self._dispatcher.submit(fetch.host, fetch)
        return fetch

    async def close(self) -> None:
        await self._dispatcher.aclose()

    async def _advance(self, fetch: Fetch) -> None:
        chain, entry, status = fetch.chain, fetch.entry, None
        try:
            if entry.found_on and not chain.redirects:
                await self._boundary.check_step(entry.found_on, chain.url)
            while (answer := await self._answer(fetch)).redirect is not None:
                status = answer.status
                chain.follow(answer.redirect)
                if entry.depth and (reason := self._refusal(chain.url)):
                    raise FetchError(reason, f"redirect to {chain.url}")
                await self._boundary.check_step(answer.url, chain.url)
                if (host := split_url(chain.url)[0].host) != fetch.host:
                    fetch.host = host
                    self._dispatcher.submit(host, fetch, first=True)
                    return
        except FetchError as error:
            answer = Answer.of_fault(chain.url, error, status)
        fetch.answer = answer
        self._on_done(fetch)

    async def _answer(self, fetch: Fetch) -> Answer:
        """A link's chain sends its cookies only if the URL does not give a page without them.

        So a page is downloaded once, and what a chain sees never depends on another chain.
        """
        chain, (owner, depth, _) = fetch.chain, fetch.entry
        if depth or not chain.cookie:
            plain = await self._answers.get(Hop(chain.url, b"", owner, depth))
            if not chain.cookie or is_success(plain.status):
                return plain
        answer = await self._answers.get(Hop(chain.url, chain.cookie, owner, depth))
        if not depth and self._starts == 1 and is_success(answer.status):
            # Nothing else has begun yet, so every later link will see this same answer.
            self._answers.replace(chain.url, answer)
        return answer
