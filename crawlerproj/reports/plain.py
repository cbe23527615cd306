"""The printers that write one line for a row."""

from crawlerproj.console import Console
from crawlerproj.items import MatchRow, RurlRow, SavedRow
from crawlerproj.reports.printer import Printer
from crawlerproj.rules.grep import Matcher


class RurlPrinter(Printer[RurlRow]):
    def add(self, row: RurlRow) -> None:
        self.console.result(row.url)


class MatchPrinter(Printer[MatchRow]):
    def __init__(self, console: Console, matcher: Matcher, *, line_numbers: bool) -> None:
        super().__init__(console)
        self._matcher = matcher
        self._line_numbers = line_numbers

    def add(self, row: MatchRow) -> None:
        if row.error:
            return
        if row.line is None:
            self.console.result(row.url)
            return
        place = f"{row.url}:{row.line_number}: " if self._line_numbers else f"{row.url}: "
        if self.console.colours:
            first, *rest = self._matcher.pieces(row.line)
            self.console.highlighted([place + first, *rest])
        else:
            self.console.result(place + row.line)


class SavedPrinter(Printer[SavedRow]):
    def add(self, row: SavedRow) -> None:
        if row.file:
            self.console.result(f"{row.file} {row.url}")
