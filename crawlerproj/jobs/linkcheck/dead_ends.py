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
_NO_NAME = re.compile(r"^/[a-z]{2}(?=/)|/[a-z]{2}[-_][a-z]{2}(?=/|$)|/page/1/?$")
_INDEX = re.compile(r"(?:index|default|home|readme|main)(?:\.\w+)?")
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


def is_listing_for(url: str, new_url: str) -> bool:
    """Whether the new URL, with its fragment, is that of a section, and the old that of a page."""
    old, new = _names(url), _names(new_url)
    is_deep = "/" in split_url(url)[1].partition("?")[0].strip("/")
    if not old or old[-1] in new or len(new) > len(old) or not (new or is_deep):
        return False
    # A page that has moved mostly keeps a word of its name, perhaps in a host or a fragment.
    own_name = [name for name in new[-1:] if name not in old]
    rest = " ".join([new_url.partition("#")[2].lower(), split_url(new_url)[0].host, *own_name])
    if any(word[:5] in rest for word in re.findall(r"[^\W\d_]{3,}", old[-1])):
        return False
    is_generic = new and _LISTING.fullmatch(new[-1]) and not _LISTING.fullmatch(old[-1])
    is_higher = len(new) < len(old) and not (new and old[-1].isdigit() and new[-1] not in old)
    return bool(is_generic) or is_higher


def _names(url: str) -> list[str]:
    """The parts of its path that name a page or a section, and not a language or an index."""
    parts = _NO_NAME.sub("", split_url(url)[1].partition("?")[0].lower()).split("/")
    return [part.partition(".")[0] or part for part in parts if part and not _INDEX.fullmatch(part)]
