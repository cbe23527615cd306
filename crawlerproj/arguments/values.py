"""Parsers from an argument's text to its value. Their errors continue the argument's name."""

import os
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from crawlerproj.errors import describe
from crawlerproj.rules.patterns import compile_pattern
from crawlerproj.rules.urls import resolve_start

BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_UNITS = {"": 1, "k": 1024, "m": 1024**2, "g": 1024**3}
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)"
_HEADER = re.compile(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+):([^\x00-\x08\x0a-\x1f\x7f]*)")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
FILES_READ: list[Path] = []
"""No output may take the place of one of these."""
START_TIME = datetime.now(UTC).replace(microsecond=0).isoformat().replace(":", "-")


def boolean(text: str) -> bool:
    try:
        return BOOLEANS[text.strip().lower()]
    except KeyError:
        raise ValueError("is not true or false") from None


def integer(least: int, most: int | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,100}", text.strip()):
            raise ValueError("is not an integer")
        value = int(text)
        if value < least or (most is not None and value > most):
            raise ValueError("out of range" if most else f"out of range: the least is {least}")
        return value

    return parse


def seconds(text: str) -> float:
    match = re.fullmatch(_NUMBER + "s?", text.strip())
    if not match:
        raise ValueError("is not a number of seconds, such as 0.5 or 30")
    return float(match[1])


def positive_seconds(text: str) -> float:
    if not (value := seconds(text)):
        raise ValueError("must be more than 0")
    return value


def size(text: str) -> int:
    match = re.fullmatch(_NUMBER + r" ?(?:([kmg])i?)?b?", text.strip().lower())
    if not match:
        raise ValueError("is not a size, such as 16KB or 2MB")
    if not (value := int(float(match[1]) * _UNITS[match[2] or ""])):
        raise ValueError("must be more than 0")
    return value


def choice(*names: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if (name := text.strip().lower()) not in names:
            raise ValueError(f"is not one of {', '.join(names)}")
        return name

    return parse


def uniqueness(text: str) -> frozenset[str]:
    names = set(text.lower().replace(",", " ").split())
    if names != {"none"} and not (names and names <= {"host", "ip"}):
        raise ValueError("is not none, host, ip or host,ip")
    return frozenset(names - {"none"})


def patterns(text: str) -> tuple[str, ...]:
    for pattern in text.split():
        compile_pattern(pattern)
    return tuple(text.split())


def web_urls(text: str) -> tuple[str, ...]:
    return tuple(resolve_start(word) for word in text.split())


@cache  # The file may be a pipe, and the console command parses its arguments twice.
def file_text(name: str) -> str:
    """The text of a file that an argument names after an @."""
    FILES_READ.append(path(name))
    try:
        return path(name).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise ValueError(f"file {name} cannot be read: {describe(error)}") from None


def headers(text: str) -> tuple[tuple[str, str], ...]:
    if text.startswith("@"):
        text = file_text(text[1:])
    found = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        # The line may hold a secret, so the message does not repeat it.
        if not (match := _HEADER.fullmatch(line.strip())):
            raise ValueError(f"line {number} is not of the form 'Name: value'")
        if match[1].lower() in _FRAMING_HEADERS:
            raise ValueError(f"cannot set {match[1]}")
        found.append((match[1], match[2].strip()))
    return tuple(found)


def path(text: str) -> Path:
    if not text or "\0" in text:
        raise ValueError("is not a path")
    # Path.expanduser raises for a name such as ~draft.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def expand_path(template: Path, spider: str) -> Path:
    return Path(str(template).replace("%(time)s", START_TIME).replace("%(name)s", spider))
