"""The few targets and pages that account for most failures, for the end of a run on a terminal."""

from collections.abc import Callable, Iterator
from heapq import nlargest

from crawlerproj.findings.finding import LinkRow
from crawlerproj.reports.summary import counted
from crawlerproj.store.table import Table

_FEW = 3


class Priorities:
    def __init__(self, file_of: Callable[[str], str]) -> None:
        self._file_of = file_of
        self._targets: Table[tuple[int, str]] = Table()
        self._pages: Table[tuple[int, str]] = Table()
        """For each, its number of failures and the place of the first."""

    def add(self, row: LinkRow, links: int = 1) -> None:
        """`links` is how many links the row stands for."""
        page = self._file_of(row.source or row.url)
        place = f"{page}:{row.line or 1}"
        _count(self._pages, page, 1, place)
        if row.source:
            _count(self._targets, row.target, links, place)

    def lines(self) -> Iterator[str]:
        for target, (count, place) in (targets := _largest(self._targets)):
            yield f"mend first: {counted(count, 'link')} to {target}, as at {place}"
        for _, (count, place) in _largest(self._pages):
            if count > 1 or not targets:
                yield f"mend first: {counted(count, 'finding')} on one page, from {place}"


def _count(table: Table[tuple[int, str]], key: str, more: int, place: str) -> None:
    count, first = table.get(key) or (0, place)
    table[key] = count + more, first


def _largest(table: Table[tuple[int, str]]) -> list[tuple[str, tuple[int, str]]]:
    return nlargest(_FEW, table.items(), lambda each: each[1][0])
