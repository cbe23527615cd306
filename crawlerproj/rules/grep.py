"""Matching the lines of a text."""

import re
from itertools import pairwise
from typing import AnyStr

from crawlerproj.rules.patterns import compile_pattern
from crawlerproj.rules.text import split_lines


class Matcher:
    def __init__(self, pattern: str, *, regex: bool = False, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        self._needle = self._fold(pattern)
        self._regex = compile_pattern(pattern, ignore_case=ignore_case) if regex else None
        self._literal = re.compile(re.escape(pattern), re.IGNORECASE if ignore_case else 0)

    def select(self, text: str, *, invert: bool = False) -> list[tuple[int, str]]:
        """The lines that match, or that do not, with their numbers from 1."""
        if self._regex is not None:
            lines = split_lines(text)
            hits = [self._regex.search(line.encode()) is not None for line in lines]
        else:
            folded = self._fold(text)
            if not invert and self._needle not in folded:
                return []
            lines = split_lines(text)
            hits = [self._needle in line for line in split_lines(folded)]
        numbered = enumerate(zip(lines, hits, strict=True), 1)
        return [(number, line) for number, (line, hit) in numbered if hit != invert]

    def occurs_in(self, text: str) -> bool:
        if self._regex is not None:
            return any(self._regex.search(line.encode()) for line in split_lines(text))
        return bool(text) and self._needle in self._fold(text)

    def pieces(self, line: str) -> list[str]:
        """The line cut so that every second piece, from the second, is a match."""
        if self._regex is None:
            return _cut(line, [each.span() for each in self._literal.finditer(line)])
        data = line.encode()
        spans = [each.span() for each in self._regex.finditer(data)]
        return [piece.decode(errors="replace") for piece in _cut(data, spans)]

    def _fold(self, text: str) -> str:
        if not self._ignore_case:
            return text
        # Full folding turns the Turkish dotted capital into two characters.
        return text.replace("\u0130", "i").casefold()


def _cut(whole: AnyStr, spans: list[tuple[int, int]]) -> list[AnyStr]:
    edges = [0, *(edge for span in spans if span[0] < span[1] for edge in span), len(whole)]
    return [whole[start:end] for start, end in pairwise(edges)]
