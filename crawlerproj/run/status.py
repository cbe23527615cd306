"""How a run stands: its counts, its messages and the status that it will exit with."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from crawlerproj.errors import Exit, RunError, StartError, describe, most_severe
from crawlerproj.outcomes import Reason
from crawlerproj.run.bus import Bus
from crawlerproj.run.console import Console
from crawlerproj.run.records import Journal, Tally
from crawlerproj.run.secrets import NewSecrets, NewToken, Secrets

T = TypeVar("T")


def per_crawler(make: Callable[[Crawler], T]) -> Callable[[Crawler], T]:
    key = f"_{make.__module__}.{make.__qualname__}"

    def get(crawler: Crawler) -> T:
        if key not in (known := crawler.__dict__):
            known[key] = make(crawler)
        made: T = known[key]
        return made

    return get


logger = logging.getLogger("crawlerproj")


# The argument that would have checked what was left out for each cause.
_REMEDIES = {
    Reason.OUT_OF_SCOPE: "external=true",
    Reason.EXCLUDED: "include, exclude",
    Reason.ROBOTS: "robots=ignore",
    Reason.PRIVATE_ADDRESS: "allow_private=true",
    Reason.DUPLICATE_HOST: "unique=none",
    Reason.DUPLICATE_IP: "unique=none",
    Reason.ACTION: "allow_actions",
    Reason.LIMIT: "max_pages",
    Reason.DEPTH: "depth, DEPTH_LIMIT",
    Reason.TOO_LARGE: "max_bytes",
    Reason.TIMEOUT: "max_seconds",
    Reason.TLS: "verify_tls=false",
    Reason.NOT_ARCHIVED: "a run without replay",
    Reason.http(401): "headers",
    Reason.http(429): "delay",
    Reason.IGNORED: "ignore, ignore_in",
    "catch-all": "render=browser",
    "orphan": "all_pages=true",
    "markdown": "name those files to check them",
    "vendored": "name that folder",
    "unbuilt": "check the built HTML",
}
# Files are counted under these words. The other causes are reasons, as the feed shows them.
_WORDS = {
    "markdown": "in Markdown",
    "unbuilt": "in a format that is not read",
}


class Diagnostic(NamedTuple):
    line: str


class Run:
    def __init__(self, crawler: Crawler) -> None:
        self.name: str = getattr(crawler.spidercls, "name", None) or "crawlerproj"
        self.secrets = Secrets()
        self.console = Console(
            self._stdout_failed, self.secrets.masked, logs=bool(crawler.settings["LOG_FILE"])
        )
        self.bus = Bus()
        self.bus.subscribe(Diagnostic, self.console.diagnostic)
        self.bus.subscribe(NewSecrets, self.secrets.add)
        self.bus.subscribe(NewToken, self.secrets.learn)
        self.is_worker = False
        """This process fetches for the coordinator of a cluster."""
        self.tally = Tally()
        self.journal: Journal | None = None
        self.started = datetime.now(UTC)
        self._clock = monotonic()
        self.nonce = os.urandom(8).hex()
        """A random name for this run, which no page can guess."""

        self.stopped = False
        self.is_unfinished = False
        """Something cut the run off, so that its archive is to be resumed."""
        self.error: str | None = None
        self.incomplete_reasons: list[str] = []
        """Why the run is incomplete."""
        self.unchecked: Counter[str] = Counter()
        """How many URLs were left unchecked, by cause."""
        self._remedies = dict(_REMEDIES)
        self.reached_nothing = False
        """No start could be read, so the rows are no result to replace an earlier one."""
        self._statuses = {Exit.DONE}
        self._on_stop: list[Callable[[], object]] = []

    @property
    def is_whole(self) -> bool:
        """Nothing has kept the crawl from a URL that it wanted."""
        return not (self.stopped or self.incomplete_reasons or self.tally.endings[Reason.LIMIT])

    @property
    def has_results(self) -> bool:
        """Whether its feeds may take the place of those that an earlier run left."""
        has_ended_well = self.exit_status not in (Exit.FAILED, Exit.INTERRUPTED)
        return has_ended_well and not self.reached_nothing

    @property
    def seconds(self) -> float:
        return monotonic() - self._clock

    @property
    def exit_status(self) -> Exit:
        return most_severe(self._statuses)

    @property
    def reason_to_close(self) -> str:
        """Scrapy's `finish_reason` for a run that was stopped."""
        reasons = {Exit.INTERRUPTED: "shutdown", Exit.FAILED: "failed"}
        return reasons.get(self.exit_status, "cancelled")

    @property
    def unchecked_line(self) -> str:
        counts = sorted((+self.unchecked).items(), key=lambda each: (-each[1], each[0]))
        causes = [
            f"{count:,} {_WORDS.get(cause, cause)}"
            + (f" ({self._remedies[cause]})" if cause in self._remedies else "")
            for cause, count in counts
        ]
        return f"left unchecked: {', '.join(causes)}" if causes else ""

    def leave_unchecked(self, cause: str, count: int = 1) -> None:
        self.unchecked[cause] += count

    def advise(self, cause: str, remedy: str) -> None:
        self._remedies[cause] = remedy

    def keep_journal(self) -> None:
        self.journal = Journal()

    def join(self, started: datetime, nonce: str) -> None:
        """Become a worker of the coordinator's run, which has this start time and nonce."""
        self.is_worker, self.started, self.nonce = True, started, nonce

    def raise_exit_status(self, status: Exit) -> None:
        """The run exits with the most severe status that it was given."""
        self._statuses.add(status)

    def say(self, message: str) -> None:
        self.bus.notify(Diagnostic(f"{self.name}: {message}"))

    def mark_incomplete(self, why: str) -> None:
        """Say why the results are incomplete. The run goes on."""
        self.say(why)
        self.incomplete_reasons.append(self.secrets.masked(why))
        self.raise_exit_status(Exit.INCOMPLETE)

    def report_limit(self, max_pages: int | None) -> bool:
        """Says whether `max_pages` has left any URL out."""
        if left := self.tally.endings[Reason.LIMIT]:
            self.mark_incomplete(f"reached the limit max_pages={max_pages}; URLs left: {left}")
        return bool(left)

    def mark_no_start_read(self) -> None:
        self.reached_nothing = True

    def on_stop(self, callback: Callable[[], object]) -> None:
        self._on_stop.append(callback)

    def stop(self, status: Exit, *, can_resume: bool = True) -> None:
        """Send no more requests, give up those under way, and finish with what there is."""
        self.raise_exit_status(status)
        self.is_unfinished = can_resume
        if not self.stopped:
            self.stopped = True
            for callback in self._on_stop:
                callback()

    async def unless_stopped(self, work: Coroutine[Any, Any, None]) -> None:
        """Do the work, but cancel it when the run stops."""
        task = asyncio.create_task(work)
        self.on_stop(task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    def fail(self, error: Exception) -> None:
        """End the run. A RunError is the user's to fix; anything else is a bug of ours."""
        if isinstance(error, CloseSpider):
            self.closed_early()
            return
        message = str(error) if isinstance(error, RunError) else f"internal error: {error!r}"
        if self.error is None:
            self.error = self.secrets.masked(message)
            self.say(f"error: {message}")
            if not isinstance(error, RunError):
                logger.error("Traceback of the internal error", exc_info=error)
        self.stop(Exit.FAILED, can_resume=not isinstance(error, StartError))

    def note_logged_error(self, message: str) -> None:
        """For an error that Scrapy has logged. The run goes on, and fails at its end."""
        self.error = self.error or self.secrets.masked(message)
        self.raise_exit_status(Exit.FAILED)

    def closed_early(self) -> None:
        if not self.stopped:
            self.mark_incomplete("closed by Scrapy before the crawl was complete")
            self.stop(Exit.INCOMPLETE)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Fail the run on an exception, where Scrapy would log it and exit 0."""
        try:
            yield
        except Exception as error:
            self.fail(error)

    def _stdout_failed(self, error: OSError) -> None:
        if isinstance(error, BrokenPipeError):
            self.stop(Exit.DONE)
        else:
            self.fail(RunError(f"cannot write to standard output: {describe(error)}"))


run_of = per_crawler(Run)
