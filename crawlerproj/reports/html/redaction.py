"""Keeps credentials out of a file that is made to be passed on, even if a page repeats them."""

import re

from crawlerproj.arguments.shared import Arguments
from crawlerproj.escaping import printable
from crawlerproj.rules.urls import MASK
from crawlerproj.run.secrets import Secrets, secrets_of, spellings

_USERINFO = re.compile(r'(?<=://)[^/?#\s"<>]+(?=@)|(?<=//)[^/?#\s"<>:]*:[^/?#\s"<>]*(?=@)')


class Redactor:
    def __init__(self, arguments: Arguments, known: Secrets | None = None) -> None:
        suspects = secrets_of(arguments.named_secrets(), arguments.start_urls)
        self._known = known = known or Secrets()
        self._secrets = [
            re.compile(spellings(secret))
            for secret in sorted({*suspects, *known.values}, key=len, reverse=True)
        ]

    def clean(self, text: str) -> str:
        """Without credentials, and with control characters spelled out."""
        if "@" in text:
            text = _USERINFO.sub(MASK, text)
        for secret in self._secrets:
            text = secret.sub(MASK, text)
        text = self._known.masked(text) if self._known.learnt_in(text) else text
        return text if text.isprintable() else printable(text)
