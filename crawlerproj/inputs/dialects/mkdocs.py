"""MkDocs, with the usual extensions of Python-Markdown and Material."""

import re
import unicodedata
from functools import cached_property
from typing import Any

from crawlerproj.inputs.dialects import project, syntax
from crawlerproj.inputs.dialects.project import State, Target, data_in, first, listed
from crawlerproj.inputs.dialects.syntax import FILE

_MAKES_PAGES = re.compile(r"gen-files|monorepo|multirepo|autoapi|awesome-auto|^hooks:", re.M)


class Syntax(syntax.Syntax):
    has_exact_ids = True
    repeat = "{}_{}"

    def prepare(self) -> None:
        # An admonition, a tab or a definition indents its content as a list item does.
        opener = r"^([ \t>]*+)((?:!!!|\?\?\?|===)[ +!](?=.*\w)|: {3})"
        self.replace(opener, lambda match: f"{match[1]}-   ")
        # Markdown may follow such a tag without an empty line.
        self.replace(r"<\w+(?![^<>]*\s(?:id|href|src)=)[^<>]*\smarkdown\b[^<>]*>")
        snippet = r"""^[ \t]*-+8<-+ +["'](?!https?:)([^"':\n]+)"""
        self.add_links(snippet, f"{FILE}snippet:")
        self.open_if(r"^[ \t]*(?:-+8<-+|::: ?[\w.]|\{[%!{]|<!-- *(?:md:|material/))|@@")
        self.terms = [each[1] for each in self.find(r"^#{1,6}([^#\s].*)")]  # It needs no space.

    def built_anchors(self) -> list[str]:
        """Headings without a Latin letter are numbered."""
        count = sum(self.slugs(each) == ["_1"] for each in self.titles)
        return [*super().built_anchors(), *(f"_{n + 1}" for n in range(count))]

    def slugs(self, heading: str) -> list[str]:
        plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
        return [re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain).strip().lower()) or "_1"]


class Project(project.Project):
    variant, build, output = "mkdocs", "mkdocs build", "site"

    def read_config(self) -> None:
        config = data_in(self.hints, "yaml")
        for parent in listed(config.get("INHERIT")):
            self.hints += (inherited := self.files.text(self.inside(parent)))
            config = data_in(inherited, "yaml") | config
        self.content = [self.inside(first(config.get("docs_dir")) or "docs")]
        self.static = [*map(self.inside, re.findall(r"custom_dir: *[\"']?([\w./-]+)", self.hints))]
        self.output = first(config.get("site_dir")) or self.output
        self.serve_at(first(config.get("site_url")))
        self._has_folders = "false" not in map(str.lower, listed(config.get("use_directory_urls")))
        if re.search("slugify|separator", "".join(re.findall(r"(?s)\btoc:.{0,400}", self.hints))):
            self.variant += "; ids=custom"
        self.other_sites = f"^(?!{re.escape(self.base)})/" if "site_url" in config else "^/"
        self.links_by_name = bool(re.search("(?:ez|auto|roam)links|obsidian|i18n", self.hints))
        self.has_exact_urls = not (self.links_by_name or re.search(r"\bblog:?$", self.hints, re.M))
        # A plugin makes the pages that the config names, and that have no file.
        if _MAKES_PAGES.search(self.hints):
            folders = re.findall(r"[:-] +[\"']?([\w-]+)/[\"']? *$", self.hints, re.M)
            made = (each for each in folders if self._count_pages(each) < 2)
            self.generated = "|".join(["(?!)", *(f"^/{each}/" for each in made)])
        moved = re.findall(r"""^\s+["']?([^\s"']+?)(?:/index)?\.md["']?: +\S""", self.hints, re.M)
        self.generated += "".join(f"|^/{re.escape(each)}(?:/|\\.html)?$" for each in moved)

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        name = re.sub(r"/(?:README|index)$", "/", name)
        return [name if name[-1] == "/" else f"{name}/" if self._has_folders else f"{name}.html"]

    def expand(self, page: str, link: str) -> str | Target:
        if not link.startswith(f"{FILE}snippet:"):
            return link
        name = link.partition(":")[2]
        if "base_path" in self.hints and any(p.endswith(f"/{name}") for p in self.files.paths):
            return Target(f"/{name}", State.NEEDS_BUILD)
        return self.file_target(self.inside(name))

    def is_partial(self, page: str) -> bool:
        """Every page is built, whatever its folder is called, so it must be included too."""
        return super().is_partial(page) and page.rpartition("/")[2] in self._included_names

    def _count_pages(self, folder: str) -> int:
        start = f"{self.content[0]}/{folder}/"
        return sum(path.startswith(start) and path.endswith(".md") for path in self.files.paths)

    @cached_property
    def _included_names(self) -> set[str]:
        texts = (self.files.text(path) for path in self.files.paths if path.endswith(".md"))
        named = re.compile(r"""(?:^|["'!])[ \t>]*+(?:[\w.-]++/)*+([\w.-]+\.md)""", re.M)
        return {name for text in texts for name in named.findall(text)}
