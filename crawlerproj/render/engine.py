"""What Splash and Chromium have in common."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple, Protocol

from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.loads import Loads
from crawlerproj.render.setup import Setup


class Source(NamedTuple):
    url: str
    html: str
    content_type: str
    """Names UTF-8, in which `html` goes to the engine and comes back."""


class Rendered(NamedTuple):
    html: str = ""
    destination: str | None = None
    """Where a script sent the visitor instead."""
    has_skips: bool = False
    """The engine could not run some of the scripts."""


class Engine(Protocol):
    async def start(self) -> None:
        """Raises RunError."""

    async def render(self, source: Source, loads: Loads) -> Rendered:
        """Raises FetchError for a fault of the page, and RunError when the engine is gone."""

    async def close(self) -> None: ...


@cache
def script(name: str) -> str:
    return files("crawlerproj.render").joinpath(name).read_text(encoding="utf-8")


def prelude(name: str, setup: Setup, **given: object) -> str:
    """The JavaScript that an engine runs before the page's own."""
    given["startOfRun"] = int(setup.run.started.timestamp() * 1000)
    parts = "\n".join(map(script, ("clock.js", "snapshot.js", name)))
    return f"(function () {{\n{parts}\npreparePage({json.dumps(given)});\n}})();"


def outcome(html: object, destination: object, max_bytes: int) -> Rendered:
    """Both values come from code that the page's scripts can tamper with."""
    if isinstance(destination, str):
        return Rendered(destination=destination)
    if html is None:
        raise too_large(max_bytes)
    if not isinstance(html, str):
        raise unreadable()
    return Rendered(html)


def too_large(max_bytes: int) -> FetchError:
    return FetchError(Reason.TOO_LARGE, f"more than {max_bytes} bytes once rendered")


def unreadable() -> FetchError:
    return FetchError(Reason.RENDER, "its scripts left no document to read")
