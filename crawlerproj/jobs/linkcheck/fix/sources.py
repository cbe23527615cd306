"""For sites that a generator builds: finds the source file and link behind a built link."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from scrapy.http import Response

from crawlerproj.errors import RunError, describe
from crawlerproj.inputs.formats import BY_MEDIA_TYPE, SOURCE_TYPES, type_by_name
from crawlerproj.jobs.linkcheck.fix.spellings import OTHER_MARKUP, Spellings, by_words
from crawlerproj.jobs.linkcheck.index import Placed
from crawlerproj.jobs.linkcheck.reading import LinkReader
from crawlerproj.net.messages import content_type
from crawlerproj.repository import files_in
from crawlerproj.rules.editing import is_absolute, respelled
from crawlerproj.rules.mentions import Occurrence
from crawlerproj.rules.text import decode
from crawlerproj.rules.urls import LinkResolver, has_asset_name
from crawlerproj.sites.directory import quoted
from crawlerproj.sites.live import LiveSite

# Site generators change these endings of a page's path, and keep the rest.
_PAGE_END = re.compile(
    r"(?:(?:^|/)(?:_?index|README|readme))?(?:\.(?:html|mdx?|markdown|ipynb|rst|adoc|asciidoc))?/?$"
)


class Traced(NamedTuple):
    path: Path
    source: Response
    links: dict[Occurrence, Occurrence]
    """Maps a link of the page to the link in the file."""


class Sources:
    def __init__(self, folder: Path, site: LiveSite, reader: LinkReader) -> None:
        self.folder, self._site, self._reader = folder, site, reader
        if not folder.is_dir():
            raise RunError(f"sources {folder} is not a folder")
        self._by_page: dict[str, str | None] = {}
        readmes: dict[str, str | None] = {}
        for name in files_in(folder.absolute()):
            if type_by_name(name) in SOURCE_TYPES or name.endswith(OTHER_MARKUP):
                known = readmes if Path(name).stem.lower() == "readme" else self._by_page
                key = _page_key(name)
                known[key] = None if key in known else name
        self._by_page = readmes | self._by_page  # Beside an index, a README is not the page.
        if not self._by_page:
            raise RunError(f"sources {folder} holds no Markdown, reStructuredText or AsciiDoc file")
        self._has_tried = self._has_matched = False

    def names_of(self, pages: Iterable[str]) -> dict[str, str]:
        """Maps the path of each file, as it appears in rows, to its page."""
        named = ((self._file_for(url), url) for url in pages)
        return {str(self._path(name)): self._site.shown(url) for name, url in named if name}

    async def trace(self, placed: Placed) -> Traced | None:
        page, self._has_tried = placed.source.url, True
        if placed.format != "html" or (name := self._file_for(page)) is None:
            return None
        self._has_matched, path, kind = True, self._path(name), type_by_name(name)
        try:
            body = path.read_bytes()
        except OSError as error:
            self._site.run.say(f"cannot read {path}: {describe(error)}")
            return None
        source = Response(self._site.root + quoted(name), headers={"Content-Type": kind}, body=body)
        format = BY_MEDIA_TYPE.get(kind)
        parsed = await self._reader.occurrences(format, source, None, set()) if format else []
        text = "" if format == "notebook" else decode(body, "text/plain")[1]
        spellings = Spellings(text, path.suffix)
        in_file = self._by_key(filterfalse(spellings.is_commented_out, parsed), page)
        in_page: defaultdict[tuple[str, str], list[Occurrence]] = defaultdict(list)
        for link, _ in placed.findings:
            in_page[self._key(link.target, link.fragment)].append(link)
        pairs = (pair for key, links in in_page.items() for pair in _paired(links, in_file[key]))
        links = dict(pairs)
        if len(links) < len(placed.findings):
            html = decode(placed.source.body, content_type(placed.source))[1]
            in_file = self._by_key(spellings.links(source.url, html), page)
            for key, ours in in_page.items():
                for built, link in spellings.paired(ours, in_file[key]):
                    # No parser can confirm an edit there, so `fix` gets nothing to replace.
                    links.setdefault(built, link._replace(written=""))
        return Traced(path, source, links)

    def respelled(self, built: Occurrence, link: Occurrence, new: str, page: str) -> str | None:
        """How the link in the file must be written, so that the built link leads to `new`."""
        url, mark, fragment = new.partition("#")
        if not link.written:
            return None
        if url == built.target:
            return respelled(link.written, url, new)
        if is_absolute(link.written) or not url.startswith(self._site.root):
            return respelled(link.written, built.target, new)
        if type_by_name(link.target) in SOURCE_TYPES:
            if (name := self._file_for(url)) is None:
                return None
            file_url = self._site.root + quoted(name)
            return respelled(link.written, link.target, file_url + mark + fragment)
        if LinkResolver(page).resolve(link.written)[0] == built.target:
            return respelled(link.written, built.target, new)
        if not built.target.startswith(link.target):
            return None
        added = built.target.removeprefix(link.target)
        return respelled(link.written, link.target, url.removesuffix(added) + mark + fragment)

    def remarks(self) -> Iterator[str]:
        if self._has_tried and not self._has_matched:
            yield f"no page with a finding has a file of its name in sources {self.folder}"

    def _path(self, name: str) -> Path:
        return Path(os.path.relpath(self.folder / name))

    def _file_for(self, url: str) -> str | None:
        root, url = self._site.root, self._site.mounted(url).partition("?")[0]
        if not url.startswith(root):
            return None
        return self._by_page.get(_page_key(unquote(url[len(root) :])))

    def _by_key(
        self, links: Iterable[Occurrence], page: str
    ) -> defaultdict[tuple[str, str], list[Occurrence]]:
        found = defaultdict(list)
        for link in links:
            for key in self._built_forms(link, page):
                found[key].append(link)
        return found

    def _built_forms(self, link: Occurrence, page: str) -> set[tuple[str, str]]:
        """A generator resolves a link against the file, adds its prefix, or leaves it alone."""
        forms = {link[:2], LinkResolver(page).resolve(link.written)}
        if link.written.startswith("/"):
            forms.add(LinkResolver(self._site.root).resolve(f".{link.written}"))
        if not is_absolute(link.written) and "#" not in link.written:
            forms.add((page, link.written))  # MyST makes a fragment of what it cannot find.
        if has_asset_name(link.written):  # Sphinx gives a missing image its path from the root.
            path = link.target.removeprefix(self._site.root)
            forms.add(LinkResolver(page).resolve(path))
        return {self._key(*each) for each in forms}

    def _key(self, target: str, fragment: str) -> tuple[str, str]:
        url, root = self._site.mounted(target), self._site.root
        if url.startswith(root):
            url = _PAGE_END.sub("", url[len(root) :], count=1)
        return unquote(url), unquote(fragment)


def _page_key(path: str) -> str:
    return _PAGE_END.sub("", path, count=1).casefold().replace(" ", "-")


def _paired(
    in_page: list[Occurrence], in_file: list[Occurrence]
) -> Iterator[tuple[Occurrence, Occurrence]]:
    """A theme may add links to the same target. Links are then paired by their text."""
    if len(in_page) == len(in_file):
        yield from zip(in_page, in_file, strict=True)
        return
    by_text = by_words(in_file)
    for words, ours in by_words(in_page).items():
        if len(ours) == len(theirs := by_text.get(words, [])):
            yield from zip(ours, theirs, strict=True)
