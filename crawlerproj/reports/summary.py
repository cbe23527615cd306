"""A run's figures, as data for `summary=FILE` and as progress and a last line on a terminal."""

import asyncio
from datetime import datetime
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.outcomes import outcome_of
from crawlerproj.run.records import Tally
from crawlerproj.run.status import Run, run_of

_REFRESH_SECONDS = 0.2


def summarize(run: Run) -> dict[str, Any]:
    summary = summary_of(run.name, run.exit_status, run.error, run.started, run.seconds, run.tally)
    return summary | {"incomplete": run.incomplete_reasons}


def summary_of(
    spider: str, status: int, error: str | None, started: datetime, seconds: float, tally: Tally
) -> dict[str, Any]:
    return {
        "spider": spider,
        "exit_status": int(status),
        "error": error,
        "incomplete": [],
        "started": started.isoformat(timespec="seconds"),
        "seconds": round(seconds, 3),
        "accepted": tally.accepted,
        "outcomes": tally.by_outcome(),
        "reasons": tally.by_reason(),
        "rows": tally.rows,
        "bytes": tally.bytes,
    }


def closing_line(run: Run) -> str:
    parts, reasons = [], run.tally.by_reason().items()
    for outcome, count in run.tally.by_outcome().items():
        causes = ", ".join(f"{n:,} {name}" for name, n in reasons if outcome_of(name) == outcome)
        parts.append(f"{count:,} {outcome}" + (f" ({causes})" if causes else ""))
    urls = counted(run.tally.accepted, "URL")
    return f"{urls} in {run.seconds:.1f} s, {readable_size(run.tally.bytes)}: {', '.join(parts)}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def readable_size(size: int) -> str:
    return f"{size / 1024**2:,.1f} MB" if size >= 1024**2 else f"{size / 1024:.1f} KB"


class Progress:
    """Shows a live status line on a terminal's stderr."""

    def __init__(self, crawler: Crawler) -> None:
        self._run = run_of(crawler)
        self._timer: asyncio.TimerHandle | None = None
        if not self._run.console.stderr_is_terminal:
            raise NotConfigured
        crawler.signals.connect(self._show, signals.spider_opened)
        crawler.signals.connect(self._hide, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _show(self) -> None:
        run, tally = self._run, self._run.tally
        run.console.show_status(
            f"{run.name}: {tally.ended:,} of {tally.accepted:,} URLs, "
            f"{readable_size(tally.bytes)}, {run.seconds:.0f} s"
        )
        self._timer = asyncio.get_running_loop().call_later(_REFRESH_SECONDS, self._show)

    def _hide(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._run.console.show_status("")
