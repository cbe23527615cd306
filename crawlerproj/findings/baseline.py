"""A baseline is the feed of an earlier run. It tells new findings from known ones."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from io import BytesIO, StringIO
from itertools import product
from pathlib import Path
from typing import Any

from crawlerproj.arguments.check import CheckArguments
from crawlerproj.arguments.text_files import read_text_file
from crawlerproj.errors import RunError
from crawlerproj.escaping import from_csv_cell
from crawlerproj.feeds.exporters import CsvExporter, JsonExporter, JsonLinesExporter
from crawlerproj.files import check_writable, write_whole
from crawlerproj.findings.finding import BROKEN, Change, LinkRow, Verdict
from crawlerproj.rules.text import split_lines
from crawlerproj.rules.urls import written_origin
from crawlerproj.run.secrets import Secrets

_NOT_FINDINGS = (Verdict.OK, Verdict.SKIPPED)
_WEAK_VERDICTS = (Verdict.REDIRECTED, Verdict.UNSURE, Verdict.ORPHAN)
Key = tuple[str | None, str, str]
Pair = tuple[str | None, str]
"""A source and a target. Line numbers change with every edit, so they are not compared."""
_EXPORTERS: dict[str, Any] = {
    ".json": JsonExporter,
    ".jsonl": JsonLinesExporter,
    ".jl": JsonLinesExporter,
    ".csv": CsvExporter,
}
_PAGES = "pages"
"""The reason of the row whose text is the number of pages that the run read."""
_NEEDED = ("url", "verdict", "source")
_MAX_TITLE_LINES = 20
Record = tuple[str, Mapping[str, Any]]
"""A row's place in the file, and its cells."""


class Baseline:
    def __init__(self, given: CheckArguments, secrets: Secrets, rules: Iterable[str]) -> None:
        assert given.baseline
        self._path = path = given.baseline
        self._updates, self._secrets = given.update_baseline, secrets
        self._is_partial = bool(given.files)
        if self._updates:
            if path.suffix.lower() not in _EXPORTERS:
                raise RunError(f"the baseline {path} must end in .json, .jsonl or .csv")
            check_writable(path, "baseline")
        elif not path.exists():
            raise RunError(f"the baseline {path} does not exist; update_baseline=true creates it")
        rows = [*map(secrets.mask_item, read_baseline(path, rules))] if path.exists() else []
        self.pages = sum(_pages_in(row) for row in rows)
        """How many pages the earlier run read, or 0 if the baseline does not say."""
        self._rows = [row for row in rows if row.verdict not in _NOT_FINDINGS]
        homes = [row.url for row in rows if row.is_page] + [row.source or "" for row in self._rows]
        self._old_origin = self._origin = written_origin(homes[0]) if homes else ""
        self._pages_by_file: Mapping[str, str] = {}
        self._old: dict[Key, LinkRow] = {}
        self._in_theme: set[tuple[str, str]] = set()
        self._current: list[LinkRow] = []
        self._found: dict[Pair, set[str]] = {}
        self._found_without_fragment: set[Pair] = set()
        self._unchecked: list[LinkRow] = []
        self._views: set[str | None] = set()
        self._old_targets: set[tuple[str, str]] = set()

    def begin(self, home: str, pages: int, pages_by_file: Mapping[str, str]) -> None:
        """The site's own pages are matched by path, wherever it is served today."""
        self._origin, self._pages_by_file = written_origin(home), pages_by_file
        for row in self._rows:
            row.url = self._on_this_origin(row.url)
            row.source = row.source and self._on_this_origin(row.source)
        self._old = {self._key(row): row for row in self._rows}
        uses = Counter(key[1:] for key in self._old if key[0])
        self._old_targets = {*uses}
        # A link on most pages is in the theme, so it also counts as known on a new page.
        half = max((self.pages or pages) / 2, 1)
        self._in_theme = {each for each, count in uses.items() if count > half}

    def add_view(self, page: str) -> None:
        """Only one view reports a link, and which one may change, so its page is not compared."""
        self._views.add(self._secrets.masked(page))

    def compared(self, row: LinkRow) -> LinkRow:
        """Sets the row's `change`, and returns the row."""
        source, target, verdict = self._key(self._secrets.mask_item(row))
        if row.change is Change.FIXED:
            for each in product((target, target.partition("#")[0]), Verdict):
                self._old.pop((source, *each), None)
            return row
        self._found.setdefault((source, target), set()).add(verdict)
        self._found_without_fragment.add((source, target.partition("#")[0]))
        if verdict not in _NOT_FINDINGS:
            row.change = Change.KNOWN if self._knows(source, target, verdict) else Change.NEW
            self._current.append(row)
        return row

    def fixed(
        self, was_checked: Callable[[str], bool], *, knows_orphans: bool
    ) -> Iterator[LinkRow]:
        """Call after every `compared`. `was_checked` says whether this run read a document."""
        still_found = {self._key(row)[1:] for row in self._current} if self._views else ()
        for (source, target, verdict), old in self._old.items():
            now = self._found.get((source, target), set())
            if verdict in now or (source in self._views and (target, verdict) in still_found):
                continue
            # If the target itself failed, this run could not see whether its anchor is back.
            page = target.partition("#")[0]
            is_open = bool((now | self._found.get((source, page), set())) - {Verdict.REDIRECTED})
            # A redirect may also still be there, since a row for a missing anchor hides it.
            may_be_hidden = (source, target) in self._found_without_fragment
            is_open |= verdict is Verdict.REDIRECTED and may_be_hidden
            was_read = was_checked(source or page)
            was_read &= knows_orphans or verdict != Verdict.ORPHAN
            if was_read and not is_open:
                yield LinkRow(target, Verdict.OK, source=old.source, change=Change.FIXED)
            elif not (was_read and now.intersection(BROKEN)):
                self._unchecked.append(old)

    def fixed_problems(self, was_checked: Callable[[LinkRow], bool]) -> Iterator[LinkRow]:
        """Like `fixed`, for a job whose rules are independent. The reason names the rule."""
        for (source, target, rule), old in self._old.items():
            if rule in self._found.get((source, target), ()):
                continue
            if was_checked(old):
                yield LinkRow(target, Verdict.OK, rule, change=Change.FIXED)
            else:
                self._unchecked.append(old)

    def conclude(
        self, start: str, pages: int, require_most: Callable[[int, int, str], bool]
    ) -> None:
        """Call this after a complete run. It is incomplete after all if most pages have gone."""
        if self._updates:
            self._save(start, max(pages, self.pages) if self._is_partial else pages)
        else:
            why = f"the pages read fell from {self.pages:,} to {pages:,}"
            require_most(pages, self.pages - pages, f"{why}; update_baseline=true accepts that")

    def _save(self, start: str, pages: int) -> None:
        """What could not be checked stays known, so that a timeout does not make it new later."""
        rows = [replace(row, change=None) for row in self._current + self._unchecked]
        size = LinkRow(self._secrets.masked(start), Verdict.OK, _PAGES, text=str(pages))
        exporter_class = _EXPORTERS[self._path.suffix.lower()]
        exporter = exporter_class(data := BytesIO(), encoding="utf-8", indent=0)
        exporter.columns = LinkRow.columns()
        exporter.start_exporting()
        for row in (*rows, size):
            exporter.export_item(row)
        exporter.finish_exporting()
        write_whole(self._path, data.getvalue(), "baseline")

    def _knows(self, source: str | None, target: str, verdict: str) -> bool:
        """A broken link that now times out stays known. A timeout that is now broken is new."""
        on_any_page = self._old_targets if source in self._views else self._in_theme
        return any(
            (source, target, each) in self._old or (target, each) in on_any_page
            for each in (Verdict if verdict in _WEAK_VERDICTS else [verdict])
        )

    def _key(self, row: LinkRow) -> Key:
        """Spreadsheets trim cells, and a link can end in a space."""
        source = row.source and row.source.strip()
        source = self._pages_by_file.get(source or "", source)
        return source, self._on_this_origin(row.target.strip()), row.verdict

    def _on_this_origin(self, url: str) -> str:
        is_own = url.startswith(f"{self._old_origin}/")
        return self._origin + url.removeprefix(self._old_origin) if is_own else url


def _pages_in(row: LinkRow) -> int:
    """A feed has a row for each page. `_save` writes one row for all, so that diffs stay small."""
    return int(re.sub(r"\D", "", row.text or "") or 0) if row.reason == _PAGES else row.is_page


def read_baseline(path: Path, rules: Iterable[str] = Verdict) -> list[LinkRow]:
    """`rules` are the verdicts that the job can give."""
    # Any job may list what it could not check, and that is no finding unless it is a rule.
    verdicts: dict[str, str] = dict.fromkeys((Verdict.SKIPPED, Verdict.UNSURE), Verdict.SKIPPED)
    verdicts |= {each: each for each in (Verdict.OK, *rules)}
    text = read_text_file(path)
    try:
        records = (each for record in _records(text.strip()) for each in _as_findings(*record))
        return [_row(*record, verdicts) for record in records]
    except (ValueError, csv.Error, RecursionError) as error:
        raise RunError(f"cannot read the baseline {path}: {error}") from None


def _as_findings(place: str, cells: Any) -> Iterator[Record]:
    """A row of audit's feed stands for a page, and for each of its problems."""
    if not isinstance(cells, dict) or "problems" not in cells:
        yield place, cells
        return
    of_the_page = [] if cells.get("words") in (None, "") else [Verdict.OK]
    for verdict in (*of_the_page, *str(cells["problems"] or "").split()):
        yield place, {"url": cells.get("url"), "verdict": verdict, "source": None}


def _records(text: str) -> Iterator[Record]:
    if text.startswith("["):
        yield from ((f"row {number}", row) for number, row in enumerate(json.loads(text), 1))
    elif text.startswith("{"):
        for number, line in enumerate(split_lines(text), 1):
            try:
                if line.strip():
                    yield f"line {number}", json.loads(line)
            except json.JSONDecodeError as error:
                raise ValueError(f"line {number} is not JSON: {error.msg}") from None
    elif text:
        yield from _table(text)


def _table(text: str) -> Iterator[Record]:
    start, delimiter = _find_header(text)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    reader = csv.reader(StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    header: list[str] = []
    for cells in reader:
        names = [cell.strip().lower() for cell in cells]
        if reader.line_num == start:
            header = names
        elif header and names != header:
            row = dict(zip(header, (from_csv_cell(cell.strip()) for cell in cells), strict=False))
            # A note or a total under the table has neither.
            if row.get("verdict") or row.get("source") or row.get("indexable"):
                yield f"line {reader.line_num}", {**dict.fromkeys(header), **row}


def _find_header(text: str) -> tuple[int, str]:
    for number, line in enumerate(split_lines(text[:100_000])[:_MAX_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            names = {name.strip(' "\t\xa0').lower() for name in line.split(delimiter)}
            if names.issuperset(_NEEDED) or names.issuperset(("url", "problems")):
                return number, delimiter
    columns = "url, verdict and source"
    raise ValueError(f"it is no JSON, JSON Lines or CSV feed with the columns {columns}")


def _row(place: str, cells: Mapping[str, Any], verdicts: Mapping[str, str]) -> LinkRow:
    if not isinstance(cells, dict) or not all(name in cells for name in _NEEDED):
        raise ValueError(f"{place} lacks url, verdict or source, so it is no linkcheck row")
    if (verdict := verdicts.get(str(cells["verdict"]).strip().lower())) is None:
        raise ValueError(f"{place} has the unknown verdict '{cells['verdict']}'")
    url, source, reason = (str(cells.get(key) or "").strip() for key in ("url", "source", "reason"))
    row = LinkRow(url, verdict, reason.lower() or None, source=source or None)
    if row.reason == _PAGES:
        row.text = str(cells.get("text") or "").removesuffix(".0")
    if verdict is Verdict.OK and (source or str(cells.get("change")).lower() == Change.FIXED):
        row.change = Change.FIXED
    return row
