"""The part of a matching line that is worth showing. A minified page is a single line."""

from collections.abc import Iterable
from itertools import accumulate

_LENGTH = 300
_LEAD = 80


def excerpt(pieces: Iterable[str]) -> tuple[str, tuple[int, ...]]:
    """From a line's plain and matching pieces in turn: its text, and the bounds of the matches."""
    pieces = list(pieces)
    if len(pieces[0]) > _LEAD and pieces[1:] and sum(map(len, pieces)) > _LENGTH:
        pieces[0] = "…" + pieces[0][-_LEAD:]
    text = "".join(pieces)
    ends = list(accumulate(map(len, pieces)))
    marks = [
        bound
        for start, end in zip(ends[::2], ends[1::2], strict=False)
        if start < min(end, _LENGTH)
        for bound in (start, min(end, _LENGTH))
    ]
    return text[:_LENGTH] + ("…" if text[_LENGTH:] else ""), tuple(marks)
