"""What audit takes from a body. This runs in a parser process, so it must not load Scrapy."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode
from xxhash import xxh3_128_hexdigest

from crawlerproj.inputs.formats import module_of
from crawlerproj.inputs.source import Source
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.audit import is_hreflang
from crawlerproj.rules.links import Kind, checkable, references, select, stub_of
from crawlerproj.rules.robots_meta import robots_directives
from crawlerproj.rules.variations import read_hints

PageLink = tuple[str, str, str, bool, int]
"""A target, its kind, its text, whether it is nofollow, and its line."""
LOADED_KINDS = ("image", "script", "style", "frame", "media", "css")
_KINDS = {"a": "link", "area": "link", "frame": "frame", "iframe": "frame", "meta": "meta"}
_KINDS |= {"script": "script"} | dict.fromkeys(
    ("audio", "video", "track", "embed", "object"), "media"
)
_LACKS_ALT = (
    "img:not([alt], [title], [aria-label], [aria-labelledby], [role=none], [role=presentation], "
    "[aria-hidden=true], [aria-hidden=true] *, noscript *)"
)
_MAX_TEXT = 200
_MAX_GAP = 500_000


def read_file(source: Source, format: str) -> dict[str, Any]:
    """For a style sheet or a sitemap. Returns fields of `Content`."""
    try:
        parsed = module_of(format).parse(source)
    except ValueError as error:
        raise FetchError(Reason.BAD_REPLY, str(error)) from None
    urls = dict.fromkeys(url for url, _ in parsed.links()) if parsed else ()
    return {
        "format": format if parsed else "",
        "links": [(url, format, "", False, 1) for url in urls],
    }


def read_page(page: Source, robots_headers: list[str], extract: list[str]) -> dict[str, Any]:
    """Returns fields of `Content`, and `hints`."""
    tree, html = page.tree, page.tree.root
    links = _links(page)
    found: dict[str, Any] = {
        "title": _text(tree.css_first("title:not(svg *)")),
        "description": _text(tree.css_first("meta[name=description i]")),
        "h1": _text(tree.css_first("h1")),
        "lang": (html and (html.attrs.get("lang") or html.attrs.get("xml:lang") or "").strip())
        or None,
        "canonical": next((url for url, kind, *_ in links if kind == "canonical"), None),
    }
    # Google's own name counts too, since the question is whether the page will be indexed.
    noindex = robots_directives(tree, robots_headers, "googlebot")["noindex"]
    # A page that refreshes itself to another URL, and says little, is a redirect.
    stub = page.resolver(page.url).resolve(refresh[0])[0] if (refresh := stub_of(tree)) else None
    is_stub = stub not in (None, page.url) and len(tree.body.text() if tree.body else "") < 1000
    found["refresh"] = stub if is_stub else None
    problems = [] if is_stub else [*_problems(tree, found, noindex=noindex)]
    extracted = [_text(tree.css_first(css)) for css in extract]
    hints = read_hints(tree, page.url, page.text, page.page_resolver)
    tree.strip_tags(["script", "style", "template"])
    words = tree.body.text(separator=" ").split() if tree.body else []
    # Pages that are mostly pictures differ in those.
    images = [url for url, kind, *_ in links if kind in ("image", "media", "frame")]
    digest = (
        xxh3_128_hexdigest(" ".join(words + images).encode(errors="replace")) if words else None
    )
    found |= {"indexable": not (noindex or is_stub), "words": len(words), "digest": digest}
    return {
        "cells": found,
        "links": links,
        "problems": problems,
        "extracted": extracted,
        "hints": hints,
    }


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
            old = found.get(key := (url, kind + text))
            text = text or (old and old[2]) or _label(node, kind)
            found[key] = (
                url,
                kind,
                text,
                "nofollow" in rel and (not old or old[3]),
                old[4] if old else line,
            )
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
    kinds = {"canonical": "canonical", "stylesheet": "style", "icon": "image", "module": "script"}
    kinds |= dict.fromkeys(("preload", "manifest"), "media")
    return next((kind for word, kind in kinds.items() if word in rel), "meta"), ""


def _label(node: LexborNode, kind: str) -> str:
    text = node.text() if kind == "link" else ""
    if not text.strip() and (image := node.css_first("[alt]")):
        text = image.attrs["alt"] or ""
    return " ".join(text[:_MAX_TEXT].split()[: -1 if text[_MAX_TEXT:] else None])


def _text(node: LexborNode | None) -> str | None:
    if node is None:
        return None
    given = (node.attrs.get(name) for name in ("content", "href", "src"))
    return " ".join((node.text().strip() or next(filter(None, given), "")).split()) or None


def _problems(
    tree: LexborHTMLParser, found: dict[str, Any], *, noindex: bool
) -> Iterator[tuple[str, str]]:
    for name in ("title", "lang") if noindex else ("title", "lang", "description"):
        if not found[name]:
            yield f"no-{name}", ""
    if (found["canonical"] or "").startswith("file:"):
        yield "bad-canonical", f"{found['canonical']} is a local file"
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
