"""mdBook."""

import re
from typing import Any

from crawlerproj.inputs.dialects import project, syntax
from crawlerproj.inputs.dialects.project import data_in
from crawlerproj.inputs.dialects.syntax import FILE
from crawlerproj.inputs.markdown import github_slug

_INCLUDE = r"(?<!\\)\{\{\s*#(?:(?:rustdoc_)?include|playground)\s+([^\s:}]+)"


class Syntax(syntax.Syntax):
    has_exact_ids = True

    def prepare(self) -> None:
        self.add_links(_INCLUDE, FILE, in_code=True)
        self.open_if(r"(?<![\\(])(?<!\]: )\{\{\s*#(?!title)|^r\[")
        self.terms = syntax.defined_terms(self.text)

    def slugs(self, heading: str) -> list[str]:
        """Smart punctuation may be on, and old versions kept Ä."""
        slug = github_slug(heading)
        cased = re.sub(r"[^\w\s-]", "", heading).encode().lower().decode().replace(" ", "-")
        return [slug, cased, syntax.typeset_slug(heading)]


class Project(project.Project):
    variant, build, output = "mdbook", "mdbook build", "book"
    other_sites = "^/"

    def read_config(self) -> None:
        data_in(self.hints, "toml")
        self.content = [self.inside(self.setting("src") or "src")]
        self.static = []
        self.has_link_hook = re.search(r"(?m)^\[preprocessor\.", self.hints) is not None
        self.output = self.setting("build-dir") or self.output
        self.serve_at(self.setting("site-url"))
        self._summary = self.files.text(f"{self.content[0]}/SUMMARY.md")
        moved = re.findall(r'^"/?([^"#]+)[^"]*" *=', self.hints, re.M)
        names = ["", "index.html", "print.html", *moved]
        self.generated = "|".join(f"^/{re.escape(name)}$" for name in names)
        if re.search(r"(?m)^\[output\.(?!html|linkcheck)", self.hints):
            self.generated += r"|\.(?:pdf|epub|zip)$"

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        index = re.sub("/(?:README|index)$", "/", name, flags=re.I)
        return [index, f"{index}index.md"] if index != name else [f"{name}.html"]

    def is_partial(self, page: str) -> bool:
        """Only the chapters that SUMMARY.md lists are built."""
        name = page[len(self.content[0]) + 1 :]
        is_listed = name in self._summary or name.replace(" ", "%20") in self._summary
        return bool(self._summary) and not (is_listed or name == "SUMMARY.md")
