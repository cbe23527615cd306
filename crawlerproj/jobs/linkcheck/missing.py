"""How a site says "missing" when it does not say 404. We learn that from one made-up URL."""

import re
from hashlib import blake2b
from urllib.parse import unquote

from crawlerproj.rules.logins import words_of
from crawlerproj.rules.urls import split_url
from crawlerproj.workers.looks import is_empty_shell
from crawlerproj.workers.source import Source

MADE_UP_NAME = "crawlerproj-asks-for-a-missing-page"
AS_IF_MISSING = "the site answers so for a missing file"
"""The detail of a 403 that means 404."""
_NOT_FOUND = re.compile(
    r"\b404\b|n[o'\u2019]t (?:\w+ ){0,3}(?:exist|find|found)|no such|is missing"
    r"|no longer (?:exists|available)|nothing (?:\w+ )?(?:found|here)"
    r"|nicht (?:\w+ )?(?:ge)?f[iu]nden|existiert nicht|niet gevonden|hittades inte|ikke f[uo]n"
    r"|introuvable|(?:non|pas) trouv|n['\u2019]existe|non (?:\w+ )?(?:trovat|esiste)"
    r"|n[oã]o? (?:\w+ ){0,2}(?:encontr|existe)|nie (?:\w+ )?znalez|nenalezen|bulunamad"
    r"|не найден|не знайден|не существует|見つかり|存在しません|未找到|不存在|找不到|찾을 수 없"
)
_ERROR_PAGE_NAME = re.compile(r"404|not[-_]?found|error|missing", re.IGNORECASE)
_WORD = re.compile(r"\w+")
# An id in base64 has signs in it, which would part it into words.
_CODE = re.compile(r"(?<![a-z0-9+/])[a-z0-9+/]{24,}")
_LETTERS = re.compile(r"[^\W\d_]+")


def fingerprints(page: Source) -> tuple[set[bytes], bool]:
    """Digests of the page's words, and whether those say that something was not found.

    Such replies differ in words with a digit, and in the URL, which they may repeat whole or in
    part. So each digest leaves out one more way to spell it.
    """
    digests, is_shell = set(), False
    if page.is_html:
        title, heading = (
            node.text().casefold() if (node := page.tree.css_first(tag)) else ""
            for tag in ("title", "h1")
        )
        if _NOT_FOUND.search(title):  # The rest of such a page may change, as suggestions do.
            digests.add(f"{title}\0{heading}".encode(errors="replace"))
        is_shell = is_empty_shell(page)
    text = " ".join(words_of(page.tree) if page.is_html else page.text.split()).casefold()
    target = split_url(page.url)[1]
    path = target.partition("?")[0]
    for echo in (page.url, target, path, path.strip("/"), path.rstrip("/").rpartition("/")[2]):
        for spelling in filter(None, (echo.casefold(), unquote(echo).casefold())):
            text = (
                re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", " ", text)
                if spelling in text
                else text
            )
        words = " ".join(filter(_LETTERS.fullmatch, _WORD.findall(_CODE.sub(" ", text))))
        digests.add(blake2b(words.encode(errors="replace"), digest_size=16).digest())
    return digests, _NOT_FOUND.search(text) is not None and not is_shell


def is_the_error_page(url: str) -> bool:
    """A link straight to /404.html gets what it asks for."""
    name = split_url(url)[1].strip("/").rpartition("/")[2].partition(".")[0]
    return _ERROR_PAGE_NAME.fullmatch(name) is not None
