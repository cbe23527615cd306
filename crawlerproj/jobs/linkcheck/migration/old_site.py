"""Reads the pages of an earlier site: from its folder, an archive, a sitemap or a list of URLs."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.arguments.text_files import read_text_file, reading
from crawlerproj.errors import RunError
from crawlerproj.inputs.sitemap import is_index, locations
from crawlerproj.jobs.linkcheck.missing import MADE_UP_NAME
from crawlerproj.jobs.linkcheck.readers import outline
from crawlerproj.outcomes import FetchError
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.parsing.rereading import in_turn
from crawlerproj.rules.text import split_lines
from crawlerproj.rules.urls import join, split_url
from crawlerproj.sites.directory import Directory
from crawlerproj.sites.live import LiveSite
from crawlerproj.sites.mount import Mount

_MIN_PAGES_FOR_A_THEME = 5
_PLAINLY_A_URL = re.compile(r"(?:https?:)?/.*|[^\s#]+(?:/\S*|\.html?(?:[?#]\S*)?)", re.IGNORECASE)
_MAY_BE_A_PATH = re.compile(r"[^\s#]\S*|[^#].*\.[A-Za-z]\w{1,4}")
_HEADING = re.compile(
    r"(?:old|source|from|top)?[ _-]?(?:ur[li]|address|page|path|link|loc|location)(?:e?s)?:?",
    re.IGNORECASE,
)
_TOTAL_OR_RULE = re.compile(r"(?i:totals?|sum):?|[-=_*.]+|```\w*")
_STARTS_WITH_A_HOST = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}/")
_MAX_TITLE_LINES = 20


@dataclass(slots=True)
class OldPage:
    path: str
    anchors: list[str] = field(default_factory=list)
    marks: tuple[str, ...] = ()


class OldSite(NamedTuple):
    pages: list[OldPage]
    is_folder: bool
    """Its paths start at the site's folder, and not at the root of its host."""
    is_whole: bool


async def read_old_site(
    path: Path, crawler: Crawler, site: LiveSite, parser: ParserPool
) -> OldSite:
    """Raises RunError."""
    is_archive = (path / "archive.json").exists() or path.name.endswith((".warc", ".warc.gz"))
    is_whole = True
    if is_archive:
        from crawlerproj.archive.replaying import Replaying

        crawl, is_whole = _best_crawl(path, site) if path.is_dir() else (None, True)
        stored = Replaying(path, crawler.settings, site.run.say, crawl).pages()
        real = (each for each in stored if MADE_UP_NAME not in each.url)
        pages = await _outlined(real, site, parser)
    elif path.is_dir():
        directory = Directory(path, site.arguments.max_bytes, Mount(f"old-{site.run.nonce}"))
        pages = await _outlined(_files_of(directory, site), site, parser)
    else:
        pages = _listed_pages(_listed_urls(path, set(), site.run.say))
    if not pages:
        raise RunError(f"against {path} holds no page")
    return OldSite(pages, is_folder=path.is_dir() and not is_archive, is_whole=is_whole)


def _best_crawl(archive: Path, site: LiveSite) -> tuple[int | None, bool]:
    """Returns the number of the crawl to use, and whether that crawl is complete."""
    from crawlerproj.archive.folder import Folder

    folder = Folder.for_reading(archive)
    whole = folder.last_whole_crawl()
    if (crawl := whole or folder.fullest_crawl()) not in (None, folder.manifest.crawl):
        site.run.say(f"the newest crawl in {archive} is incomplete, so its crawl {crawl} is used")
    return crawl, whole is not None


def _files_of(directory: Directory, site: LiveSite) -> Iterator[Response]:
    for url in directory.pages():
        try:
            yield directory.read(url)
        except FetchError as error:
            site.run.say(f"{directory.root}{directory.mount.shown(url)} is left out: {error}")


async def _outlined(
    responses: Iterator[Response], site: LiveSite, parser: ParserPool
) -> list[OldPage]:
    async def read(response: Response) -> tuple[OldPage, list[str]]:
        page, others = OldPage(split_url(response.url).target), list[str]()
        try:
            page.anchors, others, page.marks = await parser.run(outline, response)
        except FetchError as error:
            site.run.say(f"the anchors of the old {page.path} are left out: {error}")
        return page, others

    unless_stopped = takewhile(lambda _: not site.run.stopped, responses)
    found = [each async for each in in_turn(map(read, unless_stopped))]
    # An id that nearly every page has belongs to the theme.
    uses = Counter(name for _, others in found for name in others)
    most = max(_MIN_PAGES_FOR_A_THEME, 0.8 * sum(bool(page.marks) for page, _ in found))
    for page, others in found:
        page.anchors += [name for name in others if uses[name] < most]
    return [page for page, _ in found]


def _listed_urls(path: Path, seen: set[Path], say: Callable[[str], None]) -> list[str]:
    seen.add(path)
    try:
        with reading(path):
            text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else None
        text = text or read_text_file(path).encode()
        if not text.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            return _urls_in_table(path, text.decode(errors="replace"), say)
        urls = [each.url for each in locations(text) or ()]
    except (ValueError, csv.Error, EOFError, zlib.error) as error:
        raise RunError(f"cannot read {path}: {error}") from None
    if not is_index(text):
        return urls
    parts = (path.with_name(url.rstrip("/").rpartition("/")[2] or path.name) for url in urls)
    return [url for part in parts if part not in seen for url in _listed_urls(part, seen, say)]


def _listed_pages(urls: Iterable[str]) -> list[OldPage]:
    pages: dict[str, OldPage] = {}
    for written in urls:
        with suppress(ValueError):
            url, _, fragment = join("http://old.invalid/", written).partition("#")
            page = pages.setdefault(path := split_url(url).target, OldPage(path))
            page.anchors += [fragment] if fragment else []
    return [*pages.values()]


def _urls_in_table(path: Path, text: str, say: Callable[[str], None]) -> list[str]:
    """From each row of a table, this takes the first URL, or else the cell in the URLs' column."""
    rows = [[line] for line in split_lines(text)]
    if path.suffix.lower() in (".csv", ".tsv"):
        rows = [*csv.reader(split_lines(text), delimiter=max(",;\t", key=text[:10_000].count))]
    rows = [[cell.strip() for cell in cells] for cells in rows]
    places = [_first_match(cells, _PLAINLY_A_URL) for cells in rows]
    first_url = next((number for number, at in enumerate(places) if at is not None), len(rows))
    headings = [_first_match(cells, _HEADING) for cells in rows[: min(first_url, _MAX_TITLE_LINES)]]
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


def _first_match(cells: list[str], kind: re.Pattern[str]) -> int | None:
    return next((number for number, cell in enumerate(cells) if kind.fullmatch(cell)), None)
