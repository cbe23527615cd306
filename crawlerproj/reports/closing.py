import json
from typing import Any, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.crawl.job import JobSpider
from crawlerproj.errors import RunError
from crawlerproj.files import check_writable, write_whole
from crawlerproj.reports.summary import closing_line, summarize


class Closing:
    """Writes what sums a run up, once the feeds are closed and the exit status is known."""

    def __init__(self, spider: JobSpider[Any]) -> None:
        self._spider = spider
        self._run = spider.run
        summary, report = spider.arguments.summary, spider.arguments.report
        if summary is not None:
            check_writable(summary, "summary")
        if report is not None:
            check_writable(report, "report")
            if summary is not None and summary.resolve() == report.resolve():
                raise RunError(f"the summary and the report cannot both be {report}")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        closing = cls(cast(JobSpider[Any], crawler.spider))
        crawler.signals.connect(closing._close, signals.engine_stopped)
        return closing

    def _close(self) -> None:
        run = self._run
        run.console.flush()
        # Each states the exit status, which a failure to write the other changes.
        has_report = self._write_report()
        reported_status = run.exit_status
        self._write_summary()
        if has_report and run.exit_status != reported_status:
            self._write_report()
        if run.console.stderr_is_terminal and run.error is None:
            for line in (closing_line(run), *self._spider.summary_lines()):
                run.say(line)

    def _write_report(self) -> bool:
        if (path := self._run.arguments.report) is not None:
            with self._run.guard():
                from crawlerproj.reports.html.page import render  # Only a report pays for Jinja.

                write_whole(path, render(self._run).encode(), "report")
                return True
        return False

    def _write_summary(self) -> None:
        if (path := self._run.arguments.summary) is not None:
            with self._run.guard():
                summary = summarize(self._run) | self._spider.summary_details()
                write_whole(path, json.dumps(summary, indent=2).encode() + b"\n", "summary")
