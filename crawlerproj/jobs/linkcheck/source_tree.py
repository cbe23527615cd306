"""Source files, whose links lead where they do on GitHub or on the site that is built of them."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from scrapy.http import Response

from crawlerproj.arguments.file_lists import Listed
from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.errors import RunError
from crawlerproj.inputs.formats import (
    FORMATS,
    SOURCE_TYPES,
    document_format,
    is_unread_source,
    type_by_name,
)
from crawlerproj.jobs.linkcheck.generators import Generators, project_above
from crawlerproj.net.messages import BodyFilter, content_type
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.parsing.pool import FileResponse, ParserPool
from crawlerproj.reports.summary import counted
from crawlerproj.repository import Repository, files_in, repository_of
from crawlerproj.rules.patterns import lazy_compile
from crawlerproj.rules.urls import Link, LinkResolver, without_credentials
from crawlerproj.run.status import Run
from crawlerproj.sites.built import BuiltSite, lists_all_pages, names_a_start
from crawlerproj.sites.directory import Directory
from crawlerproj.sites.live import Inventory, LiveSite
from crawlerproj.sites.mount import Mount, TreeMount
from crawlerproj.sites.on_disk import BUILD_THEM, OnDisk, from_here

if TYPE_CHECKING:
    from crawlerproj.inputs.dialects.routing import Router

_INDEX_NAMES = (
    *(f"{name}.{end}" for end in ("md", "markdown") for name in ("README", "Readme", "readme")),
    "index.html",
)
# On GitHub, ../../issues leads from a file at the root to a page of the project. A link that
# climbs further leads to its owner, or to another project.
_PROJECT_PAGE = lazy_compile(
    r"/\.\./\.\./(?:$|\.\./|(?:actions|activity|archive|assets|blame|blob|branches|commits?|compare"
    r"|contributors|deployments|discussions|edit|find|forks?|generate|graphs|issues|labels|new"
    r"|milestones?|network|packages|pkgs|projects|pulls?|pulse|raw|releases|search|security|settings"
    r"|stargazers|tags|tarball|tree|watchers|wiki|workflows|zipball)\b)"
)
# As for GitHub's own statistics, the fixtures of tests count as vendored.
_VENDORED = lazy_compile(
    r"(?:^|/)(?:_?vendor(?:s|ed)?|(?:3rd|third)[-_]?party|node_modules|testdata|__fixtures__"
    r"|_*(?:tests?|specs?)_*/(?:.*/)?(?:fixtures|goldens?))/",
    re.IGNORECASE,
)
_STATE = "?crawlerproj="
"""A dialect's link ends in this query, with its State. So it has a visit of its own, apart from
GitHub's link to the same file, and the file is read with that dialect's anchors."""
_REASONS = {
    "missing": Reason.MISSING_FILE,
    "needs-build": Reason.NEEDS_BUILD,
    "outside": Reason.OUT_OF_SCOPE,
}


class SourceTree(OnDisk):
    arguments: LinkcheckArguments
    reads_sources = True

    def __init__(self, arguments: LinkcheckArguments, run: Run, given: Sequence[Listed]) -> None:
        """A folder among the `given` stands for its Markdown files and notebooks."""
        paths = [Path(os.path.abspath(each.name)) for each in given if not each.is_url]  # noqa: PTH100
        root = _root(paths, arguments.directory)
        self._files = Repository(root, is_named=root in paths)
        mount = TreeMount(run.nonce, self._files.github_urls())
        directory = Directory(from_here(root), arguments.max_bytes, mount, _INDEX_NAMES)
        if arguments.clean_urls:
            directory.hide_suffixes(".html", ".md")
        super().__init__(arguments, run, directory)
        self.names: dict[str, str] = {}
        """How the user named each start."""
        self._unread_sources: list[Path] = []
        self._vendored = 0
        for each in given:
            if each.is_url:
                self.names[without_credentials(each.name)] = str(each)
                continue
            path = Path(os.path.abspath(each.name))  # noqa: PTH100
            files = self._sources_in(path) if path.is_dir() else {str(path): str(each)}
            skipped = len(str(root).rstrip("/"))
            self.names |= {directory.url_of(file[skipped:]): name for file, name in files.items()}
        self.listed.update(self.names)
        folder = os.path.commonpath([p if p.is_dir() else p.parent for p in paths] or [root])
        folder = folder.removeprefix(self._files.root).rstrip("/")
        self._generators = Generators(self._files, arguments.dialect, folder, run.say)
        self.resolve_in_dialect = self._resolve if self._generators else None
        # A user who names a file that git ignores wants its neighbours too.
        first = next(filter(mount.holds, self.names), mount.root)
        self._follows_git = not self._files.is_ignored(self._path_of(first))

    async def load(self, parser: ParserPool) -> None:
        urls = filter(self.mount.holds, self.starts()) if self._generators else ()
        self._generators.announce(map(self._path_of, urls), self._named)

    def starts(self) -> list[str]:
        return [url for url in self.names if not self.is_excluded(url)]

    def fingerprint(self) -> str:
        others = map(self.directory.url_of, self._files.paths)
        urls = [*filter(self.mount.holds, self.names), *others]
        return self.directory.fingerprint(urls, self.run.started)

    def is_internal(self, url: str) -> bool:
        return self.mount.is_made_up(url) or self.scope.admits(url)

    def shown(self, url: str) -> str:
        return self.mount.shown(url.partition(_STATE)[0])

    def open(self, url: str, needs_body: BodyFilter) -> Response | None:
        file, _, state = url.partition(_STATE)
        if state in _REASONS:
            raise FetchError(_REASONS[state])
        if not self.mount.is_made_up(url):
            return None
        if not self.mount.holds(url):
            # Above the root a file can exist, but it is never read.
            if os.path.exists(self.file_of(shown := self.shown(url).partition("?")[0])):  # noqa: PTH110
                return Response(url)
            is_github = _PROJECT_PAGE.match(shown)
            raise FetchError(Reason.OUT_OF_SCOPE if is_github else Reason.MISSING_FILE)
        path = self._path_of(file)
        try:
            response = self.directory.answer(file, needs_body)
        except FetchError as error:
            raise self._explained(error, path) from None
        if not (state or url in self.listed) and self._follows_git and self._files.is_ignored(path):
            raise FetchError(Reason.MISSING_FILE, "git ignores it")
        if isinstance(response, FileResponse) and (router := self.router_of(file)):
            kind = content_type(response)
            kind += f"; variant={router.project.variant}" if kind in SOURCE_TYPES else ""
            return FileResponse(url, kind, response.path, response.size)
        is_folder = response.status == 200 and file.endswith("/")
        if is_folder and not any(Path(self._files.root + path).glob("[Rr][Ee][Aa][Dd]*")):
            return Response(url, headers={"Content-Type": "text/markdown"})  # It has no anchors.
        return response

    def router_of(self, url: str) -> "Router | None":
        is_possible = self._generators and self.mount.holds(url)
        return self._generators.router_of(self._path_of(url)) if is_possible else None

    def _resolve(self, page: str, written: str) -> Link:
        router = self.router_of(page)
        target = router.resolve(self._path_of(page), written) if router else written
        if isinstance(target, str):
            return LinkResolver(page).resolve(target)
        return f"{self.directory.url_of(target.path)}{_STATE}{target.state}", target.fragment

    def lookalikes(self, fetched: Iterable[str]) -> Callable[[str], str | None]:
        on_github = super().lookalikes(fetched)

        def find(url: str) -> str | None:
            if _STATE not in url:
                return on_github(url)
            router = self.router_of(url)
            file = router and router.lookalike(self._path_of(url))[1]
            return f"{self.directory.url_of(file)}{_STATE}found" if file else None

        return find

    def count_lines(self, url: str) -> int | None:
        if not self.mount.holds(url) or _STATE in url:
            return None
        data = self.directory.start_of(url, self.arguments.max_bytes)
        return len(data.splitlines()) if len(data) < self.arguments.max_bytes else None

    def inventory(self, visited: Iterable[str] = ()) -> Inventory:
        root = os.path.abspath(self.directory.root).rstrip("/")  # noqa: PTH100
        paths = (str(path).removeprefix(root) for path in self._unread_sources)
        urls = map(self.directory.url_of, paths)
        unread = {"unbuilt": len(self._unread_sources), "vendored": self._vendored}
        wanted = sum(not self.is_excluded(url) for url in urls)
        build = self._generators.remedy(self._named)
        return Inventory(unread, len(self.starts()), wanted, BUILD_THEM, build=build)

    def _explained(self, error: FetchError, path: str) -> FetchError:
        if error.reason != Reason.MISSING_FILE:
            return error
        if os.path.islink(link := Path(self._files.root + path)):  # noqa: PTH114
            detail = f"a symbolic link to {link.readlink()}, which is missing"
            return FetchError(error.reason, detail)
        # Even a page that no generator claims may be built, if it links to HTML.
        is_built = (self._generators and path.endswith(".html")) or "{{" in path
        return FetchError(Reason.NEEDS_BUILD) if is_built else error

    def _path_of(self, url: str) -> str:
        return unquote(url[len(self.root) - 1 :].partition("?")[0], errors="surrogateescape")

    def _named(self, path: str) -> str:
        """As the user would type it."""
        return str(from_here(Path(self._files.root + path or "/")))

    def _sources_in(self, folder: Path) -> dict[str, str]:
        inner = f"{str(folder).removeprefix(self._files.root).rstrip('/')}/"
        names = [path[len(inner) :] for path in self._files.paths if path.startswith(inner)]
        names = names or files_in(folder)
        vendored = {*filter(_VENDORED.search, names)}
        sources = {name for name in names if _is_source(name, self.arguments.documents)}
        self._vendored += len(vendored & sources)
        names = [name for name in names if name not in vendored]
        self._unread_sources += [folder / name for name in names if is_unread_source(name)]
        shown = from_here(folder)
        return {
            f"{folder}/{name}": str(shown / name)
            for name in names
            if name in sources and not _is_alias(folder / name, folder)
        }


def _is_source(name: str, documents: bool) -> bool:
    """Plain text is left out, since in a repository most of it is lock files and data."""
    row = FORMATS.get(document_format(name, "") or "") if documents else None
    return type_by_name(name) in SOURCE_TYPES or bool(row and row.module != "text")


def _is_alias(path: Path, folder: Path) -> bool:
    """A symbolic link to a file of the folder is skipped, since its links start at that file."""
    return path.is_symlink() and path.exists() and path.resolve().is_relative_to(folder.resolve())


def _root(paths: list[Path], directory: Path | None) -> Path:
    """The repository's root, or else the current folder, a generator's or the given one."""
    if not paths:
        return Path.cwd()
    shared = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    while not shared.exists():
        shared = shared.parent
    if shared.is_file():
        raise RunError(f"{from_here(shared)} is not a folder")
    is_here = directory is None and shared.is_relative_to(Path.cwd())
    return repository_of(shared) or (Path.cwd() if is_here else project_above(shared) or shared)


def site_for(given: LinkcheckArguments, run: Run) -> LiveSite:
    if given.files:
        files = SourceTree(given, run, given.files)
        if not files.names:
            raise RunError(f"{given.subject} holds no Markdown file or notebook")
        return files
    if given.directory is None:
        return LiveSite(given, run)
    directory = Directory(given.directory, given.max_bytes, Mount(run.nonce))
    # Jekyll and Docsify have an index.html among their sources.
    index = b"" if given.start else directory.start_of(directory.url_of("index.html"), 100_000)
    is_source = index.startswith(b"---") or b"$docsify" in index
    is_source |= bool(index) and directory.has_file("/_layouts/default.html")
    if is_source or not (names_a_start(given, directory) or lists_all_pages(given, directory)):
        tree = SourceTree(given, run, [Listed(str(given.directory))])
        if tree.names:
            nouns = "Markdown file or notebook", "Markdown files and notebooks"
            count = counted(len(tree.starts()), *(("file",) if given.documents else nouns))
            cause = "holds a generator's sources" if is_source else "has no index.html"
            run.say(f"{given.directory} {cause}, so it is checked as a source tree of {count}")
            return tree
    return BuiltSite(given, run, directory)
