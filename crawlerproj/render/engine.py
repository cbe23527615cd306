"""What Splash and Chromium have in common."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from importlib.resources import files
from typing import NamedTuple, Protocol

from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings

from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.arguments.shared import CrawlArguments
from crawlerproj.net.messages import BodyFilter
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.run.status import Run


class Site(Protocol):
    def open(self, url: str, needs_body: BodyFilter) -> Response | None: ...
    def locate_resource(self, page: str, url: str) -> str: ...


class CrawlContext(NamedTuple):
    """What every part of rendering needs to know of the crawl."""

    crawler: Crawler
    arguments: CrawlArguments
    run: Run
    site: Site

    @property
    def settings(self) -> BaseSettings:
        return self.crawler.settings

    @property
    def is_copy(self) -> bool:
        """The pages are to be opened from disk."""
        return isinstance(self.arguments, MirrorArguments) and self.arguments.browsable


# Counting ticks in place of reading a clock leaves out the time that this process was blocked.
_TICK_SECONDS = 0.05


class Document(NamedTuple):
    url: str
    html: str
    content_type: str
    """Its charset is always UTF-8."""


class Rendered(NamedTuple):
    html: str = ""
    destination: str | None = None
    """The URL that a script navigated to, if any."""
    has_skips: bool = False
    """The engine could not run some of the scripts."""


class TimeBudget:
    """A page's max_seconds. They count only while an engine works on the page."""

    def __init__(self, seconds: float) -> None:
        self._seconds = self._left = seconds
        self._pauses = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises FetchError when the time runs out."""
        try:
            async with asyncio.timeout(None) as timeout:
                ticking = asyncio.create_task(self._tick(timeout))
                yield
        except TimeoutError:
            raise self.overrun() from None
        finally:
            ticking.cancel()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1

    @property
    def is_half_spent(self) -> bool:
        return self._left < self._seconds / 2

    def overrun(self) -> FetchError:
        return FetchError(Reason.TIMEOUT, f"not rendered within {self._seconds:g} s")

    async def _tick(self, timeout: asyncio.Timeout) -> None:
        while self._left > 0:
            await asyncio.sleep(_TICK_SECONDS)
            if not self._pauses:
                self._left -= _TICK_SECONDS
        timeout.reschedule(0)


@cache
def script(name: str) -> str:
    return files("crawlerproj.render").joinpath(name).read_text(encoding="utf-8")


def prelude(name: str, crawl: CrawlContext, **given: object) -> str:
    """The JavaScript that an engine runs before the page's own."""
    given["startOfRun"] = int(crawl.run.started.timestamp() * 1000)
    given["isCopy"] = crawl.is_copy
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
