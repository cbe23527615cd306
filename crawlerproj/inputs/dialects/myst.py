"""MyST, as Sphinx, Jupyter Book and mystmd read it."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from crawlerproj.inputs.dialects import project, syntax
from crawlerproj.inputs.dialects.project import State, Target, data_in
from crawlerproj.inputs.dialects.syntax import FILE, blank
from crawlerproj.inputs.markdown import github_slug
from crawlerproj.rules.links import ANY_ANCHOR

_LABEL = re.compile(
    r'^[ \t">]*(?:\(([^()\n]+)\)=|(?::name|:label|(?:#\| *)?label): *([^\n"\\]+)'
    r"|\.\. _`?([^:\n`]+)`?:\s*$)|\{[^{}\n#]{0,80}#([\w:.-]+)[^{}\n]{0,80}\}"
    r'|\$\$ *\(([^()\n]+)\)|\\label\{([^{}\n]+)|"label": *"([^"\n]+)',
    re.M,
)
_INCLUDE = re.compile(r"(?:\{include\}|\.\. (?:md)?include::) +(\S+\.md)")
_CODE = "code|sourcecode|literal|math|raw|eval-rst|mermaid|graphviz|toctree|csv|doctest|test|auto"
_BUILT_IN_LABELS = ("genindex", "modindex", "py-modindex", "search")
_PAGES = (".md", ".rst", ".ipynb", ".Rmd", ".myst")
_FENCE = r"^[ \t]*(?:[`:~]{3,})?"


class Syntax(syntax.Syntax):
    markdown_fences = re.compile(rf"\{{(?!{_CODE})[\w:-]+\}}")

    def prepare(self) -> None:
        self.replace(r"^%.*|\]\([^()\n]*\)\{[^{}\n]*\.external")
        self.ids += ["".join(each.groups("")).strip() for each in _LABEL.finditer(self.text)]
        self.add_links(rf"{_FENCE}\{{(?:image|figure|include|literalinclude)\}} +(\S+)", FILE)
        for role, prefix in (("doc", "doc:"), ("ref", "ref:"), ("download", FILE)):
            self.add_links(rf"\{{{role}\}}`(?:[^`<]*<)?([^`<>]+)>?`", prefix)
        self.open_if(rf"{_FENCE}\{{include\}}|^\{{\{{")
        if re.search(rf"{_FENCE}\{{(?:eval-rst|auto)", self.text, re.M):
            self.ids.append(ANY_ANCHOR)
        self.overwrite((a, blank(self.text[a:b])) for a, b in self.fences if self.text[a] == ":")

    def slugs(self, heading: str) -> list[str]:
        return [github_slug(heading), re.sub(r"[\W_]+", "-", heading.lower()).strip("-")]


class Project(project.Project):
    variant, build, output = "myst", "sphinx-build . _build/html", "_build/html"
    generated = r"^/(?:genindex|modindex|py-modindex|_static/|_modules/)"
    other_sites = r"^/.*(?:/|\.html)$"

    def read_config(self) -> None:
        if not self.config.endswith(".py"):
            data_in(self.hints, "yaml")
            is_book = self.config.endswith("/_config.yml")
            self.build = "jupyter-book build ." if is_book else "myst build --html"
            self.other_sites = "^/"
        extra = re.findall(r"""html_extra_path *= *\[\s*["']([^"']+)""", self.hints)
        self.static = [*map(self.inside, extra)]
        adds_labels = "intersphinx|autosectionlabel|auto(?:doc|api)"
        self._has_more_labels = re.search(adds_labels, self.hints)
        self.has_link_hook = "intersphinx" in self.hints  # A name may be another project's label.
        made = re.findall(r"autoapi|apidocs|autosummary", self.hints.replace("autodoc2", "apidocs"))
        self.generated += "".join(f"|{each}/|/generated/" for each in set(made))
        found = ((page, each) for page, text in [*self._texts()] for each in _INCLUDE.findall(text))
        paths = (posixpath.normpath(f"{posixpath.dirname(page)}/{each}") for page, each in found)
        self.content += {path for path in paths if self.folder_of(path) is None}

    def folder_of(self, path: str) -> str | None:
        """A file that a page includes from elsewhere may use the project's labels too."""
        return self.home if path in self.content else super().folder_of(path)

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        return [f"{name}.html", *([name.removesuffix("index")] if name.endswith("/index") else [])]

    def expand(self, page: str, link: str) -> str | Target:
        link = link.replace(f"{FILE}#", "#")
        kind, _, rest = link.partition(":")
        is_built = link.endswith(".*") or (kind == "ref" and rest in _BUILT_IN_LABELS)
        if is_built or kind in ("inv", "xref") or (kind in ("doc", "ref") and ":" in rest):
            return Target(link, State.NEEDS_BUILD)
        name = rest if kind in ("project", "path", "doc", "ref") else link
        if kind != "doc" and (home := self._labels.get(name.removeprefix("#").lower())):
            return Target(home, State.FOUND)
        # An extension or another project may define a label, mostly with the name of an object.
        is_object = re.fullmatch(r"#?\w+(?:\.\w+)+", name) and not re.search(r"\.\w{2,5}$", name)
        is_no_slug = re.match(r"#.*[./: A-Z_]", name)
        if self._has_more_labels and (kind == "ref" or is_object or is_no_slug):
            return Target(name.lstrip("#"), State.NEEDS_BUILD)
        prefixes = {"ref": "#", "doc": "" if name.startswith("/") else "./"}
        return prefixes.get(kind, "") + name

    @cached_property
    def _labels(self) -> dict[str, str]:
        """The page of each label, which a link on any page may name."""
        found = ((page, each) for page, text in self._texts() for each in _LABEL.finditer(text))
        labels = {"".join(each.groups("")).strip().lower(): page for page, each in found}
        # For mystmd, a heading is a label too.
        for page, text in self._texts() if self.config.endswith("/myst.yml") else ():
            for heading in re.findall(r"(?m)^#+ +(.*\S)", text):
                labels.setdefault(github_slug(heading), page)
        return labels

    def _texts(self) -> Iterator[tuple[str, str]]:
        for page in self.files.paths:
            if page.endswith(_PAGES) and self.folder_of(page) is not None:
                yield page, self.files.text(page)
