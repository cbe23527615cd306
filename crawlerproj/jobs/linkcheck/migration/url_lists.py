"""The old URLs in a list that a person has typed, or in a table that a tool has exported."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from crawlerproj.rules.text import split_lines

_PLAINLY_A_URL = re.compile(r"(?:https?:)?/.*|[^\s#]+(?:/\S*|\.html?(?:[?#]\S*)?)", re.IGNORECASE)
_MAY_BE_A_PATH = re.compile(r"[^\s#]\S*|[^#].*\.[A-Za-z]\w{1,4}")
_HEADING = re.compile(
    r"(?:old|source|from|top)?[ _-]?(?:ur[li]|address|page|path|link|loc|location)(?:e?s)?:?",
    re.IGNORECASE,
)
_TOTAL_OR_RULE = re.compile(r"(?i:totals?|sum):?|[-=_*.]+|```\w*")
_STARTS_WITH_A_HOST = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}/")
_MOST_TITLE_LINES = 20


def listed_urls(path: Path, text: str, say: Callable[[str], None]) -> list[str]:
    """A table gives the first cell of each row that is a URL, or else the cell in their column."""
    rows = [[line] for line in split_lines(text)]
    if path.suffix.lower() in (".csv", ".tsv"):
        rows = [*csv.reader(split_lines(text), delimiter=max(",;\t", key=text[:10_000].count))]
    rows = [[cell.strip() for cell in cells] for cells in rows]
    places = [_place_of(cells, _PLAINLY_A_URL) for cells in rows]
    first_url = next((number for number, at in enumerate(places) if at is not None), len(rows))
    headings = [_place_of(cells, _HEADING) for cells in rows[: min(first_url, _MOST_TITLE_LINES)]]
    titles = next((number + 1 for number, at in enumerate(headings) if at is not None), 0)
    columns = Counter(at for at in places + headings if at is not None)
    column = max(columns, key=columns.__getitem__, default=0)
    urls, left_out = [], []
    for number, (cells, place) in enumerate(zip(rows, places, strict=True), 1):
        cell = "".join(cells[column : column + 1]) if place is None else cells[place]
        if number <= titles or not cell or cell[0] == "#" or _TOTAL_OR_RULE.fullmatch(cell):
            continue
        is_title = number <= first_url < len(rows) and cell.istitle() and "." not in cell
        if place is not None or (_MAY_BE_A_PATH.fullmatch(cell) and not is_title):
            urls.append(f"//{cell}" if _STARTS_WITH_A_HOST.match(cell) else cell)
        else:
            left_out.append(number)
    if left_out:
        more = f", and so are {len(left_out) - 1:,} more" if left_out[1:] else ""
        say(f"line {left_out[0]} of {path} is no URL or path, so it is left out{more}")
    return urls


def _place_of(cells: list[str], kind: re.Pattern[str]) -> int | None:
    return next((number for number, cell in enumerate(cells) if kind.fullmatch(cell)), None)
