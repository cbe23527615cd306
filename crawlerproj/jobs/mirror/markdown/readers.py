"""Turns a page into Markdown. Parser processes import this, so it must not load Scrapy."""

import re
from html import escape
from uuid import uuid4

import anydoc
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.inputs.formats import FORMATS, document_format, module_of
from crawlerproj.inputs.markdown import rendered, without_front_matter
from crawlerproj.inputs.source import Source
from crawlerproj.rules import boilerplate
from crawlerproj.rules.boilerplate import Boilerplate, Measure, body_of, texts_of, title_of
from crawlerproj.rules.links import parse_html
from crawlerproj.rules.selection import selected
from crawlerproj.rules.urls import Link, LinkResolver

# Whether a link stays absolute is known only when every page has its name.
MARK = "\0"
"""The number of each link stands between two of these."""
_PLACEHOLDER = f"https://{uuid4().hex}.invalid/"
_KEPT_SCHEMES = ("http://", "https://", "mailto:", "tel:", "ftp:")
_PERMALINK_SIGNS = ("¶", "#", "§", "🔗", "")
_NO_BOILERPLATE: Boilerplate = (set(), set(), set())
_OPTIONS = ConversionOptions(
    extract_metadata=False,
    compact_tables=True,
    autolinks=False,
    escape_asterisks=True,
    escape_underscores=True,
    escape_misc=True,
    sup_symbol="^",
    preprocessing=PreprocessingOptions(enabled=False),
)
# The page's own backslashes are hidden meanwhile, so that those in code stay as they are.
_BACKSLASH = "\U0010fffd"
_NEEDLESS_ESCAPE = re.compile(
    r"(?m)(^[ >]*(?:\d+\\[.)] |\\.))"
    r"|\\([-+=#.)]|(?<!~\\)~(?!\\~)|&(?!#?\w+;)|(?<=[^\W_]\\)_(?=[^\W_]))"
)

Converted = tuple[str, str, list[Link]]
"""A title, Markdown with numbered placeholders for its links, and those links."""


def distinct_texts(page: Source) -> set[str]:
    return set(texts_of(body_of(page.tree)))


def measure(page: Source, shared: set[str]) -> list[Measure]:
    return boilerplate.measure(body_of(page.tree), shared)


def to_markdown(page: Source, site: Boilerplate | None, select: str | None) -> Converted | None:
    """None if `select` matches nothing. Without `site`, the page is judged alone."""
    if format := document_format(page.url, page.media_type):
        page.tree, site, select = parse_html(_html_of(page, format)), _NO_BOILERPLATE, None
    tree, title, resolver = page.tree, title_of(page.tree), page.page_resolver()
    if not select:
        parts = _main_content(tree, title, site)
    elif parts := selected(tree, select):
        tree.strip_tags(["script", "style", "svg"])
    else:
        return None
    chosen = {part.mem_id for part in parts}
    for node in tree.css("pre a, pre pre, summary:has(h1, h2, h3, h4, h5, h6, div, p)"):
        if node.mem_id not in chosen:
            node.unwrap()
    links = _take_links(parts, resolver)
    html = "".join(map(_as_block, parts)) if select else "".join(part.html or "" for part in parts)
    text = convert(html.replace("\\", _BACKSLASH), _OPTIONS).content or ""
    text = _NEEDLESS_ESCAPE.sub(r"\1\2", text).replace(f"!{_BACKSLASH * 2}[", "\\![")
    text = text.replace(_BACKSLASH, "\\")
    text = re.sub(rf"{_PLACEHOLDER}(\d+)/", rf"{MARK}\1{MARK}", text.replace(MARK, ""))
    return title, text.strip(), links


def _as_block(part: LexborNode) -> str:
    tag = "table" if part.tag in ("tr", "thead", "tbody", "tfoot") else "div"
    return f"<{tag}>{part.html}</{tag}>"


def _main_content(tree: LexborHTMLParser, title: str, site: Boilerplate | None) -> list[LexborNode]:
    if not (body := body_of(tree)):
        return []
    if not (site and boilerplate.remove_boilerplate(body, title, site)):
        from trafilatura import extract  # Its import takes half a second.

        if extracted := extract(tree.html, include_comments=False):
            boilerplate.keep_only(body, extracted)
    return [body]


def _take_links(parts: list[LexborNode], resolver: LinkResolver) -> list[Link]:
    """Puts a numbered placeholder where each link was."""
    links: list[Link] = []
    for node in [each for part in parts for each in part.css("a[href], img, iframe, video, audio")]:
        name, attributes = "href" if node.tag == "a" else "src", node.attrs
        written = attributes.get("data-src") or attributes.get(name) or ""
        if written.startswith("#") and node.text(strip=True) in _PERMALINK_SIGNS:
            node.decompose(recursive=False)
        elif written and (link := resolver.resolve(written))[0].startswith(_KEPT_SCHEMES):
            attributes[name] = f"{_PLACEHOLDER}{len(links)}/"
            links.append(link)
            if (
                node.tag == "a"
                and (before := node.prev)
                and (before.text_content or "")[-1:] == "!"
            ):
                node.insert_before(_BACKSLASH * 2)  # Unless it is escaped, a ! would make an image.
            if "title" in attributes:
                del attributes["title"]
        else:
            node.unwrap(delete_empty=True)
    return links


def _html_of(document: Source, format: str) -> str:
    parsed, tag = module_of(format).parse(document), "p" if format == "pdf" else "pre"
    body = "".join(f"<{tag}>{escape(text)}</{tag}>" for text in parsed.texts)
    if format == "markdown" or FORMATS[format].module == "office":
        text = parsed.text if format == "markdown" else anydoc.to_markdown_bytes(document.body)
        body = rendered(without_front_matter(text))
    return f"<title>{escape(parsed.title)}</title>{body}"
