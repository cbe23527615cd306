"""Jekyll, with the plugins that GitHub Pages adds."""

import posixpath
import re
from typing import Any

from crawlerproj.inputs.dialects import project, syntax
from crawlerproj.inputs.dialects.project import Target, data_in, first, listed
from crawlerproj.inputs.markdown import github_slug

_SITE = re.compile(r"\{\{-?\s*site\.(?:baseurl|url|github\.url)\s*-?\}\}")
_VARIABLE = re.compile(r"\{\{-?\s*site\.(\w+)\s*-?\}\}")
_FILTERED = re.compile(r"""\{\{-?\s*["']([^"']*)["']\s*\|\s*(?:relative|absolute)_url\s*-?\}\}""")
_TAG = re.compile(r"""/?\{%-?\s*(link|post_url)\s+["']?/?([^{}"']+?)["']?\s*-?%\}(#.*)?""")
_FOR_GITHUB = re.compile(r"/\.|/(?:README|CHANGELOG|CONTRIBUTING|CODE_OF_CONDUCT|SECURITY)\.\w+$")


class Syntax(syntax.Syntax):
    has_exact_ids = True

    def prepare(self) -> None:
        self.replace(r"\{%-? *(comment|highlight)\b(?s:.*?)\{%-? *end\1 *-?%\}")
        self.replace(r"<\w+(?![^<>]*\s(?:id|href|src)=)[^<>]*\smarkdown=[^<>]*>")
        self.open_if(r"\{%-? *(?:include|for)|^[ \t]*\{\{")
        self.ids += ["markdown-toc"] if ":toc}" in self.text else []

    def slugs(self, heading: str) -> list[str]:
        """kramdown's own parser drops what comes before the first letter, and underscores."""
        slug = github_slug(heading)
        return [slug, re.sub("^[^a-z]+|[^a-z0-9-]", "", slug), syntax.typeset_slug(heading)]


class Project(project.Project):
    variant, build, output = "jekyll", "bundle exec jekyll build", "_site"
    other_pages = (".txt", ".adoc", ".textile")

    def read_config(self) -> None:
        config = data_in(self.hints, self.config.rpartition(".")[2])
        self.content = [self.inside(first(config.get("source")))]
        self.static = []
        self._variables = {name: each for name, each in config.items() if isinstance(each, str)}
        self.serve_at(first(config.get("baseurl")))
        self._excluded = tuple(self.inside(each) for each in listed(config.get("exclude")))
        style = first(config.get("permalink"))
        self._end = "/" if style == "pretty" or style.endswith("/") else ".html"
        has_plugins = self.files.is_folder(f"{self.content[0]}/_plugins")
        self.has_exact_urls = not (has_plugins or re.search(r"^ +permalink:", self.hints, re.M))
        self.generated = r"^/(?:tags?|categor(?:y|ies)|page\d*)/|^/$"

    def folder_of(self, path: str) -> str | None:
        is_excluded = any(f"{path}/".startswith(f"{each}/") for each in self._excluded)
        if is_excluded or (_FOR_GITHUB.search(path) and self.files.text(path, 3) != "---"):
            return None
        return super().folder_of(path)

    def urls_of(self, page: str, name: str, front: dict[str, Any]) -> list[str]:
        own = listed(front.get("permalink"))[:1]
        if ":" in "".join(own) or (not own and ("/_" in name or page.endswith(".txt"))):
            return []  # The URL of a post or of a collection's page follows from a pattern.
        url = name.removesuffix("index") if name.endswith("/index") else name + self._end
        urls = [*(own or [url]), *listed(front.get("redirect_from"))]
        return [f"/{each.lstrip('/')}" for each in urls]

    def expand(self, page: str, link: str) -> str | Target:
        link = _FILTERED.sub(lambda url: f"/{url[1].lstrip('/')}", link)
        if (plain := _SITE.sub("", link)) != link:
            link = f"/{plain.lstrip('/')}"
        link = _VARIABLE.sub(lambda name: self._variables.get(name[1], name[0]), link)
        if not (tag := _TAG.fullmatch(link)):
            return link
        path = f"{self.content[0]}/{tag[2]}"
        if tag[1] == "post_url":
            name = re.compile(rf"/_posts/(?:.*/)?{re.escape(posixpath.basename(path))}\.\w+$")
            path = next(filter(name.search, self.files.paths), path)
        elif not self.files.is_file(path):  # Collections may lie in a folder of their own.
            inner = (each for each in self.files.paths if each.endswith(f"/{tag[2]}"))
            path = next(inner, path) if tag[2][0] == "_" else path
        return self.file_target(path)._replace(fragment=(tag[3] or "#")[1:])
