"""Where other sites send a link to a page that they no longer have, or will not show."""

import re

from crawlerproj.jobs.linkcheck.missing import is_the_error_page
from crawlerproj.rules.logins import is_login_url
from crawlerproj.rules.urls import split_url

_HOME = re.compile(
    r"/(?:[a-z]{2}(?:[-_][a-z]{2,4})?(?:/|$))?(?:(?:index|home|default|main)(?:\.[a-z]+|/)?)?",
    re.IGNORECASE,
)
_PARKING_HOST = re.compile(
    r"^ww[0-9]+\.|(?:^|\.)(?:afternic|atom|bodis|buydomains|dan|domainmarket|hugedomains"
    r"|parkingcrew|sedo|sedoparking|forsale\.godaddy)\.[a-z]+$"
)
_INDEX = re.compile(r"(?:index|default|home|readme|main)(?:\.\w+)?|[a-z]{2}(?:[-_][a-z]{2,4})?")
_LISTING = re.compile(
    r"blogs?|news|articles|posts|stories|archives?|docs|documentation|help|support|resources"
    r"|library|products|shop|store|catalog(?:ue)?|categories|search|events|press"
)
FOR_SALE = re.compile(
    rb"domain\b[^<>]{0,60}\b(?:for sale|is parked|has expired)|buy this domain",
    re.IGNORECASE,
)


def is_home(url: str) -> bool:
    return _HOME.fullmatch(split_url(url)[1].partition("?")[0]) is not None


def is_dead_end(url: str, final_url: str) -> bool:
    """Judged by the URLs alone."""
    (origin, _), (final_origin, target) = split_url(url), split_url(final_url)
    if _PARKING_HOST.search(final_origin.host) or target.partition("?")[0] == "/lander":
        return not _PARKING_HOST.search(origin.host)
    if is_home(url):
        return False
    kinds = (is_home, is_login_url, is_the_error_page)
    return any(is_such(final_url) and not is_such(url) for is_such in kinds)


def is_listing_for(url: str, final_url: str) -> bool:
    """Whether the final URL is that of a whole section, where the first was that of one page."""
    old, new = _names(url), _names(final_url)
    is_deep = len(old) > 1 or (old and "?" in url)
    if not is_deep or old[-1] in new or len(new) > len(old):
        return False
    if not new:  # A section may well get a host of its own.
        return old[-1] not in split_url(final_url)[0].host
    is_generic = _LISTING.fullmatch(new[-1]) and not _LISTING.fullmatch(old[-1])
    return new[-1] in old[:-1] or bool(is_generic)


def _names(url: str) -> list[str]:
    """The parts of its path that name a page or a section, and not a language or an index."""
    parts = split_url(url)[1].partition("?")[0].lower().split("/")
    return [part.partition(".")[0] or part for part in parts if part and not _INDEX.fullmatch(part)]
