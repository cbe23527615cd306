"""How a site says "missing" when it does not say 404. We learn that from one made-up URL."""

import re
from hashlib import blake2b
from urllib.parse import unquote

from crawlerproj.inputs.source import Source
from crawlerproj.parsing.page_kinds import is_empty_shell
from crawlerproj.rules.links import Kind, references
from crawlerproj.rules.logins import is_login_page, is_login_url, words_of
from crawlerproj.rules.patterns import lazy_compile
from crawlerproj.rules.urls import split_url

MADE_UP_NAME = "crawlerproj-asks-for-a-missing-page"
AS_IF_MISSING = "the site answers so for a missing file"
"""The detail of a 403 that means 404."""
SAYS_MISSING, APP, LOGIN, MESSAGE = "says missing", "app", "login", "message"
"""The kinds of text that a reply may have. That of a nearly empty page is the empty string."""

_NOT_FOUND = lazy_compile(
    r"\b404\b|n[o'\u2019]t (?:\w+ ){0,3}(?:exist|find|found)|no such|is missing"
    r"|no longer (?:exists|available)|nothing (?:\w+ )?(?:found|here)"
    r"|nicht (?:\w+ )?(?:ge)?f[iu]nden|existiert nicht|niet gevonden|hittades inte|ikke f[uo]n"
    r"|introuvable|(?:non|pas) trouv|n['\u2019]existe|non (?:\w+ )?(?:trovat|esiste)"
    r"|n[oã]o? (?:\w+ ){0,2}(?:encontr|existe)|nie (?:\w+ )?znalez|nenalezen|bulunamad"
    r"|не найден|не знайден|не существует|見つかり|存在しません|未找到|不存在|找不到|찾을 수 없"
)
_MOUNT_POINT = ":is(#app, #root, #__next, #__nuxt, #svelte, app-root):empty"
_FEWEST_BYTES_OF_A_MESSAGE = 8
_ERROR_PAGE_NAME = lazy_compile(r"404|not[-_]?found|error|missing", re.IGNORECASE)
_WORD = lazy_compile(r"\w+")
# An id in base64 contains + and /, which would split it into words.
_CODE = lazy_compile(r"(?<![a-z0-9+/])[a-z0-9+/]{24,}")
_LETTERS = lazy_compile(r"[^\W\d_]+")


def fingerprints(page: Source) -> tuple[set[bytes], set[bytes], str]:
    """Digests of the page's words, digests of its words and links, and its kind of text.

    Such replies differ in words with a digit, and in the URL, which they may repeat whole or in
    part. So each digest leaves out one more way to spell it.
    """
    loose, strict, links, kind, is_shell = set(), set(), "", "", False
    if page.is_html:
        tree = page.tree
        nodes = map(tree.css_first, ("title", "h1"))
        title, heading = (node.text().casefold() if node else "" for node in nodes)
        if _NOT_FOUND.search(title):  # The rest of such a page may change, as suggestions do.
            loose.add(f"{title}\0{heading}".encode(errors="replace"))
        found = references(tree, Kind.ALL)
        urls = (unquote(url) if node.tag == "a" else url.partition("?")[0] for node, url in found)
        links = " ".join(urls).casefold()
        is_an_app = all(tree.css_first(css) is not None for css in ("script", _MOUNT_POINT))
        is_shell = is_empty_shell(page)
        kind = APP if is_shell or is_an_app else LOGIN if is_login_page(tree) else ""
    text = " ".join(words_of(page.tree) if page.is_html else page.text.split()).casefold()
    target = split_url(page.url).target
    path = target.partition("?")[0]
    for echo in ("", page.url, target, path, path.strip("/"), path.rstrip("/").rpartition("/")[2]):
        for spelling in filter(None, (echo.casefold(), unquote(echo).casefold())):
            text, links = _without(spelling, text), _without(spelling, links)
        words = " ".join(filter(_LETTERS.fullmatch, _WORD.findall(_CODE.sub(" ", text))))
        loose.add(_digest(words))
        strict.add(_digest(f"{words}\0{' '.join(_WORD.findall(links))}"))
    if not is_shell and _NOT_FOUND.search(text):
        kind = SAYS_MISSING
    has_words = len(words.encode(errors="replace")) >= _FEWEST_BYTES_OF_A_MESSAGE
    return loose, strict, kind or (MESSAGE if has_words else "")


def _without(spelling: str, text: str) -> str:
    if spelling not in text:
        return text
    return re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", " ", text)


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


def is_the_error_page(url: str) -> bool:
    """A link straight to /404.html gets what it asks for."""
    name = split_url(url).target.strip("/").rpartition("/")[2].partition(".")[0]
    return _ERROR_PAGE_NAME.fullmatch(name) is not None


_HOME = lazy_compile(
    r"/(?:[a-z]{2}(?:[-_][a-z]{2,4})?(?:/|$))?(?:(?:index|home|default|main)(?:\.[a-z]+|/)?)?",
    re.IGNORECASE,
)
_PARKING_HOST = lazy_compile(
    r"^ww[0-9]+\.|(?:^|\.)(?:afternic|atom|bodis|buydomains|dan|domainmarket|hugedomains"
    r"|parkingcrew|sedo|sedoparking|forsale\.godaddy)\.[a-z]+$"
)
_NO_NAME = lazy_compile(r"^/[a-z]{2}(?=/)|/[a-z]{2}[-_][a-z]{2}(?=/|$)|/page/1/?$")
_INDEX = lazy_compile(r"(?:index|default|home|readme|main)(?:\.\w+)?")
_LISTING = lazy_compile(
    r"blogs?|news|articles|posts|stories|archives?|docs|documentation|help|support|resources"
    r"|library|products|shop|store|catalog(?:ue)?|categories|search|events|press"
)
FOR_SALE = lazy_compile(
    rb"domain\b[^<>]{0,60}\b(?:for sale|is parked|has expired)|buy this domain",
    re.IGNORECASE,
)


def is_home(url: str) -> bool:
    return _HOME.fullmatch(split_url(url).target.partition("?")[0]) is not None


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
    """Whether a redirect leads from a single page to a listing, such as that of a blog."""
    old, new = _names(url), _names(new_url)
    is_deep = "/" in split_url(url).target.partition("?")[0].strip("/")
    if not old or old[-1] in new or len(new) > len(old) or not (new or is_deep):
        return False
    # A page that has moved mostly keeps a word of its name, perhaps in a host or a fragment.
    own_name = [name for name in new[-1:] if name not in old]
    rest = " ".join([new_url.partition("#")[2].lower(), split_url(new_url).origin.host, *own_name])
    if any(word[:5] in rest for word in re.findall(r"[^\W\d_]{3,}", old[-1])):
        return False
    is_generic = new and _LISTING.fullmatch(new[-1]) and not _LISTING.fullmatch(old[-1])
    is_higher = len(new) < len(old) and not (new and old[-1].isdigit() and new[-1] not in old)
    return bool(is_generic) or is_higher


def _names(url: str) -> list[str]:
    """The parts of its path that name a page or a section, and not a language or an index."""
    parts = _NO_NAME.sub("", split_url(url).target.partition("?")[0].lower()).split("/")
    return [part.partition(".")[0] or part for part in parts if part and not _INDEX.fullmatch(part)]
