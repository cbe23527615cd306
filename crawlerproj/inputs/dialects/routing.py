"""Where the links of a generator's pages lead. A link is missing only if no build could mend it."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Any
from urllib.parse import quote, unquote, urljoin

from crawlerproj.inputs.dialects.project import (
    IMAGE_ENDINGS,
    Project,
    State,
    Target,
    data_in,
    listed,
)
from crawlerproj.inputs.dialects.syntax import FILE, UNHIDE
from crawlerproj.inputs.formats import SOURCE_TYPES, type_by_name
from crawlerproj.rules.urls import lookalike_key

_TEMPLATE = re.compile(r"\{\{|\{%|\$\{|<%|^[{$~@]|^[A-Z]+(?:_[A-Z]+)+$")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\s*?\n(.*?)^\1", re.S | re.M)
_URL_KEY = re.compile(r"^\W*(?:slug|id|permalink|url|aliases|redirect_from|redirects)\b", re.M)
_TITLE = re.compile(r"^title *[:=](.*)", re.M)
# A theme or a plugin commonly adds these.
_GENERATED = re.compile(
    r"(?:^/(?:search|404|robots|llms[\w-]*)|/(?:favicon|sitemap|feed|rss|atom|index(?=\.xml)))"
    r"(?:\.\w+|/)?$|^/(?:assets|static|css|js)/.*\.(?:css|js)$"
)
_PAGE_END = re.compile(
    r"(?:/(?:_?index|readme))?"
    r"(?:\.(?:html?|md[xo]?c?|markdown|[qr]md|rst|adoc|ipynb"
    r"|txt|textile|astro|njk|webc|liquid|vue|[jt]sx?))?/?$"
)
_NAME = re.compile(rf"(?!.*\.(?:html|md|{IMAGE_ENDINGS}|pdf)$)\w[\w.:@!-]*")
_HOST_CONFIGS = (
    *("_redirects", "netlify.toml", "vercel.json", "firebase.json"),
    *("layouts/index.redirects", "layouts/home.redirects"),
)


class Router:
    def __init__(self, project: Project) -> None:
        self.project, self.files = project, project.files
        self._is_template = cache(self._reads_as_template)

    def resolve(self, page: str, written: str) -> Target | str:
        """A link to another site is returned as a string."""
        target = self._resolve(page, written)
        if isinstance(target, str) or not target.fragment or target.state is not State.FOUND:
            return target
        is_open = self._is_template(target.path)
        return target._replace(state=State.NEEDS_BUILD) if is_open else target

    def _resolve(self, page: str, written: str) -> Target | str:
        link = self.project.expand(page, written.translate(UNHIDE).strip())
        if isinstance(link, Target):
            return link
        if _TEMPLATE.search(link.removeprefix(FILE)):
            return Target(link.removeprefix(FILE).partition("#")[0], State.NEEDS_BUILD)
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", link.removeprefix(FILE)):
            return link.removeprefix(FILE)
        head, _, fragment = link.partition("#")
        path = unquote(head.removeprefix(FILE).partition("?")[0])
        if not path:
            is_open = fragment and self.project.is_partial(page)
            return Target(page, State.NEEDS_BUILD if is_open else State.FOUND, fragment)
        return self._find(page, path, is_file=link[0] == FILE)._replace(fragment=fragment)

    def _reads_as_template(self, page: str) -> bool:
        """Whether the build supplies its content: it has only front matter, or HTML with tags."""
        if not (front := _FRONT_MATTER.match(text := self.files.text(page, 20_000))):
            return False
        body = re.sub(r"(?s)\A\s*<!--.*?-->", "", text[front.end() :])
        return not body.strip() or (page.endswith(".html") and ("{{" in body or "{%" in body))

    def lookalike(self, missing: str) -> tuple[str, str]:
        """The one path that differs only in case or punctuation, and its file. Else empty."""
        near = self._lookalikes.get(lookalike_key(missing), {})
        return next(iter(near.items())) if len(near) == 1 and missing not in near else ("", "")

    def corrected(self, page: str, written: str) -> str | None:
        """A missing link in the same form, but with the spelling of its lookalike."""
        old = self.resolve(page, written)
        if isinstance(old, str) or not (near := self.lookalike(old.path))[0]:
            return None
        parts = written.partition("#")[0].split("/")
        pairs = zip(old.path.split("/")[::-1], near[0].split("/")[::-1], strict=False)
        for number, (wrong, right) in enumerate(pairs, 1):
            if wrong != right and number <= len(parts):
                parts[-number] = quote(right) if "%" in written or " " in right else right
        new = self.resolve(page, link := "/".join(parts))
        return link if new[:2] == (near[1], State.FOUND) else None

    @cached_property
    def _lookalikes(self) -> dict[str, dict[str, str]]:
        names = {path: path for path in self._own_files}
        for folder in self.project.content:
            names |= {_under(folder, url): page for url, page in self._routes.items() if page}
            for static in filter(None, self.project.static):
                inner = (path for path in self._own_files if path.startswith(f"{static}/"))
                names |= {folder + path[len(static) :]: path for path in inner}
        by_key: dict[str, dict[str, str]] = {}
        for name, file in names.items():
            by_key.setdefault(lookalike_key(name), {})[name] = file
        return by_key

    @cached_property
    def _routes(self) -> dict[str, str]:
        """The page for each URL that the site serves, or "" if several claim the URL."""
        routes: dict[str, str] = {}
        for page, urls in self._urls.items():
            for url in urls:
                other = f"{url}index.html" if url.endswith("/") else url.removesuffix(".html")
                for each in {url, other, url.rstrip("/")}:
                    routes[each] = page if routes.get(each, page) == page else ""
        return routes

    def _find(self, page: str, path: str, *, is_file: bool) -> Target:
        project, files, folder = self.project, self.files, self.project.folder_of(page) or ""
        rooted = f"/{path.removeprefix(project.base)}" if path.startswith(project.base) else path
        if path[0] == "/":
            roots = (folder, *project.static, project.home)
            places = [root + each for root in roots for each in (rooted, path)]
        else:
            places = [posixpath.normpath(f"{posixpath.dirname(page)}/{path}").replace("//", "/")]
            if is_file and posixpath.normpath(f".{posixpath.dirname(page)}/{path}")[:3] == "../":
                return Target(path, State.OUTSIDE)
        is_page = type_by_name(path) in SOURCE_TYPES
        if found := next(filter(files.is_file, places), None):
            is_built = is_file or not is_page or project.folder_of(found) is not None
            return Target(found, State.FOUND if is_built else State.NEEDS_BUILD)
        urls = [] if is_file else [rooted, path] if path[0] == "/" else self._joined(page, path)
        for url in urls:
            served = [each + url for each in (folder, *project.static)]
            served += [f"{each.rstrip('/')}/index.html" for each in served]
            # The files beside an index page move with it.
            parent, _, name = url.rpartition("/")
            if "index." in (index := self._routes.get(f"{parent}/", "")) and name:
                served.append(f"{posixpath.dirname(index)}/{name}")
            if found := self._routes.get(url) or next(filter(files.is_file, served), None):
                return Target(found, State.FOUND)
        is_route = urls and not (is_page or re.search(r"\.(?!html)\w{2,5}$", path))
        shown = _under(folder, urls[0]) if is_route else places[0]
        if project.has_link_hook and _NAME.fullmatch(path):
            return Target(path, State.NEEDS_BUILD)
        if self._may_be_built(page, [shown, *places], urls, is_route=bool(is_route)):
            return Target(shown, State.NEEDS_BUILD)
        # mdBook turns any .md into .html, also in a link to a neighbouring book.
        climbs_out = any(url.startswith("/../") for url in urls)
        if climbs_out and (not is_page or project.variant == "mdbook"):
            return Target(places[0], State.OUTSIDE)
        if is_route and re.search(project.other_sites, path):
            return Target(path, State.OUTSIDE)
        return Target(shown, State.MISSING)

    def _joined(self, page: str, path: str) -> list[str]:
        """A URL that climbs out of the site starts with /../."""
        joined = (urljoin(f"http://a{'/_' * 20}{url}", path) for url in self._urls.get(page, ()))
        urls = (each.removeprefix("http://a" + "/_" * 20) for each in joined)
        return [url if url[:1] == "/" else "/../" for url in urls]

    def _may_be_built(
        self, page: str, places: list[str], urls: list[str], *, is_route: bool
    ) -> bool:
        files, name = self.files, _name_of(places[0])
        inner = places[0].removeprefix(self.project.folder_of(page) or "")
        if any(url in self._routes for url in urls) or self.project.is_partial(page):
            return True
        for url in (*urls, inner):
            if re.search(self.project.generated, url) or _GENERATED.search(url):
                return True
        is_exact = type_by_name(places[0]) in SOURCE_TYPES and not self.project.links_by_name
        if name in self._vague_names and not is_exact:
            return True
        if page not in self._urls and name in self._all_names:
            return True
        if is_route and any(self._is_mentioned(url.rstrip("/")) for url in urls):
            return True
        if any(files.is_folder(place.rstrip("/")) for place in places[1:2] + places[-1:]):
            return True
        endings = ("", ".md") if is_route else ("",)
        # A folder without a file of its own may be the build's output, which git ignores too.
        roots = filter(files.is_folder, filter(None, (*self.project.static, *self.project.content)))
        paths = [*places[:2], *(root + url for root in roots for url in urls[:1])]
        made = {re.sub(r"(?:/|\.html)$", "", each) + end for each in paths for end in endings}
        return any(map(files.is_generated, made))

    def _is_mentioned(self, url: str) -> bool:
        """A redirect or a rewrite may serve it, by its whole path or by a pattern for a folder."""
        if re.search(rf"""(?:from|source)\W+{re.escape(url)}/?["']""", self.project.hints):
            return True
        folders = (url[: end.start()] for end in re.finditer("/|$", url) if end.start())
        ways = [f"{re.escape(url)}/?[\\s\"']", *(f"{re.escape(each)}/[*:(]" for each in folders)]
        return re.search(rf"""(?:^|["'])(?:{"|".join(ways)})""", self._host_rules, re.M) is not None

    @cached_property
    def _host_rules(self) -> str:
        project = self.project
        folders = dict.fromkeys(("", project.home, *project.content, *project.static))
        return "\n".join(self.files.text(f"{f}/{name}") for f in folders for name in _HOST_CONFIGS)

    @cached_property
    def _own_files(self) -> list[str]:
        folders = tuple(f"{each}/" for each in (self.project.home, *self.project.content))
        return [path for path in self.files.paths if path.startswith(folders)]

    def _pages(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for path in self._own_files:
            is_page = type_by_name(path) in (*SOURCE_TYPES, "text/html")
            is_page |= path.endswith(self.project.other_pages)
            if is_page and self.project.folder_of(path) not in (None, *self.project.translations):
                yield path, self._front_matter(path)

    @cached_property
    def _urls(self) -> dict[str, list[str]]:
        """Only the pages whose URLs are known."""
        known = {}
        for page, front in self._pages():
            name = self.project.within_folder(page).rpartition(".")[0]
            if urls := self.project.urls_of(page, name, front):
                known[page] = urls
        return known

    @cached_property
    def _all_names(self) -> set[str]:
        return {_name_of(path) for path in self._own_files}

    @cached_property
    def _vague_names(self) -> set[str]:
        """The names of the pages that may be anywhere, and those from their front matter."""
        names = set()
        if not self.project.has_exact_urls:
            names = {*self._all_names, *re.split(r"[^\w-]", self.project.hints.lower())}
        has_titles = re.search(r":(?:title|slug)\b", self.project.hints)
        for page, front in self._pages():
            if has_titles and (title := _TITLE.search(self.files.text(page, 2000))):
                names.add(_name_of(re.sub("['/\u2019]", "", title[1])))
            if not (self.project.has_exact_urls and page in self._urls):
                given = (url for key in filter(_URL_KEY.match, front) for url in listed(front[key]))
                names.update(map(_name_of, (page, *given)))
        return names

    def _front_matter(self, page: str) -> dict[str, Any]:
        front = _FRONT_MATTER.match(self.files.text(page, 20_000))
        with suppress(ValueError):
            if front and _URL_KEY.search(front[2]):
                return data_in(front[2], "toml" if front[1] == "+++" else "yaml")
        return {}


def _under(folder: str, url: str) -> str:
    """The path that a row shows for a URL. A site may serve its folder docs at /docs/."""
    return folder + re.sub(rf"^/{re.escape(posixpath.basename(folder))}(?=/)", "", url)


def _name_of(path: str) -> str:
    """The part of a file's name that a generator keeps as the end of the URL."""
    name = _PAGE_END.sub("", path.lower(), count=1).rpartition("/")[2]
    return re.sub(r"[\W_]+", "-", re.sub(r"^[\d_.-]+(?=\D)", "", name)).strip("-")
