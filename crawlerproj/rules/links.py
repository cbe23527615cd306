"""Parses HTML, and finds the links that a browser would load or follow from it."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from enum import Flag, auto
from urllib.parse import unquote

from selectolax.lexbor import LexborCSSSelector, LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawlerproj.rules.css import css_links
from crawlerproj.rules.urls import Link, LinkResolver, join


class Kind(Flag):
    HYPERLINK = auto()
    """An href that leads to another document."""
    RESOURCE_HREF = auto()
    """An href that the page loads: a style sheet, an icon, an SVG symbol."""
    FRAME = auto()
    """A document that opens by itself: a frame or a meta refresh."""
    RESOURCE = auto()
    HREF = HYPERLINK | RESOURCE_HREF
    PAGE = HYPERLINK | FRAME
    LOADED = RESOURCE_HREF | RESOURCE
    ALL = HREF | FRAME | RESOURCE


_SOURCES: dict[str, tuple[str, ...]] = {
    "audio": ("src",),
    "embed": ("src",),
    "img": ("src", "srcset"),
    "input": ("src",),
    "object": ("data",),
    "script": ("src", "href", "xlink:href"),
    "source": ("src", "srcset"),
    "track": ("src",),
    "video": ("src", "poster"),
}
_SVG_HREF_TAGS = ("use", "image", "feImage")
LINK_TAGS = ("a", "area", "link", "frame", "iframe", "meta", "style", *_SVG_HREF_TAGS, *_SOURCES)
# These name a host to connect to early, or an endpoint that programs post to.
_RELS_WITHOUT_A_DOCUMENT = frozenset(
    "preconnect dns-prefetch pingback webmention edituri hub micropub microsub "  # noqa: SIM905
    "authorization_endpoint token_endpoint openid.server openid2.provider".split()
)
_RESOURCE_RELS = re.compile(r"stylesheet|icon|preload|prefetch|manifest|apple-touch")
_EMBEDDING_RELS = re.compile(r"stylesheet|icon|modulepreload")
_NOT_LINKS = ("mailto:", "tel:", "javascript:", "data:")
_SELECTORS = {
    Kind.HREF: "[href]",
    Kind.LOADED: ":is([src],[srcset],[style],[poster],[background],[href]:not(a),"
    "object,style,meta,link,template)",
    Kind.PAGE: ":is([href],frame,iframe,meta)",
    # Ruling out the commonest tags first saves a quarter of the time.
    Kind.ALL: ":is([href],[style],:not(span,p,div,li):is([src],[srcset],[poster],[background],"
    "object,style,meta,link,template))",
}
_PREVIEWS = frozenset(
    f"og:{kind}{end}" for kind in ("image", "video", "audio") for end in ("", ":url", ":secure_url")
) | {"twitter:image", "twitter:image:src"}
_BACKGROUND_TAGS = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th")
_SOURCES |= dict.fromkeys(_BACKGROUND_TAGS, ("background",)) | {"link": ("imagesrcset",)}
_MAX_SHADOW_DEPTH = 8
LAZY_SOURCES = ("data-src", "data-srcset", "data-lazy-src", "data-lazy-srcset", "data-original")
# Cloudflare's script turns these into mailto: links.
_OBFUSCATED_EMAIL = "/cdn-cgi/l/email-protection"
_SPACE = " \t\n\f\r"
_SRCSET_CANDIDATE = re.compile(rf"[{_SPACE},]*+([^{_SPACE}]+)(?:(?<!,)(?:[^,(]+|\([^)]*\)?)*+)?")
_REFRESH = re.compile(r"\s*[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*=\s*)?(.+)", re.I | re.S)
_SELF_CLOSED = re.compile(
    rb"<(script|style|title|textarea|iframe|template)\b[^<>]*+(?<=/)>", re.IGNORECASE
)
_FORMATTING = re.compile(
    rb"<(?=(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)\s)", re.IGNORECASE
)
_PLAIN_SPAN = re.compile(r'<span class="[^"<>]*+">([^<>]*+)</span>')
_MANY_UNCLOSED = 250
_selector = LexborCSSSelector()  # type: ignore[no-untyped-call]


def parse_html(html: str | bytes, content_type: str = "") -> LexborHTMLParser:
    """Bytes must be valid UTF-8."""
    data = html.encode(errors="ignore") if isinstance(html, str) else html
    if "xhtml" in content_type.lower():
        # An HTML parser would take everything after <script/> for the script's text.
        data = _SELF_CLOSED.sub(rb"\g<0></\1>", data)
    tags = data.count(b"<")
    if tags > _MANY_UNCLOSED and tags - 2 * data.count(b"</") > _MANY_UNCLOSED:
        # The parser reopens every unclosed <font> in each later paragraph, in quadratic memory.
        data = _FORMATTING.sub(b"<x-", data)
    return LexborHTMLParser(data, options=LexborDocumentOptions.WO_EVENTS)


def without_plain_spans(html: str) -> str:
    """Keeps their text. They are half the tree of highlighted code, and no link or anchor."""
    return "".join(_PLAIN_SPAN.split(html))


def select(tree: LexborHTMLParser, query: str) -> list[LexborNode]:
    """This is faster than `tree.css`, which sets up a selector engine for each tree."""
    return _selector.find(query, tree.root) if tree.root is not None else []


def base_url(tree: LexborHTMLParser, url: str) -> str:
    """The first <base href> governs the whole page, wherever it stands."""
    for node in tree.tags("base"):
        if "href" in node.attrs:
            try:
                base = join(url, node.attrs["href"] or "")
            except ValueError:
                return url
            return url if base.startswith(("javascript:", "data:")) else base
    return url


def references(
    tree: LexborHTMLParser, kinds: Kind, depth: int = 0
) -> Iterator[tuple[LexborNode, str]]:
    """Each link as written, with its element, in document order. `kinds` is a key of _SELECTORS."""
    takes_all, maps = kinds is Kind.ALL, None
    with_links = takes_all or Kind.HYPERLINK in kinds
    with_styles = takes_all or Kind.RESOURCE in kinds
    for node in select(tree, _SELECTORS[kinds]):
        tag, attributes = node.tag or "", node.attributes
        if tag == "a" and "href" in attributes:
            if with_links:
                yield node, attributes["href"] or ""
        elif tag == "template":
            if "shadowrootmode" in attributes and depth < _MAX_SHADOW_DEPTH:
                content = (node.html or "").replace("<template", "<div", 1)
                yield from references(parse_html(content), kinds, depth + 1)
        else:
            for kind, reference in _references_of(node, tag, attributes):
                if takes_all or kind in kinds:
                    yield node, reference
            if takes_all and (name := (attributes.get("usemap") or "").partition("#")[2]):
                maps = maps or {each.attrs.get("name") for each in tree.tags("map")}
                if name not in maps:
                    yield node, f"#{name}"
        if with_styles and (style := attributes.get("style")):
            for link in css_links(style):
                yield node, link.reference


def lazy_references(tree: LexborHTMLParser, html: str) -> Iterator[tuple[LexborNode, str]]:
    """What a script is to load once its element comes into view."""
    for name in filter(html.__contains__, LAZY_SOURCES):
        for node in select(tree, f":is(img, source, video, audio, iframe)[{name}]"):
            value = node.attrs[name] or ""
            for url in filter(None, srcset_urls(value) if name.endswith("srcset") else [value]):
                yield node, url


def links(tree: LexborHTMLParser, kinds: Kind, resolver: LinkResolver) -> list[Link]:
    """One link for each distinct spelling, in document order."""
    written = dict.fromkeys([reference for _, reference in references(tree, kinds)])
    return checkable(map(resolver.resolve, written))


def checkable(resolved: Iterable[Link]) -> list[Link]:
    return [
        link
        for link in resolved
        if (link[0][:1] == "h" or not link[0].lower().startswith(_NOT_LINKS))
        and not link[0].endswith(_OBFUSCATED_EMAIL)
    ]


def targets(found: list[Link]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([target for target, _ in found]))


def embeds(node: LexborNode) -> bool:
    """Whether the element loads an image, a script or a style sheet, and never a page."""
    if node.tag == "link":
        return _EMBEDDING_RELS.search((node.attrs.get("rel") or "").lower()) is not None
    if node.tag == "meta":
        return "image" in (node.attrs.get("property") or node.attrs.get("name") or "")
    return node.tag not in ("a", "area", "frame", "iframe", "object", "embed", "use")


def anchors(tree: LexborHTMLParser) -> list[str]:
    names = [node.id for node in select(tree, "[id]")]
    names += [node.attrs["name"] for node in select(tree, "a[name]")]
    return [name for name in names if name]


def srcset_urls(srcset: str) -> list[str]:
    """A comma separates candidates only at the end of a URL or after its descriptors."""
    candidates = _SRCSET_CANDIDATE.finditer(srcset.rstrip(_SPACE + ","))
    return [match[1].rstrip(",") for match in candidates]


def refresh_url(content: str) -> str | None:
    if not (match := _REFRESH.match(content)):
        return None
    url = match[1]
    return url[1:].partition(url[0])[0] if url[0] in "'\"" else url


def stub_of(tree: LexborHTMLParser) -> tuple[str, bool] | None:
    """The target of a meta refresh, as written, and whether a script passes the fragment on."""
    for node in tree.tags("meta"):
        refreshes = (node.attrs.get("http-equiv") or "").lower() == "refresh"
        if refreshes and (target := refresh_url(node.attrs.get("content") or "")):
            return target, any(".hash" in script.text() for script in tree.tags("script"))
    return None


def _references_of(
    node: LexborNode, tag: str, attributes: Mapping[str, str | None]
) -> Iterator[tuple[Kind, str]]:
    if tag == "link":
        rel = (attributes.get("rel") or "").lower()
        # A reverse link, such as rev="made", names something that points to this page.
        leads_nowhere = (
            _RELS_WITHOUT_A_DOCUMENT.issuperset(rel.split()) if rel else "rev" in attributes
        )
        if (href := attributes.get("href")) and not leads_nowhere:
            yield Kind.RESOURCE_HREF if _RESOURCE_RELS.search(rel) else Kind.HYPERLINK, href
    if tag in _SOURCES:
        for name in _SOURCES[tag]:
            if value := attributes.get(name):
                for url in srcset_urls(value) if name.endswith("srcset") else (value,):
                    yield Kind.RESOURCE, url
    elif tag in ("a", "area", *_SVG_HREF_TAGS):
        if href := attributes.get("href") or attributes.get("xlink:href"):
            yield Kind.RESOURCE_HREF if tag in _SVG_HREF_TAGS else Kind.HYPERLINK, href
    elif tag in ("frame", "iframe"):
        if (source := attributes.get("src")) and source.strip().lower() != "about:blank":
            yield Kind.FRAME, source
    elif tag == "meta":
        refreshes = (attributes.get("http-equiv") or "").lower() == "refresh"
        if refreshes and (target := refresh_url(attributes.get("content") or "")):
            yield Kind.FRAME, target
        is_preview = (attributes.get("property") or attributes.get("name")) in _PREVIEWS
        if is_preview and (content := attributes.get("content")):
            yield Kind.RESOURCE, content
    elif tag == "style":
        for link in css_links(node.text()):
            yield Kind.RESOURCE, link.reference


# These stand among the anchors of a page whose ids only a build can tell.
ANY_ANCHOR = "\1any"
SIMILAR_ANCHORS = "\1similar"
_LINES = re.compile(r"(L?)([0-9]{1,9})(?:C[0-9]+)?(?:-L?([0-9]{1,9})(?:C[0-9]+)?)?")


def needed_anchor(fragment: str) -> str | None:
    """Returns None if a browser or the page's script handles the fragment without an anchor."""
    name = fragment.partition(":~:")[0]
    return None if not name or name[0] in "/!" or name.lower() == "top" else name


def has_anchor(fragment: str, anchors: Container[str]) -> bool:
    """Like a browser, this tries the fragment as written and then percent-decoded."""
    if fragment in anchors:
        return True
    name = needed_anchor(fragment)
    if name is None or name in anchors or unquote(name) in anchors:
        return True
    # Pages of source code have an anchor for each line, and a script that marks a range of them.
    lines = _LINES.fullmatch(name)
    return lines is not None and all(f"{lines[1]}{end}" in anchors for end in (lines[2], lines[3]))


def last_line_of(fragment: str) -> int | None:
    """GitHub points into a source file with a fragment such as L10-L20."""
    lines = _LINES.fullmatch(fragment)
    return max(int(lines[2]), int(lines[3] or 0)) if lines and lines[1] else None
