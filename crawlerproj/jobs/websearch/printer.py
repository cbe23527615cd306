from crawlerproj.jobs.websearch.grep import Matcher
from crawlerproj.jobs.websearch.rows import MatchRow
from crawlerproj.reports.printer import Printer
from crawlerproj.run.console import Console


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
