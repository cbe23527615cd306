from crawlerproj.jobs.mirror.rows import SavedRow
from crawlerproj.reports.printer import Printer


class SavedPrinter(Printer[SavedRow]):
    def add(self, row: SavedRow) -> None:
        if row.file:
            self.console.result(f"{row.file} {row.url}")
