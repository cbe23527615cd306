"""From the offsets of links to their lines and columns."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlerproj.rules.mentions import Mention, short_label
from crawlerproj.rules.text import line_starts
from crawlerproj.rules.urls import LinkResolver


class Occurrence(NamedTuple):
    """Lines and columns count from 1, and columns count characters."""

    target: str
    fragment: str
    line: int | None = None
    column: int | None = None
    text: str | None = None
    end: tuple[int, int] | None = None
    """The line and column just after it."""
    written: str = ""
    is_ignored: bool = False


def occurrences_of(
    mentions: Iterable[Mention], text: str, resolver: LinkResolver
) -> Iterator[Occurrence]:
    """In source order."""
    starts = line_starts(text)

    def place(offset: int) -> tuple[int, int]:
        line = bisect_right(starts, offset)
        return line, offset - starts[line - 1] + 1

    met = set()
    for written, start, end, label, is_ignored in sorted(mentions, key=lambda each: each.start):
        link = resolver.resolve(written)
        # The parser repeats a badly nested <a>, and all its copies have one offset.
        if (start, link) not in met:
            met.add((start, link))
            line, column = place(start) if start >= 0 else (None, None)
            last = place(end) if start >= 0 else None
            yield Occurrence(
                *link, line, column, short_label(label) or None, last, written, is_ignored
            )


def mentions_at(located: Iterable[tuple[str, int, int]], text: str) -> Iterator[Mention]:
    """For the readers that know a link's line and column, and not where it ends."""
    starts = line_starts(text)
    for written, line, column in located:
        start = starts[min(line, len(starts)) - 1] + column - 1
        found = text.find(written, start, start + len(written) + 100)
        yield Mention(written, start, found + len(written) if found >= 0 else start + 1)
