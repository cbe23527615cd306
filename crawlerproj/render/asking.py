"""A request that a page's script makes."""

import re
from collections.abc import Mapping
from hashlib import blake2b
from typing import NamedTuple, Self

from crawlerproj.rules.credential_names import is_credential_name

# A browser sets these by itself, and our downloader has its own.
_NOT_THE_SCRIPTS = re.compile(
    r"accept-(?:charset|encoding|language)|connection|content-length|cookie|expect|host|keep-alive"
    r"|origin|priority|referer|te|trailer|transfer-encoding|upgrade.*|user-agent|sec-.*|proxy-.*"
)
_NEW_EACH_TIME = re.compile(r"[cx]srf|nonce|trace|request-id|correlation|baggage|verification")
_IS_WELL_FORMED = re.compile(r"[!#$%&'*+.^_`|~0-9a-z-]+:[ -~\t]*").fullmatch


class Asking(NamedTuple):
    method: str = "GET"
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""

    @classmethod
    def of(cls, method: str, headers: Mapping[str, str], body: bytes) -> Self:
        pairs = sorted((name.lower(), value) for name, value in headers.items())
        own = (
            pair
            for pair in pairs
            if not _NOT_THE_SCRIPTS.fullmatch(pair[0]) and pair != ("accept", "*/*")
            if _IS_WELL_FORMED(":".join(pair))
        )
        return cls(method.upper(), tuple(own), body)

    @property
    def variant(self) -> str:
        """Tells it from other requests for its URL. It is the same in a replay, with no session."""
        lasting = [
            pair
            for pair in self.headers
            if not (is_credential_name(pair[0]) or _NEW_EACH_TIME.search(pair[0]))
        ]
        request = repr((self.method, lasting)).encode() + self.body
        if boundary := dict(self.headers).get("content-type", "").partition("boundary=")[2]:
            request = request.replace(boundary.encode(), b"")  # The browser picks it at random.
        return blake2b(request, digest_size=12).hexdigest()


PLAIN = Asking()
