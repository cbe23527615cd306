"""Lists of URLs as people save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ada_url import normalize_url

from crawlerproj.rules.urls import has_scheme, is_plainly_normal, split_url, without_credentials

_LABEL = r"[^\s./?#@:,;|\"'<>()]+"
# The last label starts with a letter, so that "3.5" is not read as the address 3.0.0.5.
_HOST = (
    rf"(?:{_LABEL}\.)+[^\W\d_]{_LABEL}\.?|[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}|\[[0-9a-fA-F:.]+\]"
)
_BARE_HOST = re.compile(rf"(?:{_HOST})(?::[0-9]*)?(?:[/?#]\S*)?")
_COMMENT = re.compile(r"#(?![0-9])")  # A cell such as #12 numbers its row.
_SPACE_AFTER_QUOTE = re.compile(r'" +(?=[,;|\t\r\n]|$)')
_MAX_LINES_OF_A_ROW = 100
_DELIMITERS = ",;\t|"
_INVISIBLE = "\ufeff\u200b"


def entry_url(entry: str) -> str:
    """The URL that an entry names, without its fragment. Raises ValueError with the cause."""
    if is_plainly_normal(entry):
        return entry
    if not has_scheme(entry):
        if not _BARE_HOST.fullmatch(entry):
            raise ValueError("no URL or host name")
        entry = f"http://{entry}"
    elif not entry.lower().startswith(("http://", "https://")):
        raise ValueError("invalid scheme")
    try:
        url = without_credentials(normalize_url(entry)).partition("#")[0]
        if split_url(url)[0].port == 0:
            raise ValueError("port 0")
        return url
    except ValueError:
        has_port = re.match(r"[^/]*//(?:[^/?#@]*@)?(?:\[[^\]]*\]|[^/?#:\[]+):", entry)
        raise ValueError("invalid port" if has_port else "invalid host") from None


def line_entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a comment, with its number."""
    for number, line in enumerate(lines, 1):
        entry = _trim(line)
        if entry and entry[0] != "#":
            yield number, re.split(r"\s#", entry, maxsplit=1)[0].rstrip() if "#" in entry else entry


def table_entries(lines: Iterator[str], usual_delimiter: str) -> Iterator[tuple[int, str]]:
    """Each row gives its first cell that is a URL, or else a host name, or else the whole row."""
    sample = list(islice(lines, 50))
    delimiter = _delimiter(sample, usual_delimiter)
    for number, row in _rows(chain(sample, lines), delimiter):
        cells = [cell for cell in map(_trim, row) if cell]
        hosts = chain(filter(has_scheme, cells), filter(_names_host, cells))
        entry = next(hosts, delimiter.join(cells))
        if entry and not _COMMENT.match(row[0].strip()):
            yield number, entry


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """A quote that is never properly closed is only a character, and swallows no later row."""
    waiting: deque[str] = deque()
    number = 1
    while waiting or (waiting := deque(islice(lines, 1))):
        if '"' in waiting[0]:
            waiting.extend(islice(lines, max(0, _MAX_LINES_OF_A_ROW - len(waiting))))
        padless = (_SPACE_AFTER_QUOTE.sub('"', line) for line in waiting)
        reader = csv.reader(padless, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            row, used = next(reader), reader.line_num
        except csv.Error:
            row, used = waiting[0].replace('"', "").split(delimiter), 1
        yield number, row
        number += used
        for _ in range(used):
            waiting.popleft()


def _trim(text: str) -> str:
    return text.strip().strip(_INVISIBLE).strip()


def _names_host(cell: str) -> bool:
    return has_scheme(cell) or _BARE_HOST.fullmatch(cell) is not None


def _delimiter(sample: list[str], usual: str) -> str:
    """The one that parts most rows with a URL. A URL may hold the others."""
    if sample and re.fullmatch(r"sep=.", sample[0].strip("\r\n")):
        declared, sample[0] = sample[0][4], "\n"
        return declared

    def fit(delimiter: str) -> tuple[int, int]:
        rows = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in rows if any(_is_lone_url(_trim(cell)) for cell in row)]
        parted = sum(width > 1 for width in widths)
        return len(widths), parted if 2 * parted > len(widths) else 0

    return max(usual + _DELIMITERS, key=fit)


def _is_lone_url(cell: str) -> bool:
    return _names_host(cell) and not re.search(r"\s", cell)
