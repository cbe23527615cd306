"""Finds the site generators of a repository, and the files that each of them builds."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from crawlerproj.inputs.dialects import DIALECTS
from crawlerproj.reports.summary import counted
from crawlerproj.repository import Repository
from crawlerproj.rules.patterns import lazy_compile

if TYPE_CHECKING:
    from crawlerproj.inputs.dialects.project import Project
    from crawlerproj.inputs.dialects.routing import Router

_SCRIPT = r"\.config\.[cm]?[jt]s"
# For each generator, the name of its config. Those without a dialect have their build command.
_GENERATORS = {
    "mkdocs": (r"(?:mkdocs|properdocs|zensical)[^/]*\.ya?ml", "", ""),
    "docusaurus": (f"docusaurus{_SCRIPT}", "", ""),
    "vitepress": (r"\.vitepress(?=/)", "", ""),
    "mdbook": (r"book\.toml", "", ""),
    "hugo": (r"(?:hugo|config)\.(?:toml|ya?ml|json)|config(?=/_default/)", "", ""),
    "jekyll": (r"_config\.(?:ya?ml|toml)", "", ""),
    "myst": (r"conf\.py|myst\.yml", "", ""),
    "Astro": (f"astro{_SCRIPT}", "npx astro build", "dist"),
    "Quarto": (r"_quarto\.ya?ml", "quarto render", "_site"),
    "Eleventy": (rf"\.eleventy\.c?js|eleventy{_SCRIPT}", "npx @11ty/eleventy", "_site"),
    "Docsify": (r"_sidebar\.md|index\.html", "", ""),
    "Sphinx": ("(?!)", "sphinx-build . _build/html", "_build/html"),
    "Zola": (r"zola\.toml", "zola build", "public"),
    "a site generator": (
        r"(?:_pkgdown|_bookdown|antora|retype|\.gitbook)\.ya?ml|_config\.[jt]s|zensical\.toml"
        r"|(?:book|docfx|mint|docs|fern\.config)\.json|\.(?:vuepress|gitbook)(?=/)|pelicanconf\.py"
        rf"|siteConfig\.js|(?:next|nuxt|svelte|rspress|vuepress|vocs){_SCRIPT}|gatsby-config\.\w+",
        "",
        "",
    ),
}
_CONFIG = lazy_compile(f"/(?:{'|'.join(f'({row[0]})' for row in _GENERATORS.values())})(?=/|$)")
_NEARBY = ("mkdocs.y*ml", "book.toml", "hugo.*ml", "docusaurus.config.*", "website/docusaurus.*")
_READS_MARKDOWN = lazy_compile(r"mdx|mdsvex|mark|nextra|content|docs|docus|matter|velite")
_MOST_NAMED = 3


class Generators:
    def __init__(self, files: Repository, dialect: str, folder: str, say: Callable[[str], None]):
        """A `dialect` that is named holds for `folder`, unless its config says otherwise."""
        self._files, self._say = files, say
        found = dict(self._configs()) if dialect != "github" else {}
        if dialect in DIALECTS:
            found = {config: name for config, name in found.items() if name == dialect}
        self._names = {
            self._project(*each): each[1] for each in sorted(found.items(), key=_plainest)
        }
        if dialect in DIALECTS and not found:
            project = self._project(f"{folder}/", dialect)
            project.adopt(folder)
            self._names[project] = dialect
        self._routers: dict[Project, Router] = {}
        self._pages: Counter[Project] = Counter()
        self._by_folder: dict[str, list[Project]] = defaultdict(list)
        for project in sorted(self._names, key=lambda each: each.variant == "other"):
            for content in project.content:
                self._by_folder[content].append(project)

    def __bool__(self) -> bool:
        return bool(self._names)

    def project_of(self, path: str) -> "Project | None":
        """The one with the nearest content folder."""
        folder: str | None = path
        while folder is not None:
            for project in self._by_folder.get(folder, ()):
                if project.folder_of(path) is not None:
                    return project
            folder = folder.rpartition("/")[0] if folder else None
        return None

    def router_of(self, path: str) -> "Router | None":
        if (project := self.project_of(path)) is not None and project not in self._routers:
            from crawlerproj.inputs.dialects.routing import Router

            self._routers[project] = Router(project)
        return self._routers[project] if project else None

    def announce(self, paths: Iterable[str], shown: Callable[[str], str]) -> None:
        """Says in one line for each generator which of the files it builds."""
        by_name: defaultdict[str, list[tuple[Project, str]]] = defaultdict(list)
        for path in paths if self else ():
            if project := self.project_of(path):
                self._pages[project] += 1
                by_name[self._names[project]].append((project, project.folder_of(path) or ""))
        for name, pages in by_name.items():
            folders = sorted({shown(folder) for _, folder in pages})
            more = f" and {len(folders) - _MOST_NAMED} more" if folders[_MOST_NAMED:] else ""
            config = max((project for project, _ in pages), key=self._pages.__getitem__).config
            cause = "" if config.endswith("/") else f" ({shown(config)})"
            where = ", ".join(folders[:_MOST_NAMED]) + more
            self._say(f"{name}{cause} governs {counted(len(pages), 'file')} in {where}")

    def remedy(self, shown: Callable[[str], str]) -> str:
        """The commands that build the largest site, and check the result."""
        project = max(self._pages, key=self._pages.__getitem__, default=None)
        build, output = _GENERATORS[self._names[project]][1:] if project else ("", "")
        if project is None or not (build := project.build or build):
            return "build the site, and check the result"
        folder = "" if (home := shown(project.home)) == "." else f" in {home}"
        result = shown(project.inside(project.output or output))
        return f"{build}{folder}, then crawlerproj linkcheck {result}"

    def _configs(self) -> Iterator[tuple[str, str]]:
        files, names = self._files, [*_GENERATORS]
        for path in files.paths:
            if not (match := _CONFIG.search(path)) or "/node_modules/" in path:
                continue
            config, name = path[: match.end()], names[(match.lastindex or 1) - 1]
            home, base = posixpath.split(config)
            home = home.rstrip("/")
            # Other programs use these names too.
            if base == "index.html" and "$docsify" not in files.text(config):
                continue
            if base.startswith("config") and not files.is_folder(f"{home}/content"):
                continue
            is_an_app = base.startswith(("next.", "nuxt.", "svelte."))
            if is_an_app and not _READS_MARKDOWN.search(files.text(f"{home}/package.json")):
                continue
            if base == "config.toml" and re.search("^base_url", files.text(config), re.M):
                name = "Zola"
            elif base == "conf.py" and not re.search("myst[_-]", files.text(config)):
                name = "Sphinx"
            elif name == "jekyll" and files.is_file(f"{home}/_toc.yml"):
                name = "myst"
            elif name == "jekyll" and "hexo" in files.text(f"{home}/package.json"):
                name = names[-1]
            yield config, name

    def _project(self, config: str, name: str) -> "Project":
        from crawlerproj.inputs.dialects.project import Project

        if name in DIALECTS:
            kind: type[Project] = import_module(f"crawlerproj.inputs.dialects.{name}").Project
            try:
                return kind(self._files, config)
            except ValueError as error:
                self._say(f"cannot read {config[1:]}: {error}; its links are judged leniently")
        return Project(self._files, config)


def project_above(folder: Path) -> Path | None:
    """Without a repository, only the usual places near a folder are searched for a config."""
    for parent in folder.parents[:2]:
        for pattern in _NEARBY:
            if any(parent.glob(pattern)):
                return parent
    return None


def _plainest(config: tuple[str, str]) -> tuple[int, str]:
    """Of two configs for one folder, such as mkdocs.yml and mkdocs.dev.yml, the shorter holds."""
    return len(config[0]), config[0]
