"""Keeps the run's credentials out of its records, also where the site repeats them."""

from crawlerproj.arguments.shared import Arguments
from crawlerproj.rules.secrets import secrets_of

# Plain letters, so that a masked link is still a URL, and leads to the record of the masked URL.
MASK = b"redacted"
_CREDENTIALS = (b"Set-Cookie", b"Set-Cookie2", b"Cookie", b"Authorization", b"Proxy-Authorization")
_NEEDED_FOR_REPLAY = (b"Content-Type", b"Content-Encoding", b"Location")


class Masker:
    def __init__(self, arguments: Arguments) -> None:
        self._names = {*_CREDENTIALS, *(name.title().encode() for name, _ in arguments.headers)}
        secrets = secrets_of(arguments.headers, arguments.start_urls)
        self._secrets = [each.encode(errors="surrogateescape") for each in secrets]

    def masked(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, MASK)
        return data

    def header(self, name: bytes, values: list[bytes]) -> list[bytes]:
        """The values to store. Servers echo request headers, under their own name or another."""
        if name in _NEEDED_FOR_REPLAY:
            return [*map(self.masked, values)]
        return [] if name in self._names else [v for v in values if self.masked(v) == v]
