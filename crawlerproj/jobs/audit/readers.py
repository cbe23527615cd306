"""What audit takes from a body. This runs in a parser process, so it must not load Scrapy."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode
from xxhash import xxh3_128_hexdigest

from crawlerproj.inputs.parsed import parse_as
from crawlerproj.inputs.source import Source
from crawlerproj.rules.audit import is_hreflang
from crawlerproj.rules.links import Kind, checkable, references, select, stub_of
from crawlerproj.rules.robots_meta import robots_directives
from crawlerproj.rules.variations import Hints, read_hints

PageLink = tuple[str, str, str, bool, int]
"""A target, its kind, its text, whether it is nofollow, and its line."""
PageFacts = tuple[dict[str, Any], list[PageLink], list[tuple[str, str]], Hints | None]
"""A page's cells in the inventory, its links, its problems as rules and details, and its hints."""
LOADED_KINDS = ("image", "script", "style", "frame", "media", "css")
_KINDS = {"a": "link", "area": "link", "frame": "frame", "iframe": "frame", "script": "script"}
_KINDS |= {"meta": "meta", **dict.fromkeys(("audio", "video", "track", "embed", "object"), "media")}
_KINDS_BY_REL = {"canonical": "canonical", "stylesheet": "style", "icon": "image"}
_KINDS_BY_REL |= {"module": "script", "preload": "media", "manifest": "media"}
_LACKS_ALT = (
    "img:not([alt], [title], [aria-label], [aria-labelledby], [role=none], [role=presentation], "
    "[aria-hidden=true], [aria-hidden=true] *, noscript *)"
)
_MAX_TEXT = 200
_MAX_GAP = 500_000
_MAX_TEXT_OF_A_STUB = 1000


def read_file(source: Source, format: str) -> list[PageLink] | None:
    """For a style sheet or a sitemap. None if it is not of that format after all."""
    parsed = parse_as(format, source)
    return [*{(url, format, "", False, 1): None for url, _ in parsed.links()}] if parsed else None


def read_page(page: Source, robots_headers: list[str], extract: list[str]) -> PageFacts:
    tree, links, leads_to = page.tree, _links(page), _stub_target(page)
    html = tree.root.attributes if tree.root else {}
    # Google's own name counts too, since the question is whether the page will be indexed.
    noindex = robots_directives(tree, robots_headers, "googlebot")["noindex"]
    cells: dict[str, Any] = {
        "title": _text(tree.css_first("title:not(svg *)")),
        "description": _text(tree.css_first("meta[name=description i]")),
        "h1": _text(tree.css_first("h1")),
        "lang": (html.get("lang") or html.get("xml:lang") or "").strip() or None,
        "canonical": next((url for url, kind, *_ in links if kind == "canonical"), None),
        "indexable": not noindex and leads_to is None,
        "_redirect": leads_to,
        **{f"_{number}": _text(tree.css_first(css)) for number, css in enumerate(extract)},
    }
    problems = [*_problems(tree, cells, noindex=noindex)] if leads_to is None else []
    hints = read_hints(tree, page.url, page.text, page.page_resolver)
    tree.strip_tags(["script", "style", "template"])
    words = tree.body.text(separator=" ").split() if tree.body else []
    # Pages that are mostly pictures differ in those.
    images = [url for url, kind, *_ in links if kind in ("image", "media", "frame")]
    digest = xxh3_128_hexdigest(" ".join(words + images).encode(errors="replace"))
    cells |= {"words": len(words), "_digest": digest if words else None}
    return cells, links, problems, hints


def _stub_target(page: Source) -> str | None:
    """A page that refreshes itself to another URL, and says little, is a redirect."""
    if not (refresh := stub_of(page.tree)):
        return None
    target, body = page.resolver(page.url).resolve(refresh[0])[0], page.tree.body
    says_little = len(body.text() if body else "") < _MAX_TEXT_OF_A_STUB
    return target if says_little and target != page.url else None


def _links(page: Source) -> list[PageLink]:
    """One for each target and kind."""
    resolve = page.page_resolver().resolve
    found: dict[tuple[str, str], PageLink] = {}
    seen, source, at, line = set[str](), page.text, 0, 1
    for node, written in references(page.tree, Kind.ALL):
        # Links come in the page's order, so the search for each starts at the one before.
        if (start := _offset_of(written, source, at)) >= 0:
            line, at = line + source.count("\n", at, start), start
        written, text, rel = written.partition("#")[0] or written[:1], "", ""
        kind = _KINDS.get(node.tag or "", "image")
        if kind == "link" and written in seen:
            continue
        if node.tag in ("a", "link"):
            rel = (node.attrs.get("rel") or "").lower()
            kind, text = ("link", "") if node.tag == "a" else _kind_of_link(node, rel)
        if kind == "link" and "nofollow" not in rel:
            seen.add(written)
        for url, _ in checkable([resolve(written)]):
            key = url, kind + text
            _, _, old_text, was_nofollow, first_line = found.get(key) or ("", "", "", True, line)
            text = text or old_text or _label(node, kind)
            found[key] = url, kind, text, was_nofollow and "nofollow" in rel, first_line
    return [*found.values(), *((url, "meta", "", False, 1) for url, _ in page.refresh_links())]


def _offset_of(written: str, source: str, start: int) -> int:
    """The spelling must follow an attribute's sign or quote, or a space in a srcset."""
    spelling, end = written.partition("&")[0], start + _MAX_GAP
    while (start := source.find(spelling, start + 1, end)) > 0:
        if source[start - 1] in "=\"'(" or source[start - 2 : start] == ", ":
            break
    return start


def _kind_of_link(node: LexborNode, rel: str) -> tuple[str, str]:
    if "alternate" in rel and (code := node.attrs.get("hreflang")):
        return "hreflang", code
    return next((kind for word, kind in _KINDS_BY_REL.items() if word in rel), "meta"), ""


def _label(node: LexborNode, kind: str) -> str:
    text = node.text() if kind == "link" else ""
    if not text.strip() and (image := node.css_first("[alt]")):
        text = image.attrs["alt"] or ""
    words = text[:_MAX_TEXT].split()
    return " ".join(words[:-1] if len(text) > _MAX_TEXT else words)  # The last may be cut in two.


def _text(node: LexborNode | None) -> str | None:
    if node is None:
        return None
    given = (node.attrs.get(name) for name in ("content", "href", "src"))
    return " ".join((node.text().strip() or next(filter(None, given), "")).split()) or None


def _problems(
    tree: LexborHTMLParser, cells: dict[str, Any], *, noindex: bool
) -> Iterator[tuple[str, str]]:
    for name in ("title", "lang") if noindex else ("title", "lang", "description"):
        if not cells[name]:
            yield f"no-{name}", ""
    if (cells["canonical"] or "").startswith("file:"):
        yield "bad-canonical", f"{cells['canonical']} is a local file"
    for node in select(tree, _LACKS_ALT):
        yield "no-alt", (node.attrs.get("src") or "").partition(",")[0]
    ids = Counter(filter(None, (node.id for node in select(tree, "[id]"))))
    yield from (("duplicate-id", each) for each, count in ids.items() if count > 1)
    for node in tree.css("head link[rel~=alternate i][hreflang][href]"):
        if not is_hreflang(code := node.attrs["hreflang"] or ""):
            yield "bad-hreflang", f"the code {code}"
    for node in tree.tags("script"):
        if (node.attrs.get("type") or "").strip().lower() == "application/ld+json":
            try:
                json.loads(node.text(), parse_int=str)
            except (ValueError, RecursionError) as error:
                yield "bad-json-ld", str(error)
