"""VitePress."""

import posixpath
import re
import unicodedata
from typing import Any

from crawlerproj.inputs.dialects import project, syntax
from crawlerproj.inputs.dialects.project import Target
from crawlerproj.inputs.dialects.syntax import FILE

_SPECIAL = re.compile(r"""[\s~`!@#$%^&*()\-_+=[\]{}|\\;:"'“”\u2018\u2019<>,.?/]+""")


class Syntax(syntax.Syntax):
    has_exact_ids = True
    unknown_text = re.compile(syntax.EMOJI)  # Vue fills in {{ }} only after the ids are made.

    def prepare(self) -> None:
        self.add_links(r"<!--\s*@include:\s*([^\s#{]+?)(?=[\s#{]|-->)", FILE)
        self.add_links(r"^[ \t]*<<< *([^\s#{]+)", FILE)
        self.open_if(r"<!--\s*@include:|^[ \t]*<[A-Z](?!adge)[^<>]*/>|^layout: *(?:home|page)")
        self.replace(r"^<(script|style)\b(?s:.*?)</\1>")

    def slugs(self, heading: str) -> list[str]:
        plain = re.sub("[\u0300-\u036f\0-\x1f]", "", unicodedata.normalize("NFKD", heading))
        return [re.sub(r"^(?=\d)", "_", _SPECIAL.sub("-", plain).strip("-")).lower()]


class Project(project.Project):
    variant, build, output = "vitepress", "npx vitepress build", ".vitepress/dist"

    def read_config(self) -> None:
        configs = (path for path in self.files.paths if path.startswith(f"{self.config}/config"))
        self.hints = "\n".join(map(self.files.text, configs))
        self.content = [self.inside(self.setting("srcDir"))]
        self.static = [f"{self.content[0]}/public"]
        self.has_exact_urls = not re.search(r"\brewrites\b", self.hints)
        self.variant += "; ids=custom" if "slugify" in self.hints else ""
        # A group of the sidebar has a base too, beside its items.
        self.hints = re.sub(r"\bbase:(?=[^{}]*\bitems:)", "", self.hints)
        self.serve_at(self.setting("base"))
        # A file such as [name].md makes a page for each of its parameters.
        for path in self.files.paths:
            if "[" in path and self.folder_of(path) is not None:
                self.generated += "|^" + re.escape(self.within_folder(path).partition("[")[0])

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        return [*([name.removesuffix("index")] if name.endswith("/index") else []), f"{name}.html"]

    def expand(self, page: str, link: str) -> str | Target:
        if link.startswith(f"{FILE}@"):
            return self.file_target(posixpath.normpath(f"{self.content[0]}/{link[2:]}"))
        return link.removeprefix("pathname://")
