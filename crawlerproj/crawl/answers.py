"""The answer for each URL that was asked for, and the readings that wait for their visit."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from crawlerproj.crawl.records import Answer, Reading
from crawlerproj.net.once import Once
from crawlerproj.net.redirects import Hop
from crawlerproj.run.store import Store

Fetch = Callable[[Hop], Awaitable[Answer]]


class Answers:
    def __init__(self, store: Store, fetch: Fetch) -> None:
        self._fetch = fetch
        self._spool = store.spool
        self._answers = store.table()
        self._once: Once[Answer] = Once(self._answers)
        self._readings = store.table()
        self.settled = store.keys()
        """The final URLs whose reading has been handed over."""

    async def get(self, hop: Hop) -> Answer:
        """A URL is fetched once, and once more for each Cookie header that it is sent with."""
        key = (hop.url, hop.cookie) if hop.cookie else hop.url
        return await self._once.get(key, lambda: self._ask(key, hop))

    def known(self, url: str) -> Answer | None:
        return self._answers.get(url)

    def replace(self, url: str, answer: Answer) -> None:
        self._answers[url] = answer

    def is_settled(self, answer: Answer) -> bool:
        return answer.url in self.settled

    def links_of(self, answer: Answer) -> tuple[str, ...]:
        waiting = self._readings.get(answer.reading_key)
        links: tuple[str, ...] = waiting[0] if waiting else ()
        return links

    def take_reading(self, answer: Answer) -> Reading[Any] | None:
        """Only the first to ask for a page gets its reading."""
        if (waiting := self._readings.pop(answer.reading_key, None)) is None:
            return None
        links, content, ticket = waiting
        body = self._spool.take(ticket)
        if answer.url in self.settled:
            return None
        self.settled.add(answer.url)
        return Reading(links, content, body)

    async def _ask(self, key: Hashable, hop: Hop) -> Answer:
        answer = await self._fetch(hop)
        if (reading := answer.reading) is None:
            return answer
        self._readings[key] = reading.links, reading.content, self._spool.put(reading.body)
        return answer._replace(reading=None, reading_key=key)
