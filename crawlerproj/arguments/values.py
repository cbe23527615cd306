"""Parsers from an argument's text to its value. An error's text follows the argument's name."""

import os
import re
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from crawlerproj.errors import describe
from crawlerproj.rules.patterns import WELL_KNOWN, compile_pattern
from crawlerproj.rules.urls import resolve_start, without_credentials

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_UNITS = {"": 1, "k": 1024, "m": 1024**2, "g": 1024**3}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)"
_HEADER = re.compile(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+):([^\x00-\x08\x0a-\x1f\x7f]*)")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
"""A reference to an environment variable in a config file."""
FILES_READ: list[Path] = []
"""The files that arguments were read from. No output may overwrite one."""
FROM_THE_ENVIRONMENT: set[str] = set()
"""The values that a config file took from environment variables. Each is a secret."""
START_TIME = datetime.now(UTC).replace(microsecond=0).isoformat().replace(":", "-")


def boolean(text: str) -> bool:
    if (value := _BOOLEANS.get(text.strip().lower())) is None:
        raise ValueError("is not true or false")
    return value


def integer(least: int, most: int | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,100}", text.strip()):
            raise ValueError("is not an integer")
        value = int(text)
        if value < least or (most is not None and value > most):
            raise ValueError("out of range" if most else f"out of range: the least is {least}")
        return value

    return parse


count, positive_count = integer(0), integer(1)


def seconds(text: str) -> float:
    if not (match := re.fullmatch(_NUMBER + "s?", text.strip())):
        raise ValueError("is not a number of seconds, such as 0.5 or 30")
    return float(match[1])


def positive_seconds(text: str) -> float:
    if not (value := seconds(text)):
        raise ValueError("must be more than 0")
    return value


def size(text: str) -> int:
    if not (match := re.fullmatch(_NUMBER + r" ?(?:([kmg])i?)?b?", text.strip().lower())):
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


def names(*known: str) -> Callable[[str], frozenset[str]]:
    def parse(text: str) -> frozenset[str]:
        found = frozenset(text.lower().replace(",", " ").split())
        if found != {"none"} and (strange := sorted(found - set(known))):
            from difflib import get_close_matches

            nearest = get_close_matches(strange[0], known, 1)
            near = f"; did you mean '{nearest[0]}'?" if nearest else ""
            raise ValueError(f"holds '{strange[0]}', which is not one of {', '.join(known)}{near}")
        return found - {"none"}

    return parse


def statuses(text: str) -> frozenset[int]:
    found: set[int] = set()
    for word in text.replace(",", " ").split():
        if not (match := re.fullmatch(r"([1-9][0-9]{2})(?:(?:-|\.\.=?)([1-9][0-9]{2}))?", word)):
            wanted = "status such as 403 or range such as 500-504"
            raise ValueError(f"holds '{word}', which is no {wanted}")
        found.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(found)


def duration(text: str) -> float:
    if not (match := re.fullmatch(_NUMBER + " ?([smhdw]?)", text.strip().lower())):
        raise ValueError("is not a time, such as 90m, 12h or 1d")
    return float(match[1]) * _SECONDS[match[2] or "s"]


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def list_entries(text: str) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    numbered = enumerate(lines_of(text), 1)
    return [(number, line) for number, line in numbered if line.lstrip()[:1] not in ("", "#")]


def words(text: str) -> list[str]:
    """Splits at white space, or only at line breaks if there are any."""
    return [*filter(None, map(str.strip, lines_of(text)))] if "\n" in text else text.split()


def patterns(text: str) -> tuple[str, ...]:
    found = {}
    for word in words(text):
        # A pattern may start with an @ too, as in a link to /@name.
        if word.startswith("@") and (
            re.fullmatch(r"@[\w~-]*[./][\w./~ -]+", word) or path(word[1:] or ".").is_file()
        ):
            for number, line in list_entries(file_text(word[1:])):
                found[line.strip()] = f"line {number} of {word[1:]} "
        else:
            found[word] = ""
    for pattern, place in found.items():
        try:
            compile_pattern(pattern)
        except ValueError as error:
            raise ValueError(f"{place}{error}") from None
    return tuple(found)


def selector(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(text)
    except (SelectolaxError, UnicodeError):
        raise ValueError("is not a CSS selector, such as main or div.content") from None
    return text


def site_url(text: str) -> str:
    """The URL of a folder, or only its path if the text has no host."""
    if (text := text.strip()).lower() == "none":
        return "none"
    url = resolve_start(f"http://a.invalid{text}" if text.startswith("/") else text)
    folder = without_credentials(url).partition("?")[0].removesuffix("index.html").rstrip("/")
    return folder.removeprefix("http://a.invalid") + "/"


def web_urls(text: str) -> tuple[str, ...]:
    return tuple(resolve_start(word) for word in text.split())


@cache  # The file may be a pipe, and the console command parses its arguments twice.
def file_text(name: str) -> str:
    """The text of a file that an argument names after an @. The name - is standard input."""
    from crawlerproj.rules.text import decode

    FILES_READ.append(path(name))
    try:
        data = sys.stdin.buffer.read() if name == "-" else path(name).read_bytes()
    except OSError as error:
        raise ValueError(f"file {name} cannot be read: {describe(error)}") from None
    return decode(data, "text/plain")[1]


def headers(text: str) -> tuple[tuple[str, str], ...]:
    if text.startswith("@"):
        text = file_text(text[1:].strip())
    found = []
    for number, line in enumerate(lines_of(text), 1):
        if not line.strip():
            continue
        # The line may hold a secret, so the message does not repeat it.
        if not (match := _HEADER.fullmatch(line.strip())):
            raise ValueError(f"line {number} is not of the form 'Name: value'")
        if match[1].lower() in _FRAMING_HEADERS:
            raise ValueError(f"cannot set {match[1]}")
        found.append((match[1], match[2].strip()))
    return tuple(found)


def cluster_address(text: str) -> str | None:
    """Ray's own address `local` is refused, because it would start a cluster."""
    address = text.strip().lower()
    match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-f:.]+\]):([0-9]{1,5})", address, re.ASCII)
    if address not in ("auto", "none", "") and not (match and 0 < int(match[1]) < 65536):
        raise ValueError("must be auto, none, or the HOST:PORT that `ray start --head` printed")
    return None if address in ("none", "") else address


def web_url(text: str) -> str:
    return resolve_start(text.strip())


def parameter_names(text: str) -> tuple[str, ...]:
    """The word `default` stands for the well-known names."""
    listed = re.sub(r"(?i)(?<![^\s,])default(?![^\s,])", WELL_KNOWN, text).replace(",", " ").split()
    return () if text.strip().lower() == "none" else tuple(listed)


def form_fields(text: str) -> tuple[tuple[str, str], ...]:
    place = f"of {text[1:]} " if text.startswith("@") else ""
    found = []
    for number, line in list_entries(file_text(text[1:]) if place else text):
        name, equals, value = line.partition("=")
        if not (equals and name.strip()):
            raise ValueError(f"line {number} {place}is not of the form name=value")
        found.append((name.strip(), value.strip() if name.endswith(" ") else value))
    return tuple(found)


def path(text: str) -> Path:
    if not text or "\0" in text:
        raise ValueError("is not a path")
    # Path.expanduser raises for a name such as ~draft.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def expand_path(template: Path, spider: str) -> Path:
    return Path(str(template).replace("%(time)s", START_TIME).replace("%(name)s", spider))
