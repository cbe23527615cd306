"""Keeps the run's credentials out of its records, also where the site repeats them."""

import re
from functools import lru_cache

from crawlerproj.arguments.shared import Arguments
from crawlerproj.run.secrets import Secrets, secrets_of, spellings

_CREDENTIALS = (b"Set-Cookie", b"Set-Cookie2", b"Cookie", b"Authorization", b"Proxy-Authorization")
_NEEDED_FOR_REPLAY = (b"Content-Type", b"Location")


class Masker:
    """A header is dropped on suspicion. A body, which replay needs, changes only for good cause."""

    def __init__(self, arguments: Arguments, secrets: Secrets) -> None:
        given = arguments.named_secrets(), arguments.start_urls
        self._names = {*_CREDENTIALS, *(name.title().encode() for name, _ in given[0])}
        self._suspects = [*map(_pattern, secrets_of(*given))]
        self._secrets = secrets
        self._numbers: dict[str, int] = {}

    def masked(self, data: bytes) -> bytes:
        for secret in (*self._secrets.values, *self._secrets.learnt_in(data)):
            # Each gets a word of its own, so that a masked link leads to the masked URL's record.
            mask = f"redacted{self._numbers.setdefault(secret, len(self._numbers) + 1)}"
            data = _pattern(secret).sub(mask.encode(), data).replace(_utf16(secret), _utf16(mask))
        return data

    def header(self, name: bytes, values: list[bytes]) -> list[bytes]:
        """The values to store. Servers echo request headers, under their own name or another."""
        if name in _NEEDED_FOR_REPLAY:
            return [*map(self.masked, values)]
        if name in self._names:
            return []
        clean = (value for value in values if self.masked(value) == value)
        return [value for value in clean if not any(each.search(value) for each in self._suspects)]


@lru_cache(maxsize=256)
def _pattern(secret: str) -> re.Pattern[bytes]:
    return re.compile(spellings(secret).encode(errors="surrogateescape"))


def _utf16(text: str) -> bytes:
    """Without its last zero, ASCII is the same in either byte order."""
    return text.encode("utf-16-le", "replace").removesuffix(b"\0")
