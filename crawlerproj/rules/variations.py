"""What a URL's shape and a page's own hints say about whether it is one of endlessly many."""

import re
from collections.abc import Callable
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.rules.links import base_url, select
from crawlerproj.rules.mentions import unmarked
from crawlerproj.rules.robots_meta import robots_directives
from crawlerproj.rules.urls import LinkResolver, has_asset_name, split_url

_CALENDAR = r"cal(?:endar)?|date|day|week|month|year"
_DATE = r"(?<!\d)(?:\d{4}[/-]W?\d\d?|\d\d?[/-]\d{4}|(?:19|20)\d\d[01]\d(?:[0-3]\d)?)(?![\d.])"
_DATED_PATH = re.compile(rf"{_DATE}|/(?:{_CALENDAR})s?[/-]-?\d", re.IGNORECASE)
_DATED_PAIR = re.compile(rf"[ymdw]=.*|[^=]*(?:{_CALENDAR})[^=]*=.*|.*=.*{_DATE}.*", re.IGNORECASE)
_PAGER = r"_?(?:\w*page|paged|pagenum|pg|offset|start|skip|next)"
_PAGED = re.compile(rf"[?&/]{_PAGER}[=/]-?\d{{1,6}}(?!\w)", re.IGNORECASE)
# Timestamps and tokens are different on every page, so a new one shows nothing.
_VOLATILE = re.compile(r"\d{9}|(?=[^\W_]*\d)[^\W_]{16}")
_DIGITS = re.compile(r"-?\d+")
_DEEP = 4
_MAX_SEGMENTS = 12

Hints = tuple[bool, str, tuple[str, ...], str]
"""Whether a page says nofollow, its canonical URL, its nofollow links, and its distinct words."""


class Variation(NamedTuple):
    family: str
    """What it is a variation of: its path without numbers, or the first folder of a long path."""
    shape: str
    """The family, and the names of the parameters."""
    values: tuple[str, ...]
    """The parameters and folders that may name a page. Dates and page numbers do not."""
    is_dated: bool
    is_paged: bool


def may_multiply(url: str) -> bool:
    """Whether it has a query, or a path such as those of calendars, facets and growing links."""
    return "?" in url or _has_open_path(split_url(url).target)


def _has_open_path(path: str) -> bool:
    if _DATED_PATH.search(path) or _PAGED.search(path):
        return True
    if path.count("/") < _DEEP:
        return False
    folders = path.strip("/").split("/")
    is_growing = len(set(folders)) < len(folders) - 1
    return is_growing or (len(folders) >= _DEEP and "." not in folders[-1])


def variation_of(url: str) -> Variation:
    origin, target = split_url(url)
    path, _, query = target.partition("?")
    is_dated, values, names = bool(_DATED_PATH.search(path)), [path], set()
    family = shape = origin.authority + _DIGITS.sub("N", path)
    if _has_open_path(path) and not has_asset_name(path):
        folders = _PAGED.sub("", _DATED_PATH.sub("", path)).split("/")
        values = [each for each in folders[:_MAX_SEGMENTS] if not (is_dated and each.isdigit())]
        family = shape = "/".join(family.split("/")[:2]) + "/*"
    for pair in filter(None, query.split("&")):
        name = _DIGITS.sub("N", pair.partition("=")[0])
        names.add(name)
        is_dated |= (is_date := bool(_DATED_PAIR.fullmatch(pair)))
        is_position = is_date or _PAGED.match(f"&{pair}") or _VOLATILE.search(pair)
        values.append(f"{path}?{name if is_position else pair}")
    if names:
        shape += "?" + "&".join(f"{name}=" for name in sorted(names))
    values = [f"{family} {each}" for each in values]
    return Variation(family, shape, tuple(values), is_dated, bool(_PAGED.search(target)))


def read_hints(
    tree: LexborHTMLParser, url: str, text: str, resolver: Callable[[str], LinkResolver]
) -> Hints | None:
    """None for an ordinary page. This removes scripts from the tree, so call it last."""
    is_nofollow, canonical, marked, words = False, "", list[str](), ""
    named = tree.head and tree.head.css_first("link[rel~=canonical i][href]")
    has_nofollow = "nofollow" in text or "NOFOLLOW" in text
    if named or has_nofollow:
        resolve = resolver(base_url(tree, url)).resolve
        canonical = resolve(unmarked(named.attrs["href"] or ""))[0] if named else ""
    if has_nofollow:
        is_nofollow = robots_directives(tree, (), "robots")["nofollow"]
        marked, plain = (
            [resolve(unmarked(node.attrs["href"] or ""))[0] for node in select(tree, query)]
            for query in ("a[href][rel~=nofollow i]", "a[href]:not([rel~=nofollow i])")
        )
        marked = sorted(set(marked).difference(plain))
    if is_variation := may_multiply(url):
        tree.strip_tags(["script", "style", "template"])
        visible = tree.root.text(separator=" ") if tree.root else ""
        words = " ".join(sorted(set(re.findall(r"\w+(?:[.:,/-]\d\w*)*", visible.lower()))))
    # A staging site names its pages on the public host.
    if canonical.split("/", 3)[3:] == url.split("/", 3)[3:]:
        canonical = ""
    is_ordinary = not (is_variation or is_nofollow or canonical or marked)
    return None if is_ordinary else (is_nofollow, canonical, tuple(marked), words)
