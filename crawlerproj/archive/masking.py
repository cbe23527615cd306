"""Keeps the run's credentials out of its records, also where the site repeats them."""

import re

from crawlerproj.arguments.shared import Arguments
from crawlerproj.run.secrets import credentials_of, secrets_of, spellings

_CREDENTIALS = (b"Set-Cookie", b"Set-Cookie2", b"Cookie", b"Authorization", b"Proxy-Authorization")
_NEEDED_FOR_REPLAY = (b"Content-Type", b"Location")


class Masker:
    """A header is dropped on suspicion. A body, which replay needs, changes only for good cause."""

    def __init__(self, arguments: Arguments) -> None:
        given = arguments.named_secrets(), arguments.start_urls
        self._names = {*_CREDENTIALS, *(name.title().encode() for name, _ in given[0])}
        self._suspects = [*map(_pattern, secrets_of(*given))]
        # A plain word of its own for each, so that a masked link leads to the masked URL's record.
        self._masks = [
            (secret, _pattern(secret), f"redacted{number}")
            for number, secret in enumerate(credentials_of(*given), 1)
        ]

    def masked(self, data: bytes) -> bytes:
        for secret, pattern, mask in self._masks:
            data = pattern.sub(mask.encode(), data).replace(_utf16(secret), _utf16(mask))
        return data

    def header(self, name: bytes, values: list[bytes]) -> list[bytes]:
        """The values to store. Servers echo request headers, under their own name or another."""
        if name in _NEEDED_FOR_REPLAY:
            return [*map(self.masked, values)]
        if name in self._names:
            return []
        return [value for value in values if not any(each.search(value) for each in self._suspects)]


def _pattern(secret: str) -> re.Pattern[bytes]:
    return re.compile(spellings(secret).encode(errors="surrogateescape"))


def _utf16(text: str) -> bytes:
    """Without its last zero, ASCII is the same in either byte order."""
    return text.encode("utf-16-le", "replace").removesuffix(b"\0")
