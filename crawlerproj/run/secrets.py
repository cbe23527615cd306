"""The secrets among a run's arguments, and the spellings in which a site may repeat them."""

import logging
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import unquote

from crawlerproj.rules.cookies import Cookie
from crawlerproj.rules.credential_names import is_credential_name, is_user_name
from crawlerproj.rules.urls import MASK, credentials, redacted_url
from crawlerproj.store.table import Table

T = TypeVar("T")
Headers = Iterable[tuple[str, str]]

# Hiding every "1" or "en" would wreck the output, and show what the value is.
_SHORTEST_SECRET = 6
# Pages are made of these words, so hiding one would change what a page means.
_WORDS_OF_MARKUP = frozenset(
    "action alternate article background button canonical charset content dialog disallow footer "  # noqa: SIM905
    "header hidden iframe import integrity manifest method module nofollow noindex noscript object "
    "option password poster prefetch preload property refresh robots script section select sitemap "
    "source srcset stylesheet submit target template textarea urlset usemap windows".split()
)
_RUN = re.compile(r"[A-Za-z0-9]{6,}")
_END_OF_A_RUN = re.compile(r"[A-Za-z0-9]{6}(?![A-Za-z0-9])")
_TOKEN = re.compile(r"(?=.*[0-9])[\w+/=.~%-]{12,}")
_CODE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[^/]{8,}|[^/ ]{16,}")


class NewSecrets(NamedTuple):
    values: list[str]


class NewToken(NamedTuple):
    token: str


class Secrets:
    """The credentials of a run. Rows, messages and the log all pass `masked` on their way out."""

    def __init__(self) -> None:
        self.values: list[str] = []
        """The longest come first, so that a secret which contains another is masked whole."""
        self._public: Sequence[str] = ()
        self._stand_ins: list[str] = []
        self.pattern: re.Pattern[str] | None = None
        self._learnt: Table[tuple[str, ...]] | None = None
        """Learnt tokens, indexed by a substring, since a site may hand out one with each page."""

    def exempt(self, public: Sequence[str]) -> None:
        """A value that occurs in these strings, the start URLs and user names, is not masked."""
        self._public = public

    def add(self, values: Iterable[str]) -> None:
        if new := {*_hideable(values, self._public)} - {*self.values}:
            self.values = _hideable([*self.values, *new], ())
            self._compile()

    def hide_also(self, pattern: str) -> None:
        """Also mask the placeholders that an archive has in place of secrets."""
        self._stand_ins.append(pattern)
        self._compile()

    def learn(self, token: str) -> None:
        """As `add`, for any number of tokens."""
        if self._learnt is None:
            self._learnt = Table()
            self._compile()
        self._learnt[_piece_of(token)] = (*(self._learnt.get(_piece_of(token)) or ()), token)

    def is_new(self, token: str) -> bool:
        """Whether it is worth learning."""
        is_hideable = _piece_of(token) and _hideable([token], self._public)
        return bool(is_hideable) and self.masked(token) != MASK

    def learnt_in(self, text: str | bytes) -> list[str]:
        """The learnt tokens that may stand in the text."""
        if (learnt := self._learnt) is None:
            return []
        text = text.decode("latin-1") if isinstance(text, bytes) else text
        pieces = dict.fromkeys(_END_OF_A_RUN.findall(text))
        return [token for piece in pieces for token in learnt.get(piece) or ()]

    def masked(self, value: T) -> T:
        """For text, and for lists and dicts that hold text."""
        if self.pattern is None:
            return value
        result: Any = value
        if type(value) is str:
            result = self.pattern.sub(MASK, result)
            for token in self.learnt_in(result):
                result = re.sub(spellings(token), MASK, result)
        elif type(value) in (list, tuple):
            result = type(value)(map(self.masked, result))  # type: ignore[call-arg]
        elif type(value) is dict:
            result = {name: self.masked(each) for name, each in result.items()}
        return cast(T, result)

    def mask_item(self, item: T) -> T:
        """The item is changed in place."""
        if self.pattern is not None:
            from itemadapter import ItemAdapter  # It imports Scrapy, which `--help` does without.

            fields = ItemAdapter(item)
            for name, value in list(fields.items()):
                if (masked := self.masked(value)) != value:
                    fields[name] = masked
        return item

    def _compile(self) -> None:
        if self.pattern is None:
            self._mask_the_log()
        patterns = [*map(spellings, self.values), *self._stand_ins]
        self.pattern = re.compile("|".join(patterns) or "(?!)")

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


def secrets_of(headers: Headers, start_urls: Sequence[str]) -> list[str]:
    """Every value that could be a secret, the longest first."""
    return _hideable((value for _, value in _named_values(headers, start_urls)), start_urls)


def credentials_of(headers: Headers, start_urls: Sequence[str]) -> list[str]:
    """The values whose name or shape shows a credential, unlike that of `X-Env: staging`."""
    named = _named_values(headers, start_urls)
    values = (value for name, value in named if is_credential_name(name) or _TOKEN.fullmatch(value))
    return _hideable(values, start_urls)


def cookie_secrets(cookies: Iterable[Cookie], *, is_of_a_login: bool = True) -> list[str]:
    """Without a login a name is not enough, since many harmless cookies are called session."""
    found = []
    for cookie in cookies:
        value, is_named = cookie.value.strip('"'), is_credential_name(cookie.name)
        is_code = _CODE.fullmatch(value) is not None
        is_secret = (is_named or is_code) if is_of_a_login else (is_named and is_code)
        is_secret |= _TOKEN.fullmatch(value) is not None and value[0] != "/"
        if is_secret and not is_user_name(cookie.name, value):
            found += [value, unquote(value)]
    return found


def session_tokens(set_cookie: Iterable[bytes]) -> Iterator[str]:
    """The values of those cookies that are a credential by both their name and their shape."""
    for header in set_cookie:
        name, _, value = header.decode("latin-1").partition(";")[0].partition("=")
        if is_credential_name(name) and _CODE.fullmatch(value := unquote(value.strip(' "'))):
            yield value


def spellings(secret: str) -> str:
    """A pattern for the secret, with any of its punctuation escaped for a URL, HTML or JSON."""
    is_a_word = secret.isalpha()
    # A token that stands in a host name is put in lower case.
    forms = dict.fromkeys((secret, secret if is_a_word else secret.lower()))
    pattern = "|".join(
        "".join(each if each.isascii() and each.isalnum() else _escapes(each) for each in form)
        for form in forms
    )
    if not (is_a_word or secret.isdigit()):
        return pattern
    # A word or a number is not repeated by a longer one, as "editor" is not by "editorial".
    kin = "[A-Za-z]" if is_a_word else "[0-9]"
    return rf"(?:(?<!{kin})|(?<=%..)|(?<=\\.)|(?<=\\u....))(?:{pattern})(?!{kin})"


def _piece_of(token: str) -> str:
    """Six letters and digits that every spelling of the token contains."""
    return max(_RUN.findall(token), key=len, default="")[-6:]


def _escapes(character: str) -> str:
    code = ord(character)
    percent = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
    numeric = rf"(?i:{percent}|&#0{{,4}}{code};|&#x0{{,4}}{code:x};|\\u{code:04x})"
    plain = escape(character), f"\\{character}", character.replace(" ", "+"), character
    return f"(?:{'|'.join([numeric, *map(re.escape, dict.fromkeys(plain))])})"


def _hideable(values: Iterable[str], public: Sequence[str]) -> list[str]:
    # A value such as a Referer may name the site, and the output must be able to name it too.
    known = " ".join(redacted_url(each) if "//" in each else each for each in public)
    hideable = {
        each
        for each in values
        if len(each) >= _SHORTEST_SECRET and each not in known
        if each.lower() not in _WORDS_OF_MARKUP
    }
    return sorted(hideable, key=lambda each: (-len(each), each))


def _named_values(headers: Headers, start_urls: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name, value in headers:
        if not is_user_name(name, value):
            yield name, value
        if name.lower().endswith("authorization"):
            yield name, value.rpartition(" ")[2]
        elif name.lower() == "cookie":
            for cookie in value.split(";"):
                cookie_name, _, cookie_value = cookie.partition("=")
                if not is_user_name(cookie_name, cookie_value):
                    yield cookie_name, cookie_value.strip(' "')
    for url in start_urls:
        with suppress(ValueError):
            if login := credentials(url):
                yield "password", login[1]
                yield "authorization", b64encode(":".join(login).encode()).decode()
