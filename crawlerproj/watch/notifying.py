"""Sends messages through Apprise. Its URLs are secrets, so no message names one."""

import logging
from collections.abc import Iterator
from copy import copy
from hashlib import sha256
from itertools import product
from os.path import commonprefix
from typing import Any, NamedTuple

from crawlerproj.errors import RunError, require_extra
from crawlerproj.escaping import printable
from crawlerproj.watch.differences import Item
from crawlerproj.watch.state import Message

_MOST_UNSENT = 100
_FIRST_FEW = 5
_LONGEST_LINE = 300
# Apprise's services keep their recipients in lists of these names.
_RECIPIENTS = ("targets", "topics", "channels", "rooms", "users", "recipients", "devices")
# The others are chat services, where text could mention everyone or become a link.
_SHOW_PLAIN_TEXT = ("json", "form", "xml", "mailto", "ntfy")
_DEFUSED = str.maketrans({"`": "'", "<": "\u2039", ">": "\u203a", "@": "@\u200b"})


class _Target(NamedTuple):
    name: str
    apprise: Any
    shows_plain_text: bool
    keys: tuple[str, str]
    """A message has been delivered if it has the hash of the whole URL, or that of this target."""


class Notifier:
    def __init__(self, urls: list[str]) -> None:
        self._targets: list[_Target] = []
        self._refused: list[tuple[_Target, Message]] = []
        if not urls:
            return
        require_extra("notify", "notify", "apprise")
        from apprise import Apprise, OverflowMode

        # Its log, and that of the libraries below it, would repeat the URLs.
        logging.disable(logging.CRITICAL)
        for number, url in enumerate(urls, 1):
            if not (service := Apprise.instantiate(url)):
                raise RunError(f"URL {number} of watch.notify is not one that Apprise can use")
            name = f"notify's URL {number} ({url.partition(':')[0][:20].lower()})"
            is_plain = url.lower().startswith(_SHOW_PLAIN_TEXT)
            service.overflow_mode = OverflowMode.TRUNCATE
            for recipient, single in _for_each_recipient(service):
                keys = _hash(url), _hash(url + recipient)
                self._targets.append(_Target(name, Apprise(single), is_plain, keys))

    def send(self, unsent: list[Message]) -> Iterator[str]:
        """Removes from the list what every target has received. Yields a line for each failure."""
        for message, target in product(unsent, self._targets):
            if {*target.keys} & {*message.delivered} or (target, message) in self._refused:
                continue
            if _deliver(message, target):
                message.delivered.append(target.keys[1])
            else:
                self._refused.append((target, message))
                yield f"could not send '{message.title}' to {target.name}; the next run will"
        left = [message for _, message in self._refused]
        unsent[:] = [each for each in unsent if each in left][-_MOST_UNSENT:]


def first_lines(items: list[Item]) -> Iterator[str]:
    """The first few items of each kind, each with its first changed lines."""
    for kind in dict.fromkeys(item.kind for item in items):
        same = [item for item in items if item.kind == kind]
        for _, subject, gone, came in same[:_FIRST_FEW]:
            yield f"{kind}: {subject}".removeprefix(": ")[:_LONGEST_LINE]
            # In a long paragraph, the words that changed must not be cut off.
            alike = len(commonprefix([*gone[:1], *came[:1]])) if gone and came else 0  # noqa: RUF071
            for sign, lines in (("-", gone), ("+", came)):
                for place, line in enumerate(lines[:2]):
                    line = f"…{line[alike - 60 :]}" if alike > 120 and not place else line
                    yield f"{sign} {line}"[:_LONGEST_LINE]
        if same[_FIRST_FEW:]:
            yield f"and {len(same) - _FIRST_FEW:,} more"


def _for_each_recipient(service: Any) -> Iterator[tuple[str, Any]]:
    """Apprise gives one result for all of a URL's recipients, so each gets its own copy."""
    lists = {name: it for name in _RECIPIENTS if type(it := vars(service).get(name)) is list}
    for alone in [{name: [each]} for name in lists for each in lists[name]] or [{}]:
        vars(single := copy(service)).update({name: [] for name in lists} | alone)
        yield str(alone), single


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]


def _deliver(message: Message, target: _Target) -> bool:
    service, date = target.apprise[0], f"({message.date[:16].replace('T', ' ')} UTC)"
    # The lines are cut here, since Apprise's own cut could fall inside a code span.
    room, lines = service.body_maxlen - len(message.title + date) - 20, []
    for line in map(printable, message.lines):
        line = line if target.shows_plain_text else line.translate(_DEFUSED)
        if room > 0:
            line = line if len(line) <= room else f"{line[:room]}…"
            lines.append(line if target.shows_plain_text else f"`{line}`")
        room -= len(line) + 3
    # If it is told that the body is plain text, Apprise escapes the backticks.
    is_markdown = not target.shows_plain_text and "markdown" in service.notify_format
    body, format = "\n".join([*lines, date]), "markdown" if is_markdown else "text"
    return bool(target.apprise.notify(body, message.title, body_format=format))
