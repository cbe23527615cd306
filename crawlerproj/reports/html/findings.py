"""What every spider's findings look like to the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple


class Tone(StrEnum):
    """The names are CSS classes."""

    BAD = "bad"
    WARN = "warn"
    GOOD = "good"
    PLAIN = "plain"


class Kind(NamedTuple):
    label: str
    tone: Tone


FAILED = Kind("failed", Tone.BAD)
SKIPPED = Kind("skipped", Tone.PLAIN)


class Detail(NamedTuple):
    """One line of an expanded finding."""

    source: str = ""
    position: str = ""
    text: str = ""
    change: str | None = None
    marks: tuple[int, ...] = ()
    """Where each highlighted stretch of `text` starts and ends."""


@dataclass(slots=True)
class Finding:
    kind: Kind
    target: str
    reason: str = ""
    note: str = ""
    """The few words at the end of its line."""
    suggestion: str = ""
    change: str | None = None
    details: list[Detail] = field(default_factory=list)


class Results(NamedTuple):
    """A spider's own part of the report."""

    headline: str
    tone: Tone
    remarks: list[str]
    findings: list[Finding]
    template: str = ""
    """The Jinja source of more cards, which stand before the findings."""
    values: Mapping[str, Any] = {}
    """What that template shows."""
    is_a_check: bool = False
    """The run passes or fails, and its cards come first."""
