import json
from typing import Any, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.crawl.job import JobSpider
from crawlerproj.files import check_writable, write_whole
from crawlerproj.reports.summary import closing_line, summarize


class Closing:
    """Writes what sums a run up, once the feeds are closed and the exit status is known."""

    def __init__(self, spider: JobSpider[Any]) -> None:
        self._spider = spider
        self._run = spider.run
        if (path := spider.run.arguments.summary) is not None:
            check_writable(path, "summary")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        closing = cls(cast(JobSpider[Any], crawler.spider))
        crawler.signals.connect(closing._close, signals.engine_stopped)
        return closing

    def _close(self) -> None:
        run = self._run
        run.console.flush()
        with run.guard():
            if (path := run.arguments.summary) is not None:
                summary = summarize(run) | self._spider.summary_details()
                write_whole(path, json.dumps(summary, indent=2).encode() + b"\n", "summary")
        if run.console.stderr_is_terminal and run.error is None:
            for line in (closing_line(run), *self._spider.summary_lines()):
                run.say(line)
