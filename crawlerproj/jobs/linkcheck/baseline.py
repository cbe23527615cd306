"""Tells new findings from those that an earlier run knew."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path

from crawlerproj.errors import RunError
from crawlerproj.files import check_writable
from crawlerproj.jobs.linkcheck.baseline_file import EXPORTERS, PAGES, read_baseline, write_baseline
from crawlerproj.jobs.linkcheck.rows import Change, LinkRow, Verdict
from crawlerproj.run.secrets import Secrets

_NOT_FINDINGS = (Verdict.OK, Verdict.SKIPPED)
Pair = tuple[str | None, str]
"""A source and a target. Lines move with every edit, so they play no part."""


class Baseline:
    def __init__(self, path: Path, secrets: Secrets, *, updates: bool) -> None:
        self._path = path
        self._secrets = secrets
        if updates:
            if path.suffix.lower() not in EXPORTERS:
                raise RunError(f"the baseline {path} must end in .json, .jsonl or .csv")
            check_writable(path, "baseline")
        elif not path.exists():
            raise RunError(f"the baseline {path} does not exist; update_baseline=true creates it")
        rows = [*map(secrets.mask_item, read_baseline(path))] if path.exists() else []
        self.pages = sum(_pages_in(row) for row in rows)
        """How many its run read; 0 for a baseline that does not say."""
        self._old = {_key(row): row for row in rows if row.verdict not in _NOT_FINDINGS}
        self._current: list[LinkRow] = []
        self._found: dict[Pair, set[Verdict]] = {}
        self._faulty_pages: set[Pair] = set()
        self._unchecked: list[LinkRow] = []

    def compared(self, row: LinkRow) -> LinkRow:
        """The row, with its `change` set."""
        source, target, verdict = _key(self._secrets.mask_item(row))
        self._found.setdefault((source, target), set()).add(verdict)
        self._faulty_pages.add((source, target.partition("#")[0]))
        if verdict not in _NOT_FINDINGS:
            row.change = Change.KNOWN if self._knows(row) else Change.NEW
            self._current.append(row)
        return row

    def fixed(self, checked: Container[str], *, knows_orphans: bool) -> Iterator[LinkRow]:
        """Call after every `compared`. `checked` holds the documents that this run read."""
        for (source, target, verdict), old in self._old.items():
            now = self._found.get((source, target), set())
            if verdict in now:
                continue
            # Behind a target that failed, nobody has seen whether its anchor is back.
            of_page = self._found.get((source, target.partition("#")[0]), set())
            is_open = bool((now | of_page) - {Verdict.REDIRECTED})
            # And a missing anchor takes the place of a redirect in the rows.
            is_open |= verdict is Verdict.REDIRECTED and (source, target) in self._faulty_pages
            was_read = (source or target) in checked and (
                knows_orphans or verdict != Verdict.ORPHAN
            )
            if was_read and not is_open:
                yield LinkRow(target, Verdict.OK, source=source, change=Change.FIXED)
            elif not (was_read and now & {Verdict.BROKEN, Verdict.BROKEN_ANCHOR}):
                self._unchecked.append(old)

    def save(self, start: str, pages: int) -> None:
        """What could not be checked stays known, so that a timeout does not make it new later."""
        rows = [replace(row, change=None) for row in self._current + self._unchecked]
        size = LinkRow(self._secrets.masked(start), Verdict.OK, PAGES, text=str(pages))
        write_baseline(self._path, [*rows, size])

    def _knows(self, row: LinkRow) -> bool:
        """A known broken link that now times out is no news; the other way round it is."""
        verdicts = [row.verdict] if row.fails else Verdict
        return any((*_key(row)[:2], verdict) in self._old for verdict in verdicts)


def _pages_in(row: LinkRow) -> int:
    """A feed has a row for each page. `save` writes one row for all, so that diffs stay small."""
    return int(re.sub(r"\D", "", row.text or "") or 0) if row.reason == PAGES else row.is_page


def _key(row: LinkRow) -> tuple[str | None, str, Verdict]:
    """Spreadsheets trim cells, and a link can end in a space."""
    return row.source and row.source.strip(), row.target.strip(), row.verdict
