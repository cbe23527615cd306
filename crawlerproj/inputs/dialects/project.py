"""A site that a generator builds from a repository's files, as its config describes it.

A path starts at the repository's root, with a slash. A URL starts at the site's own root.
"""

import posixpath
import re
import tomllib
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import yaml

from crawlerproj.repository import Repository

IMAGE_ENDINGS = "png|jpe?g|gif|svg|webp"
_PARTIAL = re.compile(r"/(?:_(?!index\.)[^/]*$|_?(?:includes?|partials?|snippets|common|shared)/)")


class State(StrEnum):
    FOUND = "found"
    MISSING = "missing"
    NEEDS_BUILD = "needs-build"
    OUTSIDE = "outside"


class Target(NamedTuple):
    path: str
    state: State
    fragment: str = ""


class Project:
    """By itself it is that of a generator that is known only by its marker."""

    variant = "other"
    """The dialect that its Markdown is parsed in."""
    build, output = "", ""
    generated = "(?!)"
    """Matches the URLs that the build may make without a source file."""
    other_sites = "(?!)"
    """Matches the links from the root that may lead to another site on the same host."""
    has_link_hook = False
    """Its own code may give a meaning to a link that is a single name."""
    other_pages: tuple[str, ...] = (".rst",)
    """The endings of its pages that are neither Markdown nor HTML."""
    links_by_name = False
    """A link to a file may leave out its folder."""

    def __init__(self, files: Repository, config: str) -> None:
        """Raises ValueError if the config cannot be read."""
        self.files, self.config = files, config
        self.home = home = posixpath.dirname(config).rstrip("/")
        self.content = [home]
        """The folders of its pages."""
        self.static = [f"{home}/public", f"{home}/static"]
        self.base = "/"
        self.has_exact_urls = True
        """Otherwise any page may be anywhere, and only its name is known."""
        self.hints = files.text(config)
        """The text of the configs that may name further URLs, such as those of redirects."""
        self.read_config()
        self.translations = self._translations()
        """Folders beside an English one. A build fills their gaps from that."""
        self.content += self.translations

    def read_config(self) -> None:
        self.has_exact_urls, self.links_by_name = False, True
        self.static += [f"{self.home}/src", ""]
        if posixpath.basename(self.home) in ("website", "site", "www"):
            self.content.append(f"{posixpath.dirname(self.home).rstrip('/')}/docs")
        paths = (path for path in self.files.paths if path.startswith(f"{self.home}/"))
        routes = (re.search(r"/(?:pages|app|routes)(/[^[]+/)\[", path) for path in paths)
        folders = "|".join({re.escape(each[1]) for each in routes if each}) or "(?!)"
        self.generated = rf"(?:{folders})(?!.*\.(?:mdx?|{IMAGE_ENDINGS})$)"

    def adopt(self, folder: str) -> None:
        """Without a config, its pages are in the folder that the user named, or its usual one."""
        self.content = [each for each in self.content if self.files.is_folder(each)] or [folder]

    def folder_of(self, path: str) -> str | None:
        """The content folder that makes the file one of its own, if there is one."""
        return max((c for c in self.content if path.startswith(f"{c}/")), key=len, default=None)

    def within_folder(self, path: str) -> str:
        """The path from its content folder."""
        return path[len(self.folder_of(path) or "") :]

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        """Its own URL first. `name` is its path from the content folder, without its ending."""
        return []

    def expand(self, page: str, link: str) -> str | Target:
        """Turns the generator's own kinds of link into plain ones."""
        return link

    def is_partial(self, page: str) -> bool:
        """Whether it is only included in other pages, whose place its links then start from."""
        return _PARTIAL.search(self.within_folder(page)) is not None

    def file_target(self, path: str) -> Target:
        if self.files.is_file(path):
            return Target(path, State.FOUND)
        return Target(path, State.NEEDS_BUILD if self.files.is_generated(path) else State.MISSING)

    def setting(self, name: str) -> str:
        return next(iter(self.settings(name)), "")

    def settings(self, name: str) -> list[str]:
        """The strings that a script gives the key. The script is never run."""
        return re.findall(rf"""\b{name}["']?\s*[:=]\s*["'`]([^"'`$\n]*)["'`]""", self.hints)

    def inside(self, folder: object) -> str:
        """The path of a folder that the config names."""
        return posixpath.normpath(f"{self.home}/{folder}").replace("//", "/").rstrip("/")

    def _translations(self) -> list[str]:
        english = [re.escape(f"{each}/") for each in self.content if "/en/" in f"{each}/"]
        pattern = "|".join(english).replace("/en/", r"/[a-z]{2}(?:[-_]\w+)?/") or "(?!)"
        found = {each[0][:-1] for each in map(re.compile(pattern).match, self.files.paths) if each}
        return sorted(found.difference(self.content))

    def serve_at(self, url: str) -> None:
        self.base = f"/{urlsplit(url).path.strip('/')}/".replace("//", "/")


def data_in(text: str, kind: str) -> dict[str, Any]:
    """Every value of YAML stays a string, and none of its tags is acted on. Raises ValueError."""
    try:
        data = tomllib.loads(text) if kind == "toml" else yaml.load(text, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        line = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise ValueError(f"it is not valid YAML{line}") from None
    if not isinstance(data, dict):
        raise ValueError("it holds no settings")
    return data


def listed(value: object) -> list[str]:
    """The strings of a setting that takes one or several."""
    values = value if isinstance(value, list | dict) else [value]
    return [each for each in values if isinstance(each, str) and each]


def first(value: object) -> str:
    return next(iter(listed(value)), "")
