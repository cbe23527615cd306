"""Cookies: which URLs get one, and the cookies.txt that browsers and curl export."""

import re
import time
from collections.abc import Iterable
from email.utils import parsedate
from typing import NamedTuple

from crawlerproj.rules.addresses import registrable_domain
from crawlerproj.rules.urls import Origin, split_url

_HTTP_ONLY = "#HttpOnly_"
_LINE = re.compile(
    r"(\.?)([^\s/]+)[ \t]+(TRUE|FALSE)[ \t]+(/[^\t]*?)[ \t]+(TRUE|FALSE)[ \t]+(-?[0-9.]*)"
    r"[ \t]+((?<=\t)[^\x00-\x1f=;]*|[^\s=;]*)(?:[ \t]+([^\x00-\x1f;]*))?\s*",
    re.IGNORECASE,
)


class Cookie(NamedTuple):
    domain: str
    path: str
    name: str
    value: str
    has_subdomains: bool = False
    is_secure: bool = False
    is_http_only: bool = False

    def is_for_host(self, host: str) -> bool:
        return host == self.domain or (self.has_subdomains and host.endswith(f".{self.domain}"))

    def is_for(self, origin: Origin, target: str) -> bool:
        host, path = origin.host, target.partition("?")[0]
        return (
            self.is_for_host(host)
            and (path == self.path or path.startswith(self.path.rstrip("/") + "/"))
            and (origin.scheme == "https" or not self.is_secure or _is_this_machine(host))
        )


def parse_set_cookie(url: str, header: bytes) -> tuple[Cookie, bool] | None:
    """The cookie and whether it has expired, by RFC 6265. None if it is to be ignored."""
    origin, target = split_url(url)
    parts = (each.partition("=") for each in header.decode(errors="surrogateescape").split(";"))
    (name, equals, value), *rest = ([text.strip(" \t") for text in each] for each in parts)
    if not (name and equals) or re.search(r"[\x00-\x1f\x7f]", name + value):
        return None
    given = {key.lower(): text for key, _, text in rest if text or key.lower() != "domain"}
    domain = given.get("domain", "").removeprefix(".").lower()
    if not (path := given.get("path", "")).startswith("/"):
        path = target.partition("?")[0].rpartition("/")[0] or "/"
    flags = bool(domain), "secure" in given, "httponly" in given
    cookie, host = Cookie(domain or origin.host, path, name, value, *flags), origin.host
    # A host may name a domain above itself, but no public suffix.
    if cookie.domain != host and not (
        cookie.is_for_host(host) and f".{domain}".endswith(f".{registrable_domain(host)}")
    ):
        return None
    if re.fullmatch(r"-?[0-9]+", age := given.get("max-age", "")):
        return cookie, float(age) <= 0
    expiry = parsedate(given.get("expires", ""))
    return cookie, expiry is not None and expiry[:6] <= time.gmtime()[:6]


def read_cookies(lines: Iterable[str]) -> tuple[Cookie, ...]:
    """The cookies that have not expired. The ValueError names a line, but not its secret text."""
    cookies, has_expired = [], False
    for number, line in enumerate(map(str.lstrip, lines), 1):
        is_http_only = line.startswith(_HTTP_ONLY)
        if not line or (line[0] == "#" and not is_http_only):
            continue
        if not (match := _LINE.fullmatch(line.removeprefix(_HTTP_ONLY) + "\t")):
            raise ValueError(f"line {number} does not have the seven fields of a cookies.txt")
        dot, domain, subdomains, path, secure, expiry, name, value = match.groups("")
        expires = int(expiry.partition(".")[0].lstrip("-")[:18] or 0)
        if 0 < expires < time.time() and expiry[0] != "-":
            has_expired = True
            continue
        host = re.sub(r"^([^:]*):[0-9]+$", r"\1", domain.lower())
        flags = bool(dot) or subdomains.upper() == "TRUE", secure.upper() == "TRUE", is_http_only
        cookies.append(Cookie(host, path, name, value.strip(), *flags))
    if not cookies:
        raise ValueError("holds only expired cookies" if has_expired else "holds no cookie")
    return tuple(cookies)


def joined(*headers: bytes) -> bytes:
    """One Cookie header. A name in a later one replaces that name in the earlier ones."""
    pairs: list[bytes] = []
    for header in headers:
        new = [*filter(None, map(bytes.strip, header.split(b";")))]
        names = {pair.partition(b"=")[0] for pair in new}
        pairs = [pair for pair in pairs if pair.partition(b"=")[0] not in names] + new
    return b"; ".join(pairs)


def _is_this_machine(host: str) -> bool:
    """Browsers send secure cookies to these hosts over plain HTTP too."""
    return host in ("localhost", "127.0.0.1", "::1")
