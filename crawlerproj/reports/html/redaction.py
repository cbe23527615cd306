"""Keeps credentials out of a file that is made to be passed on, even if a page repeats them."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from urllib.parse import quote, quote_plus

from crawlerproj.arguments.shared import Arguments
from crawlerproj.rules.escaping import printable
from crawlerproj.rules.urls import credentials, has_scheme, is_well_formed, without_credentials

MASK = "•••"
# Masking every "1" or "en" would wreck the report, and show what the value is.
_SHORTEST_SECRET = 6
_USERINFO = re.compile(r'(?<=://)[^/?#\s"<>]+(?=@)|(?<=//)[^/?#\s"<>:]*:[^/?#\s"<>]*(?=@)')
_BEFORE_AT_SIGN = re.compile(r"^(\w+://)?.*@")


class Redactor:
    def __init__(self, arguments: Arguments) -> None:
        # Such as a Referer or Host that names the site, which the report must do too.
        public = " ".join(map(typed_url, arguments.start_urls))
        secrets = {
            spelling
            for secret in _secrets(arguments)
            if len(secret) >= _SHORTEST_SECRET and secret not in public
            for spelling in _spellings(secret)
        }
        self._secrets = sorted(secrets, key=len, reverse=True)

    def clean(self, text: str) -> str:
        """Without credentials, and with control characters spelled out."""
        if "@" in text:
            text = _USERINFO.sub(MASK, text)
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text if text.isprintable() else printable(text)


def typed_url(text: str) -> str:
    """What is no proper URL can hold a password where no rule for URLs would find it."""
    if "@" in text and not (has_scheme(text) and is_well_formed(text)):
        return _BEFORE_AT_SIGN.sub(rf"\1{MASK}@", text)
    return without_credentials(text)


def _secrets(arguments: Arguments) -> Iterator[str]:
    for name, value in arguments.headers:
        yield value
        if name.lower().endswith("authorization"):
            yield value.rpartition(" ")[2]
        elif name.lower() == "cookie":
            yield from (cookie.partition("=")[2].strip(' "') for cookie in value.split(";"))
    for url in arguments.start_urls:
        with suppress(ValueError):
            if login := credentials(url):
                yield login[1]
                yield b64encode(":".join(login).encode()).decode()


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    return {secret, escape(secret), quote(raw), quote(raw, safe=""), quote_plus(raw)}
