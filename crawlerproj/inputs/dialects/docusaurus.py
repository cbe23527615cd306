"""Docusaurus, whose pages are MDX."""

import posixpath
import re
from itertools import product
from typing import Any

from crawlerproj.inputs.dialects import project, syntax
from crawlerproj.inputs.dialects.project import IMAGE_ENDINGS, State, Target, first
from crawlerproj.inputs.dialects.syntax import FILE

_NUMBER = re.compile(r"(?<=/)\d+\s*[-_.]+\s*(?=[^-_.\s\d])")
_VERSION = re.compile(r"""([\w.-]++)["']?:\s*\{[^{}]*?\bpath:\s*["']/?([^"']*)""")


class Syntax(syntax.Syntax):
    has_exact_ids = True
    markdown_fences = re.compile("mdx-code-block")

    def prepare(self) -> None:
        partial = r"""^import \w+ from ["']((?:\.|@site/)[^"']+\.mdx?)"""
        self.add_links(partial, FILE)
        image = rf"""["']((?:\.|@site/)[^"']+\.(?:{IMAGE_ENDINGS}))["']"""
        self.add_links(rf"require\({image}", FILE)
        self.open_if(partial)
        self.read_components()


class Project(project.Project):
    variant, build, output = "docusaurus", "npx docusaurus build", "build"
    other_pages = (".js", ".jsx", ".ts", ".tsx")
    generated = r"/(?:category|tags|authors|archive|page)(?:/|$)|^/blog/?$|^/(?:search)?/?$"

    def read_config(self) -> None:
        self.serve_at(self.setting("baseUrl"))
        folders = {"docs", "blog", "src/pages", "i18n", "versioned_docs", *self.settings("path")}
        self.content = [path for path in map(self.inside, folders) if self.files.is_folder(path)]
        self.content = [each for each in self.content if each != self.home or "." in folders]
        named = "".join(re.findall(r"staticDirectories:\s*\[(.*?)\]", self.hints, re.S))
        self.static = [*map(self.inside, ["static", *re.findall(r"[\"']([\w./-]+)[\"']", named)])]
        self._prefixes = {"docs", *(each.strip("/") for each in self.settings("routeBasePath"))}
        self._has_versions = self.inside("versioned_docs") in self.content
        self._version_paths = {each[1]: f"/{each[2]}" for each in _VERSION.finditer(self.hints)}
        # A plugin, a function for redirects or a prefix that is no plain string can add any URL.
        adds_urls = r"createRedirects|routeBasePath:\s*[^\s\"']"
        self.has_exact_urls = not re.search(adds_urls, self.hints)

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        folder = self.folder_of(page) or ""
        if folder == self.inside("src/pages"):
            return [name.removesuffix("index")]
        if folder.endswith(("/blog", "/i18n")):
            return []
        version = ""
        if folder.endswith("/versioned_docs") and (old := re.match("/version-([^/]+)(/.*)", name)):
            version, name = f"/{old[1]}", old[2]
        elif self._has_versions:
            version = "/next"
        own = self._version_paths.get("current" if version in ("", "/next") else version[1:])
        version = version if own is None else own.rstrip("/")
        parent, _, last = _NUMBER.sub("", name).rpartition("/")
        slug, own_id = (first(front.get(key)) for key in ("slug", "id"))
        if slug:
            url = slug if slug[0] == "/" else posixpath.normpath(f"{parent}/{slug}")
        elif last.lower() in ("index", "readme", parent.rpartition("/")[2].lower()):
            url = f"{parent}/"
        else:
            url = f"{parent}/{own_id or last}"
        # Hosts serve a page with and without the slash, and any version may be the default one.
        ends = dict.fromkeys((url, f"{url.rstrip('/')}/"))
        starts = sorted(f"/{each}".rstrip("/") for each in self._prefixes)
        versions = dict.fromkeys((version, ""))
        return [start + v + end for v, start, end in product(versions, starts, ends)]

    def expand(self, page: str, link: str) -> str | Target:
        if link.removeprefix(FILE).startswith("@site/"):
            path, _, fragment = link.partition("/")[2].partition("#")
            return self.file_target(self.inside(path))._replace(fragment=fragment)
        path, _, fragment = link.partition("#")
        if re.fullmatch(r"[^./:][^:]*\.mdx?", path) or re.search("/(?:i18n|versioned_docs)/", page):
            # Such a link may also start at the content folder, or lead to the original's file.
            folders = re.findall("/", page := posixpath.dirname(page) + "/")
            above = ("/".join(page.split("/")[:n]) for n in range(len(folders), 0, -1))
            found = (posixpath.normpath(f"{each}/{path}") for each in above)
            if path and (file := next(filter(self.files.is_file, found), None)):
                return Target(file, State.FOUND, fragment)
        return link.removeprefix("pathname://")
