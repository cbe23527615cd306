"""audit's columns and rules, the gravest first."""

import re
from typing import NamedTuple

COLUMNS = (
    *("url", "status", "type", "bytes", "seconds", "depth", "title", "description", "h1", "lang"),
    *("canonical", "indexable", "words", "links_in", "links_out", "problems"),
)


class AuditRule(NamedTuple):
    why: str
    advice: str
    fails: bool = False


RULES = {
    "error-page": AuditRule(
        "A linked URL fails, so readers meet an error", "Restore it, or correct the links.", True
    ),
    "certificate": AuditRule(
        "The certificate ends within 14 days, and browsers will then refuse the site",
        "Renew it.",
        True,
    ),
    "mixed-content": AuditRule(
        "An https page loads a file over http, which browsers block", "Load it over https.", True
    ),
    "no-title": AuditRule(
        "Tabs, screen readers and search results have no name for the page", "Add a <title>.", True
    ),
    "bad-canonical": AuditRule(
        "Search engines ignore a canonical link to a page that they cannot index",
        "Name the final, indexable URL.",
        True,
    ),
    "bad-hreflang": AuditRule(
        "Search engines ignore an hreflang with a wrong code or with no link back",
        "Use a code such as en-GB, and let each version name the other.",
        True,
    ),
    "sitemap-conflict": AuditRule(
        "The sitemap offers a URL that cannot be indexed", "List only final, indexable URLs.", True
    ),
    "duplicate-content": AuditRule(
        "Pages with the same text compete in search", "Give them one canonical URL."
    ),
    "duplicate-title": AuditRule(
        "Readers cannot tell pages with the same title apart", "Give each its own."
    ),
    "redirect-chain": AuditRule(
        "Each further redirect costs a round trip", "Link to the last URL."
    ),
    "bad-json-ld": AuditRule("Structured data that is not JSON is ignored", "Correct its syntax."),
    "not-in-sitemap": AuditRule("Search engines may find the page late", "Add it to the sitemap."),
    "large-image": AuditRule(
        "An image of over 500 KB slows its pages", "Compress it, or scale it down."
    ),
    "no-alt": AuditRule(
        "A screen reader cannot describe an image without alt", 'Add alt, or alt="" for decoration.'
    ),
    "no-lang": AuditRule("Screen readers must guess the language", "Give <html> a lang."),
    "duplicate-id": AuditRule(
        "Links and labels reach only an id's first element", "Rename the others."
    ),
    "no-description": AuditRule(
        "Search engines must make up the page's summary", 'Add <meta name="description">.'
    ),
}

SPANNING_RULES = (
    *("bad-canonical", "bad-hreflang", "sitemap-conflict"),
    *("duplicate-content", "duplicate-title", "not-in-sitemap"),
)
"""What these say of a URL depends on other URLs."""

# ISO 639-1 and ISO 3166-1, with a few withdrawn codes and Kosovo's. Each word is a first letter and
# then all its second letters, so "wao" stands for wa and wo.
_LANGUAGES = (
    "aabefkmnrsvyz baeghimnors caehorsuvy daevz eelnostu fafijory gadlnuv haeiortuyz iadegiknostuw "
    "jaiv kagijklmnorsuvwy labginotuv mghiklnrsty nabdeglnorvy ocjmrs pailst qu rmnouw "
    "sacdeghiklmnoqrstuvw taeghiklnorstwy ugkrz veio wao xh yio zahu"
)
_REGIONS = (
    "adefgilmoqrstuwxz babdefghijlmnoqrstvwyz cacdfghiklmnoruvwxyz dejkmoz eceghrst fijkmor "
    "gabdefghilmnpqrstuwy hkmnrtu idelmnoqrst jemop keghimnprwyz labcikrstuvy "
    "macdefghklmnopqrstuvwxyz nacefgilopruz om paefghklmnrstwy qa reosuw sabcdeghijklmnorstvxyz "
    "tcdfghjklmnortvwz uagmsyz vaceginu wfs xk yet zamw"
)
_HREFLANG = re.compile(r"([a-z]{2}|fil)(?:-[a-z]{4})?(?:-([a-z]{2})|-\d{3})?")


def is_hreflang(code: str) -> bool:
    def is_among(pair: str | None, table: str) -> bool:
        return not pair or any(w[0] == pair[0] and pair[1] in w[1:] for w in table.split())

    if not (match := _HREFLANG.fullmatch(code := code.strip().lower())):
        return code == "x-default"
    return is_among(match[1], _LANGUAGES) and is_among(match[2], _REGIONS)
