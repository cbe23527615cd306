"""Follows the redirects of many URLs side by side, and asks for each hop once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from scrapy.crawler import Crawler

from crawlerproj.crawl.action_links import ActionLinks
from crawlerproj.crawl.dispatcher import Dispatcher
from crawlerproj.crawl.location import Site
from crawlerproj.crawl.records import Answer, Entry, Reading
from crawlerproj.crawl.start_cookies import StartCookies
from crawlerproj.net.address_policy import address_policy_of
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.network import network_of
from crawlerproj.net.redirects import Chain, Hop, Redirect
from crawlerproj.net.tasks import SingleFlight
from crawlerproj.outcomes import FetchError, is_success
from crawlerproj.rules.urls import split_url
from crawlerproj.store import scratch
from crawlerproj.store.table import Table


class AnswerCache:
    """A URL is fetched once, and once more for each Cookie header that it is sent with."""

    def __init__(self, fetcher: Fetcher[Hop, Answer]) -> None:
        self._fetcher = fetcher
        self._answers: SingleFlight[Answer] = SingleFlight(Table(most_items=4 * scratch.MOST_ITEMS))
        self.readings: Table[Reading[Any]] = Table(Reading.size, 3 * scratch.MOST_BYTES)
        """Those that wait for their visit, by `Answer.reading_key`."""

    def get(self, hop: Hop) -> Awaitable[Answer]:
        return self._answers.get(key := hop.key, partial(self._fetch, hop, key))

    def known(self, url: str) -> Answer | None:
        return cast(Answer | None, self._answers.results.get(url))

    def replace(self, url: str, answer: Answer) -> None:
        self._answers.results[url] = answer

    async def _fetch(self, hop: Hop, key: str) -> Answer:
        try:
            answer = await self._fetcher.fetch(hop)
        except FetchError as error:  # The coordinator of a cluster has refused it.
            return Answer.of_error(hop.url, error)
        if answer.reading is None:
            return answer
        self.readings[key] = answer.reading
        return Answer(answer.url, answer.status, page_kind=answer.page_kind, reading_key=key)


@dataclass(slots=True)
class Fetch:
    entry: Entry
    """As it was first met. Its true depth may be less, which is known when it is visited."""
    chain: Chain
    host: str
    answer: Answer | None = None


class RedirectFollower:
    def __init__(
        self,
        crawler: Crawler,
        site: Site,
        fetcher: Fetcher[Hop, Answer],
        actions: ActionLinks | None,
        on_done: Callable[[Fetch], None],
    ) -> None:
        self._site, self._actions, self._on_done = site, actions, on_done
        self._address_policy = address_policy_of(crawler)
        credentials = network_of(crawler).credentials
        self._named_hosts = credentials.hosts
        self._cookies = StartCookies(credentials.session, site.run.bus)
        self.answers = AnswerCache(fetcher)
        self.dispatcher = Dispatcher(crawler, self._advance, fetcher.in_transit)

    def start(self, entry: Entry, target: str) -> Fetch:
        fetch = Fetch(entry, Chain(target), split_url(target).origin.host)
        if not entry[1]:
            self._cookies.begin(fetch.chain, fetch.host)
        self._submit(fetch)
        return fetch

    async def _advance(self, fetch: Fetch) -> None:
        chain, (owner, depth, found_on), status = fetch.chain, fetch.entry, None
        try:
            if found_on and not chain.redirects and fetch.host not in self._named_hosts:
                await self._address_policy.check_step(found_on, chain.url)
            while True:
                reason = self._actions.reason_to_skip(fetch.entry, chain) if self._actions else ""
                hop = Hop(chain.url, chain.cookie, owner, depth, reason)
                get = self._get_with_cookies if hop.cookie else self.answers.get
                answer = await get(hop)
                if answer.redirect is None:
                    break
                status = answer.status
                await self._follow(answer.url, answer.redirect, chain, depth)
                if (host := split_url(chain.url).origin.host) != fetch.host:
                    fetch.host = host
                    self._cookies.enter(chain, host)
                    self._submit(fetch, first=True)
                    return
        except FetchError as error:
            answer = Answer.of_error(chain.url, error, status)
        fetch.answer = answer
        if not depth:
            self._cookies.end(chain)
        self._on_done(fetch)

    async def _follow(self, source: str, redirect: Redirect, chain: Chain, depth: int) -> None:
        # A redirect that only adds a session id is followed as it is, or it would loop.
        url = self._site.stripper.stripped(redirect.url)
        chain.follow(redirect if chain.has_been_at(url) else redirect._replace(url=url))
        if redirect.cookies and not depth:
            self._cookies.mask(source, redirect.cookies)
        if depth and (reason := self._site.refusal(chain.url)):
            raise FetchError(reason, f"redirect to {chain.url}")
        await self._address_policy.check_step(source, chain.url)

    def _submit(self, fetch: Fetch, *, first: bool = False) -> None:
        submit = partial(self.dispatcher.submit, fetch.host, fetch, first=first)
        may_wait = self._cookies.pending and fetch.entry[1]  # Links wait for the starts' cookies.
        if not (may_wait and self._cookies.hold(fetch.host, submit)):
            submit()

    async def _get_with_cookies(self, hop: Hop) -> Answer:
        """A link's chain sends its cookies only if the URL does not give a page without them.

        So a page is downloaded once, and what a chain sees never depends on another chain.
        """
        if hop.depth:
            plain = await self.answers.get(hop._replace(cookie=b""))
            if is_success(plain.status):
                return plain
        answer = await self.answers.get(hop)
        if self._cookies.is_only_start_pending and is_success(answer.status):
            # Nothing else has begun yet, so every later link will see this same answer.
            self.answers.replace(hop.url, answer)
        return answer
