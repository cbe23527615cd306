"""The secrets among a run's arguments, and the spellings in which a site may repeat them."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape

from crawlerproj.rules.urls import credentials, typed_url

Headers = Iterable[tuple[str, str]]

# Hiding every "1" or "en" would wreck the output, and show what the value is.
_SHORTEST_SECRET = 6
_CREDENTIAL_NAME = re.compile("auth|cookie|cred|jwt|key|pass|secret|sess|sid|sig|token", re.I)
_TOKEN = re.compile(r"(?=.*[0-9])[\w+/=.~%-]{12,}")


def secrets_of(headers: Headers, start_urls: Sequence[str]) -> list[str]:
    """Every value that could be one, the longest first."""
    return _hideable((value for _, value in _named_values(headers, start_urls)), start_urls)


def credentials_of(headers: Headers, start_urls: Sequence[str]) -> list[str]:
    """Those that are one by their name or their looks, unlike the value in `X-Env: staging`."""
    named = _named_values(headers, start_urls)
    values = (
        value for name, value in named if _CREDENTIAL_NAME.search(name) or _TOKEN.fullmatch(value)
    )
    return _hideable(values, start_urls)


def spellings(secret: str) -> str:
    """A pattern for it, with any of its punctuation escaped for a URL, HTML or JSON."""
    return "".join(each if each.isascii() and each.isalnum() else _escapes(each) for each in secret)


def _escapes(character: str) -> str:
    code = ord(character)
    percent = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
    numeric = rf"(?i:{percent}|&#0{{,4}}{code};|&#x0{{,4}}{code:x};|\\u{code:04x})"
    plain = escape(character), f"\\{character}", character.replace(" ", "+"), character
    return f"(?:{'|'.join([numeric, *map(re.escape, dict.fromkeys(plain))])})"


def _hideable(values: Iterable[str], start_urls: Sequence[str]) -> list[str]:
    # Such as a Referer or Host that names the site, which the output must do too.
    public = " ".join(map(typed_url, start_urls))
    hideable = {each for each in values if len(each) >= _SHORTEST_SECRET and each not in public}
    return sorted(hideable, key=lambda each: (-len(each), each))


def _named_values(headers: Headers, start_urls: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name, value in headers:
        yield name, value
        if name.lower().endswith("authorization"):
            yield name, value.rpartition(" ")[2]
        elif name.lower() == "cookie":
            for cookie in value.split(";"):
                cookie_name, _, cookie_value = cookie.partition("=")
                yield cookie_name, cookie_value.strip(' "')
    for url in start_urls:
        with suppress(ValueError):
            if login := credentials(url):
                yield "password", login[1]
                yield "authorization", b64encode(":".join(login).encode()).decode()
