"""The origins that the user named, which alone get the user's credentials."""

import ssl
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from scrapy import Request
from w3lib.http import basic_auth_header

from crawlerproj.arguments.guards import GuardArguments
from crawlerproj.arguments.shared import Arguments, CrawlArguments
from crawlerproj.errors import RunError, describe
from crawlerproj.net.internals import Headers
from crawlerproj.net.messages import IS_DERIVED, OPTIONS, options_of
from crawlerproj.net.session import Session, cookie_header
from crawlerproj.rules.actions import HAS_A_TOKEN, action_in
from crawlerproj.rules.cookies import joined
from crawlerproj.rules.credential_names import is_credential, is_credential_name
from crawlerproj.rules.urls import Origin, credentials, is_web_url, is_well_formed, split_url
from crawlerproj.run.secrets import cookie_secrets, credentials_of
from crawlerproj.run.status import Run


class HostNamed(NamedTuple):
    """The user has named this host, though not in a start URL."""

    host: str


class HostEntered(NamedTuple):
    """A start or the login has led to this host, so it gets its cookies from the cookies file."""

    host: str


class CookiesSet(NamedTuple):
    url: str
    headers: Sequence[bytes]


class StorageSet(NamedTuple):
    """What a login's scripts left in localStorage and sessionStorage."""

    origin: str
    stores: list[dict[str, str]]


class StartCredentials:
    def __init__(
        self, urls: Sequence[str], guards: GuardArguments, given: Arguments | None, run: Run
    ) -> None:
        """`given` is None for a plain spider."""
        self.hosts: dict[str, None] = {}
        """In the order in which they were named."""
        self.are_all_known = given is not None
        """False for a plain spider, because its `start()` yields the starts one by one."""
        self._secrets = run.secrets
        self._certificate = client_certificate(guards)
        self.session = Session(given.session_cookies if isinstance(given, CrawlArguments) else ())
        self.storage: dict[str, list[dict[str, str]]] = {}
        self._given = _encoded(guards.headers)
        self._by_host = {host.name: _encoded(host.headers) for host in guards.hosts if host.headers}
        self._headers: dict[str, Headers] = {}
        start_hosts = {split_url(url).origin.host for url in urls if is_web_url(url)}
        of_starts = (host.headers for host in guards.hosts if host.name in start_hosts)
        names = [name for name, _ in chain(guards.headers, *of_starts) if is_credential_name(name)]
        secrets = guards.named_secrets()
        self.has_credentials = bool(
            self._certificate
            or credentials_of(secrets, urls)
            or any(is_credential(*each) for each in secrets)
        )
        # Basic auth is no session. It fails with a 401, so a login form is not a sign of that.
        schemes = [value[:6].lower() for value in self._given.get(b"Authorization", ())]
        self.has_session = len(names) > schemes.count(b"basic ")
        for url in urls:
            with suppress(ValueError):
                self._add(url, split_url(url).origin)
        if isinstance(given, CrawlArguments):
            self._open_session(given, run)
        run.bus.subscribe(HostNamed, self.hosts.setdefault)
        run.bus.subscribe(HostEntered, self._admit)
        run.bus.subscribe(CookiesSet, self.session.take)
        run.bus.subscribe(StorageSet, self.storage.__setitem__)

    def notice(self, request: Request, origin: Origin) -> None:
        """Note a plain spider's start. A redirect or link may have a copy of its start mark."""
        meta = request.meta
        if self.are_all_known or OPTIONS in meta or origin.text in self._headers:
            return
        is_copy = meta.get("depth") or meta.get("redirect_times") or meta.get(IS_DERIVED)
        # `scrapy shell` marks nothing, so its first request stands for the start.
        if (meta.get("is_start_request") and not is_copy) or not self.hosts:
            self._add(request.url, origin)

    def for_request(self, request: Request, origin: Origin) -> tuple[Headers, tuple[bytes, ...]]:
        """The user's headers with the session's cookies, and the client certificate's files."""
        is_start = origin.text in self._headers or origin == options_of(request).listed_origin
        headers = self._headers.get(origin.text, self._given) if is_start else {}
        if own := self._by_host.get(origin.host):
            headers = {**headers, **own}
        if self.session.cookies and (cookies := self.session.for_url(origin, request.url)):
            cookie = joined(*headers.get(b"Cookie", ()), cookie_header(cookies))
            headers = {**headers, b"Cookie": [cookie]}
        return headers, self._certificate if is_start else ()

    def sends_credentials(self, url: str) -> bool:
        """Whether the server would know the user by a request for the URL."""
        if not (self.has_credentials and is_web_url(url)):
            return False
        origin = split_url(url).origin
        return bool(
            self._headers.get(origin.text)
            or (self._certificate and origin.text in self._headers)
            or origin.host in self._by_host
            or self.session.for_url(origin, url)
        )

    def _open_session(self, given: CrawlArguments, run: Run) -> None:
        for host in self.hosts:
            self._admit(host)
        urls, cookies = [*filter(is_well_formed, given.start_urls)], given.session_cookies
        if cookies and not any(self.session.for_url(split_url(url).origin, url) for url in urls):
            run.say(f"no cookie of {given.cookies} is for a start URL")
        if cookies or given.login:
            self.has_credentials = self.has_session = True
        # A start may be a link that signs the user in.
        self.has_credentials |= any("?" in url and action_in(url) == HAS_A_TOKEN for url in urls)

    def _admit(self, host: str) -> None:
        self._secrets.add(cookie_secrets(self.session.admit(host)))

    def _add(self, url: str, origin: Origin) -> None:
        self.hosts[origin.host] = None
        self._headers.setdefault(origin.text, self._given)
        if "@" in url and (login := credentials(url)):
            authorization = {b"Authorization": [basic_auth_header(*login, encoding="utf-8")]}
            self._headers[origin.text] = {**authorization, **self._given}
            self.has_credentials = True


def _encoded(pairs: Sequence[tuple[str, str]]) -> Headers:
    headers: Headers = {}
    for name, value in pairs:
        headers.setdefault(name.title().encode(), []).append(value.encode(errors="surrogateescape"))
    return headers


def client_certificate(guards: GuardArguments) -> tuple[bytes, ...]:
    """The files of the certificate and of its key. libcurl would find a bad one only later."""
    if guards.client_cert is None:
        if guards.client_key is not None:
            raise RunError("client_key needs client_cert")
        return ()
    certificate, key = guards.client_cert, guards.client_key or guards.client_cert

    def refuse_to_prompt() -> str:
        raise RunError(f"the client key {key} has a password; `openssl pkey` makes a copy without")

    try:
        for path in (certificate, key):
            path.open("rb").close()
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate, key, refuse_to_prompt)
    except ssl.SSLError:
        raise RunError(
            f"client_cert {certificate} and client_key {key} are not a PEM certificate and its key"
        ) from None
    except OSError as error:
        raise RunError(f"cannot read {error.filename}: {describe(error)}") from None
    return bytes(certificate), bytes(key)
