"""Applies the safe suggestions to the user's files, or prints them as a patch."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import cast
from urllib.parse import unquote

from scrapy.http import Response

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.errors import RunError, describe
from crawlerproj.files import write_whole
from crawlerproj.inputs.formats import BY_MEDIA_TYPE, FORMATS
from crawlerproj.jobs.linkcheck.fix.rewriting import patch, rewritten
from crawlerproj.jobs.linkcheck.fix.sources import Sources, Traced
from crawlerproj.jobs.linkcheck.index import Placed
from crawlerproj.jobs.linkcheck.source_tree import SourceTree
from crawlerproj.net.messages import media_type_of
from crawlerproj.outcomes import FetchError
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.reports.summary import counted
from crawlerproj.rules.editing import respelled
from crawlerproj.rules.mentions import Occurrence
from crawlerproj.sites.live import LiveSite


class Fixer:
    """Its methods return the occurrences that they fixed. With `diff`, they fix none."""

    def __init__(self, site: LiveSite, parser: ParserPool) -> None:
        self._only_prints = cast(LinkcheckArguments, site.arguments).diff
        self._site, self._parser, self._run = site, parser, site.run
        self._links = 0
        self._folder = Path.cwd()
        """The paths in the patch are relative to this."""
        self._files: set[Path] = set()

    async def fix_document(self, placed: Placed) -> set[Occurrence]:
        site, url = self._site, placed.source.url
        if site.tree is None or not site.is_on_disk(url):
            return set()
        router = site.router_of(url) if isinstance(site, SourceTree) else None
        changes = {}
        for link, new in self._safe_suggestions(placed):
            old, (target, mark, fragment) = link.target, new.partition("#")
            if router is None or target == old or not site.is_on_disk(old):
                changes[link] = link.written, respelled(link.written, old, new)
            elif head := router.corrected(unquote(site.shown(url)), link.written):
                changes[link] = link.written, head + mark + fragment
        path = Path(site.file_of(site.shown(url)))
        return await self._fix(path, site.tree, placed.source, changes)

    async def fix_source(self, placed: Placed, traced: Traced, sources: Sources) -> set[Occurrence]:
        changes = {}
        for built, new in self._safe_suggestions(placed):
            link = traced.links.get(built)
            if link and (written := sources.respelled(built, link, new, placed.source.url)):
                changes[built] = link.written, written
        return await self._fix(traced.path, sources.folder, traced.source, changes)

    def remarks(self) -> Iterator[str]:
        done = "the patch mends" if self._only_prints else "mended"
        yield f"{done} {counted(self._links, 'link')} in {counted(len(self._files), 'file')}"
        if self._folder != Path.cwd():
            yield f"apply the patch in {self._folder}"

    def _safe_suggestions(self, placed: Placed) -> Iterator[tuple[Occurrence, str]]:
        for link, finding in placed.findings:
            if finding.is_safe and finding.suggestion and link.written:
                url, mark, fragment = finding.suggestion.partition("#")
                mount = self._site.mount
                new = mount.as_linked(link.target, url) if mount and url != link.target else url
                if new and self._run.secrets.masked(new) == new:
                    yield link, new + mark + fragment

    async def _fix(
        self, path: Path, tree: Path, source: Response, changes: dict[Occurrence, tuple[str, str]]
    ) -> set[Occurrence]:
        format, real = BY_MEDIA_TYPE.get(media_type_of(source)), path.resolve()
        if not changes or format is None or not FORMATS[format].can_fix:
            return set()
        try:
            if not real.is_relative_to(tree.resolve()):
                raise RunError(f"it is a link to a file outside {tree}")
            body, gone = await self._parser.run(rewritten, source, format, dict(changes.values()))
            if body == source.body:
                return set()
            is_newer = self._run.started.timestamp() < path.stat().st_mtime <= time.time()
            if is_newer or real in self._files or path.read_bytes() != source.body:
                raise RunError("it has changed since it was checked")
            if not self._only_prints:
                write_whole(path, body, "file")
        except (RunError, FetchError, OSError) as error:
            self._run.say(f"{path} is left as it is: {describe(error)}")
            return set()
        fixed = {link for link, (written, _) in changes.items() if written in gone}
        self._files.add(real)
        self._links += len(fixed)
        if not self._only_prints:
            return fixed
        self._folder = Path.cwd() if tree.resolve().is_relative_to(Path.cwd()) else tree.resolve()
        name = os.fsencode(real.relative_to(self._folder))
        self._run.console.verbatim(b"".join(patch(name, source.body, body)))
        return set()
