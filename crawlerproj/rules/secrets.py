"""The credentials among a run's arguments, in each spelling in which a site may repeat them."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape
from urllib.parse import quote, quote_plus

from crawlerproj.rules.urls import credentials, typed_url

# Hiding every "1" or "en" would wreck the output, and show what the value is.
_SHORTEST_SECRET = 6
# Nor are these secrets, and pages are full of them: "text/html", or the value in "theme=default".
_PUBLIC_HEADERS = ("accept", "cache-control", "content-type")
_PLAIN_WORD = re.compile(r"[A-Za-z]{,11}")


def secrets_of(headers: Iterable[tuple[str, str]], start_urls: Sequence[str]) -> list[str]:
    """The longest first."""
    # Such as a Referer or Host that names the site, which the output must do too.
    public = " ".join(map(typed_url, start_urls))
    spellings = {
        spelling
        for secret in _candidates(headers, start_urls)
        if len(secret) >= _SHORTEST_SECRET and secret not in public
        for spelling in _spellings(secret)
    }
    return sorted(spellings, key=len, reverse=True)


def _candidates(headers: Iterable[tuple[str, str]], start_urls: Sequence[str]) -> Iterator[str]:
    for name, value in headers:
        if not name.lower().startswith(_PUBLIC_HEADERS):
            yield value
        if name.lower().endswith("authorization"):
            yield value.rpartition(" ")[2]
        elif name.lower() == "cookie":
            values = (cookie.partition("=")[2].strip(' "') for cookie in value.split(";"))
            yield from (each for each in values if not _PLAIN_WORD.fullmatch(each))
    for url in start_urls:
        with suppress(ValueError):
            if login := credentials(url):
                yield login[1]
                yield b64encode(":".join(login).encode()).decode()


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    return {secret, escape(secret), quote(raw), quote(raw, safe=""), quote_plus(raw)}
