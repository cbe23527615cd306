"""Works out from a built site's own files where and how it will be served."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.inputs.sitemap import is_index
from crawlerproj.outcomes import FetchError
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.rules.urls import split_url
from crawlerproj.sites import readers
from crawlerproj.sites.directory import Directory

_SITEMAPS = ("/sitemap.xml", "/sitemap-index.xml", "/sitemap_index.xml")
_SAMPLE = 200
_PAGES_TO_ASK = 8
_START_BYTES = 256 * 1024
_FEWEST_FILES_LOADED = 2


class Clues(NamedTuple):
    site_url: str = ""
    evidence: str = ""
    has_clean_urls: bool = False
    sitemaps: tuple[str, ...] = ()
    """Their paths in the directory."""


async def read_clues(directory: Directory, start: str | None, parser: ParserPool) -> Clues:
    """Call this while the directory still stands at the root of its made-up origin."""
    own_url, links, loaded, is_stub = await _page_clues(directory, start, parser)
    sitemaps, listed = await _sitemaps(directory, parser)
    hints = {
        "the start page's canonical link": [own_url] if own_url else [],
        "the sitemap": listed,
        "the files that the start page loads": loaded if loaded[_FEWEST_FILES_LOADED - 1 :] else [],
    }
    for evidence, urls in hints.items():
        if not (urls := [url for url in urls if _origin(url) == _origin(urls[0]) != ""]):
            continue
        origins = (_origin(urls[0]), directory.mount.origin)
        others = [_path(url) for url in {*links, *listed} if _origin(url) in origins]
        paths = [*map(_path, urls)]
        prefix = best_prefix({*paths, *others}, paths[0], directory.has_page, shortest=is_stub)
        found = _below(prefix, paths)
        if 2 * sum(map(directory.has_page, found)) < len(paths):
            continue
        if urls[0] == own_url and not is_stub and start and not _names(found[0], _path(start)):
            continue
        site_url = (origins[0] + prefix).removeprefix(directory.mount.origin)
        in_sitemap = [_path(url)[len(prefix) - 1 :] for url in listed]
        named = in_sitemap + (await _canonical_paths(directory, prefix, parser) if own_url else [])
        has_clean_urls = _are_clean(directory, named)
        return Clues(site_url if site_url != "/" else "", evidence, has_clean_urls, sitemaps)
    return Clues(sitemaps=sitemaps)


def best_prefix(
    paths: Iterable[str], example: str, exists: Callable[[str], bool], *, shortest: bool = False
) -> str:
    """The prefix of `example` that, once removed, lets the most paths name a file."""
    paths, folders = [*paths], example.split("/")
    if not folders[-1] or "." in folders[-1]:
        folders.pop()
    prefixes = ["/".join(folders[:end]) + "/" for end in range(1, min(len(folders), 10) + 1)]
    if not shortest:
        prefixes.reverse()
    return max(prefixes, key=lambda prefix: sum(map(exists, _below(prefix, paths))))


def _below(prefix: str, paths: Iterable[str]) -> list[str]:
    """The paths that have the prefix, without it."""
    return [path[len(prefix) - 1 :] or "/" for path in paths if f"{path}/".startswith(prefix)]


def _names(path: str, start: str) -> bool:
    """A canonical link may name another page, such as the original of a copy."""
    stems = {each.removesuffix(".html").removesuffix("index").rstrip("/") for each in (path, start)}
    return len(stems) == 1


def _are_clean(directory: Directory, paths: list[str]) -> bool:
    clean = sum(directory.has_page(path) and not directory.has_file(path) for path in paths)
    return clean > sum(path.endswith(".html") and "/index." not in path for path in paths)


async def _canonical_paths(directory: Directory, prefix: str, parser: ParserPool) -> list[str]:
    pages = (url for url in directory.files() if url.endswith(".html") and "/index.html" not in url)
    clues = [await _page_clues(directory, url, parser) for url in islice(pages, _PAGES_TO_ASK)]
    return [_path(own_url)[len(prefix) - 1 :] for own_url, *_ in clues if _origin(own_url)]


async def _page_clues(
    directory: Directory, url: str | None, parser: ParserPool
) -> readers.PageClues:
    with suppress(FetchError):
        if url and (page := _open(directory, url)).status == 200:
            return await parser.run(readers.clues, page.replace(body=page.body[:_START_BYTES]))
    return "", [], [], False


async def _sitemaps(directory: Directory, parser: ParserPool) -> tuple[tuple[str, ...], list[str]]:
    paths = [*filter(directory.has_file, _SITEMAPS)]
    listed: list[str] = []
    for path in paths:
        with suppress(FetchError):
            sitemap = _open(directory, directory.mount.origin + path)
            urls = [url for url in await parser.run(readers.sitemap_urls, sitemap) if _origin(url)]
            if not is_index(sitemap.body):
                listed += urls[:: len(urls) // _SAMPLE + 1]
                continue
            for child in map(_path, urls):
                prefix = best_prefix([child], child, directory.has_file, shortest=True)
                child = child[len(prefix) - 1 :]
                if child not in paths and child.endswith(".xml") and directory.has_file(child):
                    paths.append(child)
    return tuple(paths), listed


def _open(directory: Directory, url: str) -> Response:
    return directory.read(directory.own_url(url))


def _origin(url: str) -> str:
    try:
        return split_url(url).origin.text
    except ValueError:
        return ""


def _path(url: str) -> str:
    return split_url(url).target.partition("?")[0]
