"""What the spiders take from a body. These run in a worker, which need not load Scrapy for them."""

from functools import cache
from time import monotonic

from crawlerproj.parsing.source import Source
from crawlerproj.rules.base_tag import ExistingBase, existing_base
from crawlerproj.rules.grep import Matcher
from crawlerproj.rules.links import Kind, references
from crawlerproj.rules.robots_meta import Wishes, wishes
from crawlerproj.rules.rurl import scan
from crawlerproj.rules.text import ascii_compatible
from crawlerproj.rules.visible_text import visible_text

_matcher = cache(Matcher)


def rurls(source: Source, *, https: bool) -> tuple[str, ...]:
    data = ascii_compatible(source.body, source.content_type)
    return tuple(dict.fromkeys(scan(data, https=https)))


def searched(
    page: Source,
    pattern: str,
    *,
    regex: bool,
    ignore_case: bool,
    invert: bool,
    list_urls: bool,
    visible_only: bool,
    with_links: bool,
) -> tuple[tuple[str, ...], bytes | None]:
    """The page's links and, if it gives output, the text to take the lines from."""
    links = page.targets(Kind.HREF) if with_links and page.is_html else ()
    text = visible_text(page.tree) if visible_only and page.is_html else page.text
    matcher = _matcher(pattern, regex=regex, ignore_case=ignore_case)
    if list_urls:
        return links, b"" if any(matcher.select(text)) != invert else None
    return links, text.encode() if any(matcher.select(text, invert=invert)) else None


def mirrored(
    page: Source, robots_headers: list[str], crawler: str | None
) -> tuple[tuple[str, ...], tuple[bool, bool], ExistingBase | None]:
    """The page's links, its noindex and nofollow wishes towards `crawler`, and its <base>."""
    base = existing_base(page.body, page.content_type, page.url)  # First, so one tree at a time.
    asked = wishes(page.tree, robots_headers, crawler) if crawler is not None else Wishes()
    return page.targets(Kind.PAGE), (asked.noindex, asked.nofollow), base


def counted(page: Source) -> tuple[int, float]:
    """The number of links, and the seconds that it took to find them."""
    started = monotonic()
    count = sum(1 for _ in references(page.tree, Kind.HREF)) if page.is_html else 0
    return count, monotonic() - started
