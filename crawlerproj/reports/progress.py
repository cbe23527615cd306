import asyncio
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.reports.summary import readable_size
from crawlerproj.run.status import Run, run_of

_REFRESH_SECONDS = 0.2


class Progress:
    """A live line on a terminal's stderr."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._timer: asyncio.TimerHandle | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        if not run.console.stderr_is_terminal:
            raise NotConfigured
        progress = cls(run)
        crawler.signals.connect(progress._show, signals.spider_opened)
        crawler.signals.connect(progress._hide, signals.spider_closed)
        return progress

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
