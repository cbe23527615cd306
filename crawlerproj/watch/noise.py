"""Tells a change of a text from what changes by itself."""

import re
import time
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from os.path import commonprefix

Lines = Sequence[str]
_TOKEN = r"(?:token|nonce|csrf|sectok)\w{0,20}\W{1,4}(?:value=\W?)?(?=\S{0,40}\d)[\w+/%-]{8,}"
_STAMP = r"(?:1[6-9]|2[01])\d{8}(?:\d{3,4}|\.\d+)?\b|20[\d-]{8}T[\d:%AZ.]{5,24}"
_IN_A_URL = re.compile(rf"(?<=[?&;=])(?:{_STAMP}|[a-z_]{{0,20}}(?=\w{{1,26}}=){_TOKEN})")
_RESTLESS = re.compile(
    r"\b(?:[\d.,]{1,12} ?(?:ms|µs|milliseconds)|\d{1,3}[.,]\d{2,9} ?(?:s|secs?|seconds)"
    r"|\d\d?:\d\d:\d\d(?:\.\d+)?|(?:\d{1,3}|an?) (?:second|minute|hour|day|week|month|year)s? ago"
    rf"|[\d,.k]{{1,12}} views?|(?:views|viewed|visits|visitors|hits):? [\d,.k]{{1,12}})\b|{_TOKEN}",
    re.IGNORECASE,
)
# strftime makes this a pattern for one day.
_DAY = r"%Y[-/]%m[-/]%d|0?%-d[./]0?%-m[./]%Y|0?%-m/0?%-d/%Y|0?%-d %b\w* %Y|%b\w* 0?%-d, %Y"
_WORD = re.compile(r"[\w+/=-]+(?:[.,:]\d+)*|\S", re.ASCII)
_HAS_A_DIGIT = re.compile(r"\d").search
_NEAR = 50


def steady_url(text: str) -> str:
    """It is equal for URLs that differ only in a timestamp or a token."""
    return _IN_A_URL.sub("0", text)


def steady(line: str, read: float = 0) -> str:
    """With the time at which it was read, a line also loses that day's date and any clock."""

    def ahead(clock: re.Match[str]) -> str:
        # A clock is ahead of ours by the same time every night, and opening hours are not.
        return f"~{round((int(clock[1]) * 60 + int(clock[2]) + 0.5 - read / 60) / 5) % 144}"

    if read:
        days = "|".join(time.strftime(_DAY, time.gmtime(read + n * 86400)) for n in (-1, 0, 1))
        line = re.sub(rf"\b(?:\w{{3,9}}, )?(?:{days})(?:[T, at]+\d\d?:\d\d\S*)?", "~", line)
    line = _RESTLESS.sub("~", steady_url(line))
    return re.sub(r"\b(\d\d?):(\d\d)\b", ahead, line) if read else line


def changes(
    old: Lines, new: Lines, again: Lines, times: tuple[float, float]
) -> Iterator[tuple[Lines, Lines]]:
    """Each run of lines that went, and those that came. `again` is a later reading of `new`.

    `times` say when the first two were read.
    """
    twins = {  # What stands in a line's place a moment later, or nothing.
        line: others[min(place, len(others) - 1)] if others else ""
        for lines, others in _hunks(new, again or new)
        for place, line in enumerate(lines)
    }
    returned = {*again} - {*new}
    for gone, lines in _hunks(old, new):
        came: list[str] = []
        for line in lines:
            twin = twins.get(line, line)
            same = [each for each in gone[:_NEAR] if _is_same(each, line, twin, times)]
            if same:  # Of several, the one in this line's own place is its earlier form.
                gone.remove(same[: len(came) + 1][-1])
            elif twin or not line:
                came.append(line)
        if (gone := [line for line in gone if line not in returned]) or came:
            yield tuple(gone), tuple(came)


def _hunks(old: Lines, new: Lines) -> list[tuple[list[str], list[str]]]:
    edits = SequenceMatcher(None, old, new).get_opcodes() if old != new else []
    return [([*old[i:j]], [*new[k:m]]) for tag, i, j, k, m in edits if tag != "equal"]


@lru_cache(4 * _NEAR)
def _words(line: str, read: float) -> list[str]:
    return _WORD.findall(steady(line, read))


def _is_same(old: str, new: str, again: str, times: tuple[float, float]) -> bool:
    """Whether the lines differ only where `new` differs from `again`, or in a known way."""
    for then, now in ((0, 0), times):
        was, words, later = _words(old, then), _words(new, now), _words(again, now)
        moved = [word for word, other in zip(words, later, strict=False) if word != other]
        if len(words) != len(later) or (moved[1:] and not all(map(_HAS_A_DIGIT, moved))):
            # Words rotate, as a quotation's do, so only lasting numbers and lasting ends count.
            has_its_numbers = {*filter(_HAS_A_DIGIT, {*words} & {*later})} <= {*was}
            return has_its_numbers and _has_same_ends(was, words, later)
        triples = zip(was, words, later, strict=False)
        if len(was) == len(words) and all(a == b or b != c for a, b, c in triples):
            return True
    return False


def _has_same_ends(old: list[str], new: list[str], again: list[str]) -> bool:
    """True also if most of the line rotates. The innermost shared words may be so by chance."""

    def shared(one: list[str], other: list[str]) -> list[int]:
        return [len(commonprefix([one[::step], other[::step]])) for step in (1, -1)]  # noqa: RUF071

    lasting = shared(new, again)
    if sum(lasting) < max(4, len(new) / 2):
        return True
    return all(had >= has - 1 for had, has in zip(shared(old, new), lasting, strict=True))
