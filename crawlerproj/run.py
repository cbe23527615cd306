"""What the components of one run share: its arguments, services, counts and fate."""

import asyncio
import logging
import resource
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from time import monotonic
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import load_object

from crawlerproj.arguments.shared import Arguments
from crawlerproj.console import Console
from crawlerproj.errors import Exit, RunError, StartError, describe
from crawlerproj.journal import Journal
from crawlerproj.net.connector import MAX_IDLE_CONNECTIONS
from crawlerproj.net.resolver import Resolver
from crawlerproj.net.robots_files import RobotsFiles
from crawlerproj.net.turns import Turns
from crawlerproj.outcomes import Reason
from crawlerproj.rules.urls import Origin, split_url
from crawlerproj.tally import Tally

if TYPE_CHECKING:
    from crawlerproj.archive.recording import Recording

logger = logging.getLogger("crawlerproj")
_OTHER_OPEN_FILES = MAX_IDLE_CONNECTIONS + 64


class Run:
    def __init__(self, crawler: Crawler, name: str, arguments: Arguments) -> None:
        self.crawler = crawler
        self.name = name
        self.arguments = arguments
        self.settings = settings = crawler.settings
        self.console = Console(self._stdout_failed, logs=bool(settings["LOG_FILE"]))
        self.tally = Tally()
        self.journal = Journal() if arguments.report else None
        self.started = datetime.now(UTC)
        self._clock = monotonic()

        self.concurrency = _affordable(arguments.concurrency)
        self.turns = Turns(
            self.concurrency,
            arguments.per_host,
            arguments.delay,
            as_one_host=arguments.paces_all_hosts_as_one,
        )
        self.resolver = Resolver(
            load_object(settings["DNS_LOOKUP"]),
            self.concurrency,
            min(settings.getfloat("DNS_TIMEOUT"), arguments.max_seconds),
        )
        self.robots_agent: str = settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"]
        self.robots_files = RobotsFiles(self.download, self.robots_agent)
        self.start_origins = list(_origins(arguments.start_urls))

        self.recording = self._open_archive()

        self.stopped = False
        self.is_unfinished = False
        """Something cut the run off, so that its archive is to be resumed."""
        self.error: str | None = None
        self._statuses = {Exit.DONE}
        self._on_stop: list[Callable[[], object]] = []

    async def download(self, request: Request) -> Response:
        """One request through the middlewares. Raises FetchError; follows no redirect."""
        response: Response = await self.crawler.engine.downloader.download(request)  # type: ignore[attr-defined]
        return response

    @property
    def keeps_rows(self) -> bool:
        """Whether rows go anywhere but into the text on stdout."""
        return bool(self.settings["FEEDS"] or self.settings["ITEM_PIPELINES"] or self.journal)

    @property
    def is_whole(self) -> bool:
        """Nothing has kept the crawl from a URL that it wanted."""
        return not (self.stopped or self.tally.endings[Reason.LIMIT])

    @property
    def seconds(self) -> float:
        return monotonic() - self._clock

    @property
    def exit_status(self) -> Exit:
        ranking = (Exit.INTERRUPTED, Exit.FAILED, Exit.LIMIT, Exit.FINDING, Exit.DONE)
        return next(status for status in ranking if status in self._statuses)

    def earn(self, status: Exit) -> None:
        """The gravest status that a run earns is the one that it exits with."""
        self._statuses.add(status)

    def say(self, message: str) -> None:
        self.console.diagnostic(f"{self.name}: {message}")

    def on_stop(self, callback: Callable[[], object]) -> None:
        self._on_stop.append(callback)

    def stop(self, status: Exit) -> None:
        """Send no more requests, give up those under way, and finish with what there is."""
        self.earn(status)
        self.is_unfinished = True
        if not self.stopped:
            self.stopped = True
            for callback in self._on_stop:
                callback()

    async def unless_stopped(self, work: Coroutine[Any, Any, None]) -> None:
        """For a request outside the dispatcher, which would otherwise outlast Ctrl-C."""
        task = asyncio.create_task(work)
        self.on_stop(task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    def fail(self, error: Exception) -> None:
        """End the run. A RunError is the user's to mend; anything else is a bug of ours."""
        message = str(error) if isinstance(error, RunError) else f"internal error: {error!r}"
        if self.error is None:
            self.error = message
            self.say(f"error: {message}")
            if not isinstance(error, RunError):
                logger.error("Traceback of the internal error", exc_info=error)
        self.stop(Exit.FAILED)
        self.is_unfinished = not isinstance(error, StartError)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """For code that Scrapy calls, which would log an exception and exit 0."""
        try:
            yield
        except Exception as error:
            self.fail(error)

    def _open_archive(self) -> "Recording | None":
        if self.arguments.archive is None:
            return None
        from crawlerproj.archive.recording import Recording

        return Recording(self.arguments.archive, self.name, self.arguments, self.say)

    def _stdout_failed(self, error: OSError) -> None:
        if isinstance(error, BrokenPipeError):
            self.stop(Exit.DONE)
        else:
            self.fail(RunError(f"cannot write to standard output: {describe(error)}"))


def run_of(crawler: Crawler) -> Run:
    run: Run = crawler.spider.run  # type: ignore[union-attr]
    return run


def _origins(urls: tuple[str, ...]) -> Iterator[Origin]:
    for url in urls:
        with suppress(ValueError):
            yield split_url(url)[0]


def _affordable(concurrency: int) -> int:
    """As many connections as the limit on open files allows, after raising it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * concurrency + _OTHER_OPEN_FILES
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError, OverflowError):
            raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
        return max(1, min(concurrency, (soft - _OTHER_OPEN_FILES) // 2))
    return concurrency
