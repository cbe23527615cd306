"""mirror's rows, their text, and its part of the HTML report."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from crawlerproj.crawl.records import Visit
from crawlerproj.items import Row
from crawlerproj.reports.html.results import SKIPPED, Entry, Kind, Results, Tone, with_misses
from crawlerproj.reports.printer import Printer
from crawlerproj.reports.summary import counted, readable_size
from crawlerproj.run.records import Step
from crawlerproj.store.queue import Queue


@dataclass(slots=True)
class SavedRow(Row):
    url: str
    file: str | None
    depth: int
    status: int | None
    bytes: int | None
    error: str | None

    def identity(self) -> Hashable:
        return self.url, self.error


@dataclass(slots=True)
class TextRow(SavedRow):
    title: str | None = None
    text: str | None = None


def row_of(visit: Visit[Any], file: str | None = None, size: int | None = None) -> SavedRow:
    return SavedRow(visit.final_url, file, visit.depth, visit.status, size, None)


class SavedPrinter(Printer[SavedRow]):
    def add(self, row: SavedRow) -> None:
        if row.file:
            self.console.result(f"{row.file} {row.url}")


def saved_results(rows: Queue[SavedRow], steps: Queue[Step], noun: str) -> Results:
    kind = Kind("saved", Tone.GOOD)
    notes = ((row.url, f"{row.file} {readable_size(row.bytes or 0)}") for row in rows if row.file)
    saved = Queue(Entry(kind, url, note=note) for url, note in notes)
    # A noindex page was fetched, so its step does not show why it was not saved.
    unsaved = (Entry(SKIPPED, row.url, "noindex") for row in rows if row.error == "noindex")
    return with_misses(f"{counted(len(saved), noun)} saved", steps, after=chain(unsaved, saved))
