"""Hugo."""

import posixpath
import re
from functools import cached_property
from typing import Any

from crawlerproj.inputs.dialects import project, syntax
from crawlerproj.inputs.dialects.project import State, Target, data_in, listed
from crawlerproj.inputs.dialects.syntax import FILE
from crawlerproj.inputs.markdown import github_slug
from crawlerproj.rules.links import ANY_ANCHOR

_REF = re.compile(r"""\{\{[<%]\s*(?:rel)?ref\s+(?:path=)?["`]?([^\s"`]+)["`]?\s*[>%]\}\}(.*)""")
_MOUNT = re.compile(r"""source\W+?["']([^"'\n]+)["'],?\s*"?target\W+content((?:/[\w.-]+)*)""")


class Syntax(syntax.Syntax):
    has_exact_ids = True

    def prepare(self) -> None:
        code = r"\{\{< *(highlight|code[\w-]*|comment)(?![\w-])[^\n]*?(?<!/)>\}\}"
        self.replace(rf"{code}(?:(?!\{{\{{< *\1)(?s:.))*?\{{\{{< */\1 *>\}}\}}")
        self.add_links(r"""\{\{< *figure\b[^<>]*?\ssrc="([^"]+)""")
        # A shortcode on a line of its own, with no closing one, brings content from elsewhere.
        closed = {each[1] for each in self.find(r"\{\{[<%] */([\w/-]+)")}
        names = {each[1] for each in self.find(r"^[ \t]*\{\{[<%] *(\w[\w/-]*)")}
        if names - closed - {"figure", "youtube", "ref", "relref", "new-in"}:
            self.ids.append(ANY_ANCHOR)
        self.terms = syntax.defined_terms(self.text)

    def slugs(self, heading: str) -> list[str]:
        return [github_slug(heading), syntax.typeset_slug(heading)]


class Project(project.Project):
    variant, build, output = "hugo", "hugo", "public"
    generated = r"/(?:tags|categories|series|page)(?:/|$)"

    def read_config(self) -> None:
        if self.files.is_folder(self.config):
            configs = [path for path in self.files.paths if path.startswith(f"{self.config}/")]
        else:
            configs = [self.config]
            data_in(self.hints, self.config.rpartition(".")[2])
        # YAML's plain values get quotes, so that one pattern reads all three formats.
        text = "\n".join(map(self.files.text, configs))
        self.hints = re.sub(r"(?m)^([\s-]*\w+: +)([\w./:-]+) *$", r'\1"\2"', text)
        mounts = [each for each in self.settings("source") if each.startswith("content/")]
        self._mounted_at = {self.inside(it[1]): it[2] for it in _MOUNT.finditer(self.hints)}
        folders = map(self.inside, ("content", *self.settings("content[Dd]ir"), *mounts))
        self.content = [*{*folders, *self._mounted_at}]
        self.links_by_name = any(each.startswith("content") for each in self.settings("target"))
        themes = {re.sub("(?<=/static)/.*", "", p) for p in self.files.paths if "/static/" in p}
        self.static = [self.inside("static"), self.inside("assets"), *sorted(themes)]
        self.serve_at(self.setting("base(?:URL|url|Url)"))
        self.has_link_hook = any(path.endswith("/render-link.html") for path in self.files.paths)
        self._keeps_case = re.search(r"(?i)disablePathToLower\W+true", self.hints)
        moves_pages = r"(?i)permalinks|uglyurls|languages\b|imports"
        self.has_exact_urls = not re.search(moves_pages, self.hints)
        if re.search(r"(?i)auto(?:Heading)?IDType\W+(?!github\b(?!-))\w", self.hints):
            self.variant += "; ids=custom"
        adapters = (p for p in self.files.paths if p.endswith("/_content.gotmpl"))
        for adapter in map(self.within_folder, adapters):
            self.generated += "|" + re.escape(adapter.removesuffix("_content.gotmpl"))

    def within_folder(self, path: str) -> str:
        return self._mounted_at.get(self.folder_of(path) or "", "") + super().within_folder(path)

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        path = re.sub(r"/_?index$", "", re.sub(r"\.[a-z]{2}(?:-\w\w)?$", "", name))
        folder = posixpath.dirname(path).rstrip("/")
        by_file = url = self._as_url(f"{path}/")
        for slug in listed(front.get("slug"))[:1]:
            url = self._as_url(f"{folder}/{slug}/")
        aliases = listed(front.get("aliases"))
        aliases += [posixpath.normpath(f"{folder}/{each}") for each in aliases if each[0] != "/"]
        others = [*listed(front.get("url")), url, *(each for each in aliases if ".." not in each)]
        others += [by_file] if self.has_link_hook else []
        return [re.sub(r"^/*(.*?)/*$", r"/\1/", each).replace("//", "/") for each in others]

    def expand(self, page: str, link: str) -> str | Target:
        ref = _REF.fullmatch(link)
        path, _, fragment = (ref[1] + ref[2] if ref else link).partition("#")
        if not (ref or self.has_link_hook) or ":" in path or "{" in path:
            return link
        name, folder = path.rstrip("/").removesuffix(".md").lower(), self.folder_of(page)
        starts = (folder,) if path[:1] == "/" else (posixpath.dirname(page).lower(), folder)
        keys = (posixpath.normpath(f"{start}/{name}".lower()) for start in starts)
        if found := page if not path else next(filter(None, map(self._by_path.get, keys)), None):
            return Target(found, State.FOUND, fragment) if path else f"#{fragment}"
        # A name alone may be that of a page in any folder.
        if any(key.endswith(f"/{name.lstrip('./')}") for key in self._by_path):
            return Target(path, State.NEEDS_BUILD)
        return f"{FILE}{path}#{fragment}" if ref else link

    def _as_url(self, path: str) -> str:
        url = re.sub(r"[!\"$%&'()*,:;<=>?\[\]^`{|}]", "", path).replace(" ", "-")
        return url if self._keeps_case else url.lower()

    @cached_property
    def _by_path(self) -> dict[str, str]:
        """Each page by the paths that `ref` takes for it."""
        pages = [p for p in self.files.paths if p.endswith((".md", ".html")) and self.folder_of(p)]
        ends = (r"\.\w+$", r"(?:/_?index)?(?:\.[a-z]{2})?\.\w+$")
        return {re.sub(end, "", page, count=1).lower(): page for page in pages for end in ends}
