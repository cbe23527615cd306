"""What a URL's shape and a page's own hints say about whether it is one of endlessly many."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.rules.links import select
from crawlerproj.rules.mentions import unmarked
from crawlerproj.rules.patterns import lazy_compile
from crawlerproj.rules.robots_meta import robots_directives
from crawlerproj.rules.urls import LinkResolver, has_asset_name, split_url

_CALENDAR = r"(?:cal(?:endar)?|date|day|week|month|year)s?"
_YEAR, _MONTH = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(?<!\d)(?:{_YEAR}(?:[/-](?:{_MONTH}|W\d\d|{_MONTH_NAME})|(?:0[1-9]|1[0-2])(?:[0-3]\d)?)"
    rf"|(?:{_MONTH}|\b{_MONTH_NAME})[/-]{_YEAR})(?!\d)"
)
_DATED_PATH = lazy_compile(
    rf"(?:{_DATE}|/{_CALENDAR}[/-]-?\d+|/(?:archive|event)s?/{_YEAR}\b)(?:[/-]\d\d?\b)*",
    re.IGNORECASE,
)
_DATED_PAIR = lazy_compile(rf"(?:[ymdw]|(?:\w*[_-])?{_CALENDAR})=|.*{_DATE}", re.IGNORECASE)
_PAGER = r"_?(?:\w*page|paged|pagenum|pg|offset|start|skip|next)"
_PAGED = lazy_compile(rf"[?&/]{_PAGER}[=/-](-?\d{{1,6}})(?!\w)", re.IGNORECASE)
_CURSOR = lazy_compile(
    r"[?&]_?(?:after|before|cursor|next|page_?token)=[^&/%]+(?:&|$)", re.IGNORECASE
)
_PAGE_NUMBER = lazy_compile(r"(?:^[^&=]+=(?=\d+$)|(?:^|&)p=)(\d{1,6})(?![^&])")
_ARRANGING = lazy_compile(r"(?:\w*(?:sort|order|size|limit)\w*|o|dir)=", re.IGNORECASE)
# Timestamps and tokens are different on every page, so a new one shows nothing.
_VOLATILE = lazy_compile(r"\d{9}|(?=[^\W_]{0,15}\d)[^\W_]{16}")
is_id = re.compile(r"(?:\w*_)?(?:id|title|name|slug|p)=", re.IGNORECASE).match
is_pager = re.compile(rf"{_PAGER}=", re.IGNORECASE).match
_NUMBER = lazy_compile(r"-?\d+")
# A time of day or a decimal number is one word, so that a clock brings few new ones.
_WORD = lazy_compile(r"\w+(?:[.:,/-]\d\w*)*")
_PAGE_END = lazy_compile(r"(?:(?:/index)?\.(?:html?|php)|/)?(?=\?|$)")
_IN_HEAD = "meta[name=robots i], link[rel~=canonical i][href]"
_DEEP = 4
_FEW_LINKS = 3
_MAX_FOLDERS = 12
_MAX_PATH = 200

Hints = tuple[bool, str, tuple[str, ...], str]
"""Whether a page says nofollow, its canonical URL, its nofollow links, and its distinct words."""


class Variation(NamedTuple):
    family: str
    """What it is a variation of: its path without numbers, or the first folder of a long path."""
    shape: str
    """The family, and the names of the parameters."""
    values: tuple[str, ...]
    """What may name a page: its path, then its parameters without dates, orders and the like."""
    ids: frozenset[str]
    """Those values that surely do: the path, a lone parameter, and one with a name such as id."""
    is_dated: bool
    is_paged: bool
    """It may be a later page of a list, in any language."""


def may_multiply(url: str) -> bool:
    """Whether it has a query, or a path such as those of calendars, facets and growing links."""
    if "?" in url:
        return True
    path = url[url.find("/", len("https://")) :]
    return not has_asset_name(url) and (_has_position(path) or _is_deep(path))


def _has_position(path: str) -> bool:
    return bool(_DATED_PATH.search(path) or _PAGED.search(path))


def _is_deep(path: str) -> bool:
    """Static sites have deep files too, so a file's name counts only after repeated folders."""
    if path.count("/") < _DEEP:
        return False
    folders = path.strip("/").split("/")
    is_growing = len(set(folders)) < len(folders) - 1
    return is_growing or (len(folders) >= _DEEP and "." not in folders[-1])


def is_arrangement(pair: str) -> bool:
    """Whether a parameter, as name=value, gives a date, an order or a list's length."""
    return bool(_DATED_PAIR.match(pair) or _ARRANGING.match(pair))


def variation_of(url: str) -> Variation:
    origin, target = split_url(url)
    path, _, query = target.partition("?")
    is_dated, values, names = bool(_DATED_PATH.search(path)), [path], set()
    family = origin.authority + _NUMBER.sub("N", path)
    if _has_position(path) or _is_deep(path):
        folders = _PAGED.sub("", _DATED_PATH.sub("/", path)).split("/")[:_MAX_FOLDERS]
        # The same words in another order, or repeated, name no other page. Numbers may.
        numbers = [*filter(str.isdigit, folders)]
        values = ["/".join([*sorted(set(folders) - set(numbers)), *numbers[:_DEEP]])]
        family = "/".join(family.split("/")[:2]) + "/*"
    for pair in filter(None, query.split("&")):
        names.add(name := _NUMBER.sub("N", pair.partition("=")[0]))
        is_dated |= bool(_DATED_PAIR.match(pair))
        names_no_page = is_arrangement(pair) or _PAGED.match(f"&{pair}") or _VOLATILE.search(pair)
        values.append(f"{values[0]}?{name if names_no_page and not is_id(pair) else pair}")
    shape = f"{family}?{'&'.join(f'{name}=' for name in sorted(names))}" if names else family
    values = [origin.authority + each for each in values]
    ids = [each for each in values[1:] if len(values) == 2 or is_id(each.partition("?")[2])]
    numbers = [*_PAGED.findall(target), *_PAGE_NUMBER.findall(query)]
    is_paged = bool(_CURSOR.search(target)) or any(int(each) > 1 for each in numbers)
    return Variation(family, shape, tuple(values), frozenset([values[0], *ids]), is_dated, is_paged)


def read_hints(
    tree: LexborHTMLParser, url: str, text: str, resolver: Callable[[], LinkResolver]
) -> Hints | None:
    """None for an ordinary page. This removes scripts from the tree, so call it last."""
    is_nofollow, canonical, marked, words = False, "", set[str](), ""
    links = select(tree, "a[rel~=nofollow i][href]") if "nofollow" in text else []
    for node in links + (tree.head.css(_IN_HEAD) if tree.head else []):
        if node.tag == "meta":
            is_nofollow = robots_directives(tree, (), "robots")["nofollow"]
        elif node.tag == "a":
            marked.add(unmarked(node.attrs["href"] or ""))
        elif not canonical:
            canonical = resolver().resolve(unmarked(node.attrs["href"] or ""))[0]
    if not canonical.startswith("http") or _page_name(canonical) == _page_name(url):
        canonical = ""
    nofollow = _only_nofollow(tree, url, text, marked, resolver()) if marked else ()
    if not (is_nofollow or canonical or nofollow or may_multiply(url)):
        return None
    if "?" in url or _has_position(split_url(url).target):
        tree.strip_tags(["script", "style", "template"])
        visible = tree.root.text(separator=" ") if tree.root else ""
        words = " ".join(sorted({*_WORD.findall(visible.lower()), *_pictures(tree)}))
    return is_nofollow, canonical, nofollow, words


def _pictures(tree: LexborHTMLParser) -> Iterator[str]:
    """The path of each image file, as one word that starts with a slash."""
    for node in tree.tags("img"):
        source = unmarked(node.attrs.get("data-src") or node.attrs.get("src") or "")
        if (path := source.partition("?")[0]) and not path.startswith("data:"):
            yield "/" + "".join(path.lstrip("./").split())[-_MAX_PATH:]


def _page_name(url: str) -> str:
    """It leaves out the host, as on a staging site, and what a redirect commonly adds or drops."""
    return _PAGE_END.sub("", "/" + "".join(url.lower().split("/", 3)[3:]), count=1)


def _only_nofollow(
    tree: LexborHTMLParser, url: str, text: str, marked: set[str], resolver: LinkResolver
) -> tuple[str, ...]:
    """The site's URLs that the page links to with nofollow, and nowhere without it."""
    resolve, origin = resolver.resolve, split_url(url).origin.text
    own = {each: link for each in marked if (link := resolve(each)[0]).startswith(origin)}
    urls = set(own.values())
    # A search of the text is faster than resolving every link, if there are few to search for.
    if len(own) > _FEW_LINKS or any(text.count(each) != 1 for each in own):
        plain = {it.attrs["href"] or "" for it in select(tree, "a[href]:not([rel~=nofollow i])")}
        urls -= {resolve(unmarked(each))[0] for each in plain}
    return tuple(sorted(urls))
