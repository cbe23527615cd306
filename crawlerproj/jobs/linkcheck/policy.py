"""What the user has said to leave unchecked, to accept, and to fail the run on."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.jobs.linkcheck.readers import Link
from crawlerproj.jobs.linkcheck.rows import LinkRow
from crawlerproj.outcomes import Reason
from crawlerproj.rules.patterns import compile_pattern
from crawlerproj.rules.urls import split_url


class Policy:
    def __init__(self, given: LinkcheckArguments, shown: Callable[[str], str]) -> None:
        self._given = given
        self._shown = shown
        self._rules = {
            name: {pattern: compile_pattern(pattern) for pattern in patterns}
            for name, patterns in (("ignore", given.ignore), ("ignore_in", given.ignore_in))
        }
        self._unused = {(name, each): None for name, rules in self._rules.items() for each in rules}
        self.ignores_some = bool(self._unused)
        self._accepted_by_host = {host.name: host.accept for host in given.hosts if host.accept}
        self.ignores = lru_cache(maxsize=1 << 16)(self._ignores)

    def ignored_among(self, source: str, links: Iterable[Link]) -> list[Link]:
        is_all = self.ignores_some and self._matches("ignore_in", source, "")
        return [link for link in links if self.ignores(link) or is_all]

    def accepts(self, url: str, status: int | None, reason: str | None) -> bool:
        if status is None or reason != Reason.http(status):
            return False
        of_host = self._accepted_by_host.get(split_url(url)[0].host, ())
        return status in self._given.accept or status in of_host

    def fails(self, row: LinkRow, *, is_outside: bool) -> bool:
        is_waived = row.is_left_out or (is_outside and self._given.warn_external)
        return row.verdict in self._given.fail_on and not is_waived

    def note_use(self, name: str, pattern: str) -> None:
        self._unused.pop((name, pattern), None)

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
                self.note_use(name, pattern)
        return bool(matching)
