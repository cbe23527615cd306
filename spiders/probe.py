"""probe: a URL list through unique-host, DNS, unique-IP, robots and page stages."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from crawlerproj.arguments.probe import ProbeArguments
from crawlerproj.crawl.in_order import in_order
from crawlerproj.crawl.job import JobSpider
from crawlerproj.crawl.url_file import UrlFile
from crawlerproj.items import ProbeRow
from crawlerproj.net.transfer import (
    Transfer,
    milliseconds,
    new_request,
)
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.parsing import readers
from crawlerproj.reports.funnel import Funnel
from crawlerproj.reports.trace import TracePrinter
from crawlerproj.rules.scope import UrlFilter
from crawlerproj.rules.url_list import entry_url
from crawlerproj.rules.urls import MAX_URL_LENGTH, split_url, typed_url


@dataclass(slots=True)
class _Line:
    row: ProbeRow
    url: str = ""


class ProbeSpider(JobSpider[ProbeArguments]):
    name = "probe"
    arguments_class = ProbeArguments
    row_class = ProbeRow
    # Each request makes its own connection, so that each connect time is a real one.
    default_settings: ClassVar[dict[str, Any]] = {"KEEP_ALIVE": False, "RETRY_TIMES": 0}

    def prepare(self) -> None:
        given = self.arguments
        self._file = UrlFile(given.file) if given.file else None
        self._filter = UrlFilter(given.include, given.exclude)
        self._room = given.max_pages or sys.maxsize
        self._funnel = Funnel()

    def printer(self) -> TracePrinter:
        opening = f"Opened {self.arguments.file} with size {self._file.size}" if self._file else ""
        return TracePrinter(self.run.console, self.arguments, opening)

    def summary_details(self) -> dict[str, Any]:
        return self._funnel.details(self.run.seconds, self.arguments.robots)

    def summary_lines(self) -> list[str]:
        return self._funnel.lines(self.run.seconds, self.arguments.robots)

    async def work(self) -> None:
        async for line, is_done in in_order(self.run, self._lines(), self._probe):
            if is_done:
                self.run.tally.endings[line.row.error] += 1
                self._funnel.add(line.row)
                await self.emit(line.row)
        if not self.run.tally.accepted:
            self.run.say(f"{self.arguments.file} lists no URL")
        self.report_limit()

    def _lines(self) -> Iterator[tuple[_Line, str | None]]:
        entries = self._file.entries() if self._file else [(1, (self.arguments.url or "").strip())]
        for number, entry in entries:
            self.run.tally.accepted += 1
            line = _Line(row := ProbeRow(number, typed_url(entry)))
            try:
                line.url = entry_url(entry)
            except ValueError as error:
                row.error, row.detail = Reason.BAD_URL, str(error)
            else:
                origin, target = split_url(line.url)
                row.host, row.port = origin.host, origin.port
                row.path, _, row.query = target.partition("?")
                row.error = self._refusal(line.url)
            yield line, None if row.error else row.host

    def _refusal(self, url: str) -> str | None:
        if len(url) > MAX_URL_LENGTH:
            return Reason.URL_TOO_LONG
        if self._filter.rejects(url):
            return Reason.EXCLUDED
        self._room -= 1
        return Reason.LIMIT if self._room < 0 else None

    async def _probe(self, line: _Line) -> None:
        row = line.row
        request, transfer = new_request(line.url, row.line)
        transfer.listed_origin = transfer.origin
        try:
            response = await self.run.download(request)
            if not is_success(response.status):
                raise FetchError(Reason.http(response.status))
            row.links, seconds = await self.parser.run(readers.counted, response)
            row.parse_ms = milliseconds(seconds)
        except FetchError as error:
            row.error, row.detail = error.reason, error.detail
        _record(row, transfer)


def _record(row: ProbeRow, transfer: Transfer) -> None:
    row.stage = _last_stage(row.error, transfer)
    row.ip, row.dns_ms = transfer.peer or next(iter(transfer.addresses), None), transfer.dns_ms
    row.status, row.bytes = transfer.status, transfer.received
    row.connect_ms, row.load_ms = transfer.connect_ms, transfer.load_ms
    if (robots := transfer.robots) is not None and row.stage != "dns":
        row.robots_status, row.robots_bytes = robots.status, robots.received
        row.robots_connect_ms, row.robots_load_ms = robots.connect_ms, robots.load_ms


def _last_stage(error: str | None, transfer: Transfer) -> str:
    if error is None:
        return "done"
    if error == Reason.DUPLICATE_HOST:
        return "host"
    if error == Reason.DUPLICATE_IP:
        return "ip"
    if not transfer.addresses and error in (Reason.DNS, Reason.TIMEOUT):
        was_answered = any(
            each and each.connect_ms is not None for each in (transfer, transfer.robots)
        )
        if not was_answered:
            return "dns"
    return "robots" if transfer.robots_refused else "page"
