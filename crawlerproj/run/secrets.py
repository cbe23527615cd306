"""The secrets among a run's arguments, and the spellings in which a site may repeat them."""

import logging
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape
from typing import Any, TypeVar, cast
from urllib.parse import unquote

from crawlerproj.rules.cookies import Cookie
from crawlerproj.rules.urls import MASK, credentials, typed_url

T = TypeVar("T")
Headers = Iterable[tuple[str, str]]

# Hiding every "1" or "en" would wreck the output, and show what the value is.
_SHORTEST_SECRET = 6
_CREDENTIAL_NAME = re.compile(
    "auth|cookie|cred|jwt|key|pass|secret|sess|sid(?!e)|(?<!de)sig|token", re.IGNORECASE
)
_USER_NAME = re.compile(
    r"(?:user|user.?name|login|login.?name|e?.?mail|account|^u|^log|^name)\W*$", re.IGNORECASE
)
_TOKEN = re.compile(r"(?=.*[0-9])[\w+/=.~%-]{12,}")
_CODE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[^/]{8,}|[^/ ]{16,}")


class Secrets:
    """The credentials of a run. Rows, messages and the log all pass `masked` on their way out."""

    def __init__(self) -> None:
        self.values: list[str] = []
        """The longest come first, so that no part of one is left when a shorter is within it."""
        self.start_urls: Sequence[str] = ()
        """What stands in these is no secret."""
        self._pattern: re.Pattern[str] | None = None

    def add(self, values: Iterable[str]) -> None:
        if not (values := [*values]):
            return
        is_first = self._pattern is None
        self.values = _hideable([*self.values, *values], self.start_urls)
        if self.values:
            self._pattern = re.compile("|".join(map(spellings, self.values)))
            if is_first:
                self._mask_the_log()

    def masked(self, value: T) -> T:
        """For text, and for lists and dicts that hold text."""
        if self._pattern is None:
            return value
        result: Any = value
        if type(value) is str:
            result = self._pattern.sub(MASK, result)
        elif type(value) in (list, tuple):
            result = type(value)(map(self.masked, result))  # type: ignore[call-arg]
        elif type(value) is dict:
            result = {name: self.masked(each) for name, each in result.items()}
        return cast(T, result)

    def mask_item(self, item: T) -> T:
        """The item is changed in place."""
        if self._pattern is not None:
            from itemadapter import ItemAdapter  # It imports Scrapy, which `--help` does without.

            fields = ItemAdapter(item)
            for name, value in list(fields.items()):
                if (masked := self.masked(value)) != value:
                    fields[name] = masked
        return item

    def _mask_the_log(self) -> None:
        make_record = logging.getLogRecordFactory()

        def make_masked_record(*values: Any, **named: Any) -> logging.LogRecord:
            record = make_record(*values, **named)
            if (masked := self.masked(message := record.getMessage())) != message:
                record.msg, record.args = masked, ()
            if record.exc_info:
                record.exc_text = self.masked(logging.Formatter().formatException(record.exc_info))
            return record

        logging.setLogRecordFactory(make_masked_record)


def is_credential_name(name: str) -> bool:
    return _CREDENTIAL_NAME.search(name) is not None


def is_user_name(name: str) -> bool:
    """Whether a field, header or cookie of this name says who the user is, which is no secret."""
    return _USER_NAME.search(name) is not None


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


def cookie_secrets(cookies: Iterable[Cookie], *, by_looks_only: bool = False) -> list[str]:
    """A site may call any cookie session-something, so without a login its name proves nothing."""
    found = []
    for cookie in cookies:
        value = cookie.value.strip('"')
        is_named = not by_looks_only and (is_credential_name(cookie.name) or _CODE.fullmatch(value))
        found += (
            [value, unquote(value)]
            if is_named or (_TOKEN.fullmatch(value) and value[0] != "/")
            else []
        )
    return found


def spellings(secret: str) -> str:
    """A pattern for it, with any of its punctuation escaped for a URL, HTML or JSON."""
    forms = dict.fromkeys((secret, secret.lower()))  # A host name is put in lower case.
    return "|".join(
        "".join(each if each.isascii() and each.isalnum() else _escapes(each) for each in form)
        for form in forms
    )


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
