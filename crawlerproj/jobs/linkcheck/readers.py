"""What linkcheck takes from a body. These run in a worker, so they deal in plain tuples."""

from typing import Any

from crawlerproj.jobs.linkcheck.dead_ends import FOR_SALE
from crawlerproj.rules.css import css_links
from crawlerproj.rules.fragments import is_met
from crawlerproj.rules.links import Kind, anchors, checkable, targets
from crawlerproj.rules.logins import is_login_page
from crawlerproj.rules.positions import css_occurrences, html_occurrences, sitemap_occurrences
from crawlerproj.rules.sitemaps import locations
from crawlerproj.rules.urls import LinkResolver
from crawlerproj.workers.source import Source

Link = tuple[str, str]
"""A target and a fragment."""
Contents = tuple[tuple[str, ...], list[Link], str | None, bool]
"""The targets, the links with anchors to check, and the fields `anchors` and `is_wall`."""
_LARGEST_PARKING_PAGE = 100_000

_OCCURRENCES = {
    "page": html_occurrences,
    "style_sheet": css_occurrences,
    "sitemap": sitemap_occurrences,
}


def page(source: Source) -> Contents:
    names = anchors(source.tree)
    return _contents(source.url, source.links(Kind.ALL), names)


def outside_page(source: Source) -> Contents:
    contents = _contents(source.url, [], anchors(source.tree))
    is_parked = len(source.body) < _LARGEST_PARKING_PAGE and FOR_SALE.search(source.body)
    is_wall = bool(is_parked) or is_login_page(source.tree)
    return *contents[:3], is_wall


def style_sheet(source: Source) -> Contents:
    return _resolved(source.url, [each.reference for each in css_links(source.text)])


def sitemap(source: Source) -> Contents | str | None:
    """None if it is no sitemap, or else a string that says how it is not well formed."""
    try:
        listed = locations(source.body)
    except ValueError as error:
        return str(error)
    return None if listed is None else _resolved(source.url, [each.url for each in listed])


def occurrences(
    source: Source, form: str, to_targets: set[str], to_anchors: set[Link]
) -> list[tuple[Any, ...]]:
    def is_wanted(target: str, fragment: str) -> bool:
        return target in to_targets or (target, fragment) in to_anchors

    return [
        *map(tuple, _OCCURRENCES[form](source.body, source.content_type, source.url, is_wanted))
    ]


def _resolved(url: str, written: list[str]) -> Contents:
    return _contents(url, checkable(map(LinkResolver(url).resolve, written)), None)


def _contents(url: str, found: list[Link], names: list[str] | None) -> Contents:
    own = set(names or ())
    unmet = [link for link in found if link[1] and not (link[0] == url and is_met(link[1], own))]
    return targets(found), unmet, None if names is None else "\0".join(names), False
