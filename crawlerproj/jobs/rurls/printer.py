from crawlerproj.jobs.rurls.rows import RurlRow
from crawlerproj.reports.printer import Printer


class RurlPrinter(Printer[RurlRow]):
    def add(self, row: RurlRow) -> None:
        self.console.result(row.url)
