"""What the user has said to leave unchecked, and to accept."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.outcomes import Reason
from crawlerproj.rules.patterns import compile_pattern
from crawlerproj.rules.urls import Link, split_url
from crawlerproj.run.bus import Bus


class RuleMatched(NamedTuple):
    rule: tuple[str, str]
    """The name of an argument, and one of its patterns."""


class Policy:
    def __init__(self, given: LinkcheckArguments, shown: Callable[[str], str], bus: Bus) -> None:
        self._given, self._shown, self._bus = given, shown, bus
        bus.subscribe(RuleMatched, lambda rule: self._unused.pop(rule, None))
        self._rules = {
            name: {pattern: compile_pattern(pattern) for pattern in patterns}
            for name, patterns in (("ignore", given.ignore), ("ignore_in", given.ignore_in))
        }
        self._unused = {(name, each): None for name, rules in self._rules.items() for each in rules}
        self.ignores_some = bool(self._unused)
        self._accepted_by_host = {host.name: host.accept for host in given.hosts if host.accept}
        self.accepts_some = bool(given.accept or self._accepted_by_host)
        self.ignores = lru_cache(maxsize=1 << 16)(self._ignores)

    def ignored_among(self, source: str, links: Iterable[Link]) -> list[Link]:
        is_all = self.ignores_some and self._matches("ignore_in", source, "")
        return [link for link in links if self.ignores(link) or is_all]

    def accepts(self, url: str, status: int | None, reason: str | None) -> bool:
        if status is None or reason != Reason.http(status):
            return False
        of_host = self._accepted_by_host.get(split_url(url).origin.host, ())
        return status in self._given.accept or status in of_host

    def remarks(self) -> Iterator[str]:
        return (f"the {name} rule '{pattern}' matched nothing" for name, pattern in self._unused)

    def _ignores(self, link: Link) -> bool:
        return self._matches("ignore", link[0], f"#{link[1]}" if link[1] else "")

    def _matches(self, name: str, url: str, end: str) -> bool:
        """A link to the site's own address is matched as written, and as its path."""
        if not (rules := self._rules[name]):
            return False
        spellings = {self._shown(url)} | (set() if ".invalid/" in url else {url})
        texts = [(each + end).encode(errors="replace") for each in spellings]
        matching = [pattern for pattern, rule in rules.items() if any(map(rule.search, texts))]
        for pattern in matching:
            if (name, pattern) in self._unused:
                self._bus.publish(RuleMatched((name, pattern)))
        return bool(matching)
