"""What the HTML report is made from. Kept only when one is asked for."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crawlerproj.store.queue import Queue


class Step(NamedTuple):
    """One accepted URL. `found_on` is the `final_url` of an earlier step, or None for a start."""

    url: str
    found_on: str | None
    final_url: str
    status: int | None
    reason: str | None
    detail: str


@dataclass
class Journal:
    steps: Queue[Step] = field(default_factory=Queue)
    """In breadth-first order. probe has none."""
    rows: Queue[Any] = field(default_factory=Queue)
