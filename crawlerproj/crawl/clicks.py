"""How each URL was linked, which decides whether it may get the user's credentials."""

from collections.abc import Iterator
from typing import Any

from crawlerproj.crawl.frontier import Entry, Frontier
from crawlerproj.crawl.records import Reading
from crawlerproj.net.actions import ActionPolicy
from crawlerproj.net.redirects import Chain
from crawlerproj.store.keys import Keys
from crawlerproj.store.queue import Queue


class Clicks:
    """A marked link waits until all others are done, since a plain link may lead there too."""

    def __init__(self, policy: ActionPolicy) -> None:
        self._policy = policy
        self._loaded, self._marked, self._has_waited = Keys(), Keys(), Keys()
        self._waiting: Queue[Entry] = Queue()

    def unmarked(self, new: list[str], reading: Reading[Any], depth: int, page: str) -> list[str]:
        """Of a page's new links, those to accept now."""
        for url in set(reading.loaded).intersection(new):
            self._loaded.add(url)
        marked = {
            url
            for url in set(reading.marked).intersection(new)
            if self._policy.objection(url, is_marked=True)
        }
        for url in filter(marked.__contains__, new):
            if self._has_waited.add(url):
                self._waiting.append((url, depth, page), len(url))
        return [url for url in new if url not in marked]

    def only_marked(self, frontier: Frontier) -> Iterator[Entry]:
        """The links that have waited, unless a plain one has been met meanwhile."""
        while self._waiting:
            if (entry := self._waiting.popleft())[0] not in frontier.seen:
                self._marked.add(entry[0])
                yield entry

    def objection(self, entry: Entry, chain: Chain) -> str:
        """To the chain's next request. A browser goes by itself to a start and to what it loads."""
        url, depth, _ = entry
        if not depth:
            self._policy.add_start(chain.url)
        if not depth or url in self._loaded:
            return ""
        return self._policy.objection(chain.url, is_marked=url in self._marked)
