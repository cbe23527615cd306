"""Sends messages through Apprise. Its URLs are secrets, so no message names one."""

import logging
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from crawlerproj.errors import RunError
from crawlerproj.escaping import printable
from crawlerproj.watch.state import Message

_MOST_UNSENT = 100
# The others are chat services, where text could mention everyone or become a link.
_SHOW_PLAIN_TEXT = ("json", "form", "xml", "mailto", "ntfy")
_DEFUSED = str.maketrans({"`": "'", "<": "\u2039", ">": "\u203a", "@": "@\u200b"})


class Notifier:
    def __init__(self, urls: list[str]) -> None:
        self._services: dict[str, tuple[str, Any]] = {}
        self._failing: set[str] = set()
        if not urls:
            return
        try:
            from apprise import Apprise
        except ImportError:
            raise RunError(
                "notify needs Apprise; in the clone, run: pip install '.[notify]'"
            ) from None
        # Its log, and that of the libraries below it, would repeat the URLs.
        logging.disable(logging.CRITICAL)
        for number, url in enumerate(urls, 1):
            if not (service := Apprise()).add(url):
                raise RunError(f"URL {number} of watch.notify is not one that Apprise can use")
            name = f"URL {number} ({url.partition(':')[0][:20].lower()})"
            self._services[sha256(url.encode()).hexdigest()[:8]] = name, service

    def send(self, unsent: list[Message]) -> Iterator[str]:
        """Takes what everyone has got out of the list, and gives a line for each failure."""
        for key, (name, service) in self._services.items():
            waiting = [message for message in unsent if key not in message.delivered]
            # After one failure the others wait, so that they arrive in order.
            while waiting and key not in self._failing:
                if service.notify(_body(waiting[0], name), waiting[0].title, body_format="text"):
                    waiting.pop(0).delivered.append(key)
                else:
                    self._failing.add(key)
            for message in waiting:
                yield f"could not send '{message.title}' to notify's {name}; the next run will"
        left = [each for each in unsent if self._services.keys() - set(each.delivered)]
        unsent[:] = left[-_MOST_UNSENT:]


def _body(message: Message, service: str) -> str:
    lines = [printable(line) for line in message.lines]
    if not service.partition("(")[2].startswith(_SHOW_PLAIN_TEXT):
        lines = [f"`{line.translate(_DEFUSED)}`" for line in lines]
    return "\n".join([*lines, f"({message.date[:16].replace('T', ' ')} UTC)"])
