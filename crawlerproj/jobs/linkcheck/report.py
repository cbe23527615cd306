"""linkcheck's results: one finding for each target, however many links lead there."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from importlib.resources import files
from operator import itemgetter

from crawlerproj.findings.finding import BROKEN, Change, LinkRow, Verdict
from crawlerproj.outcomes import UNREACHED
from crawlerproj.reports.html.results import (
    MEANINGS,
    SKIPPED,
    Detail,
    Entry,
    Kind,
    Results,
    Tone,
    listed,
)
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import has_scheme, written_origin
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue
from crawlerproj.store.sorting import grouped, sorted_by
from crawlerproj.store.table import Table

# The most severe comes first.
_KINDS: dict[str, Kind] = {
    Verdict.BROKEN: Kind("broken", Tone.BAD),
    Verdict.BROKEN_ANCHOR: Kind("broken anchor", Tone.BAD),
    Verdict.UNSURE: Kind("unsure", Tone.WARN),
    Verdict.REDIRECTED: Kind("moved", Tone.WARN),
    Verdict.ORPHAN: Kind("orphan", Tone.PLAIN),
    Verdict.SKIPPED: SKIPPED,
    Verdict.OK: Kind("fixed", Tone.GOOD),
}
_MAX_LISTED = 5
_SEVERITY = {kind: place for place, kind in enumerate(_KINDS.values())}


@dataclass
class _Totals:
    """Broken links count only if the baseline does not know them."""

    origin: str
    pages: int = 0
    unsure: int = 0
    broken: int = 0
    failing: int = 0
    other_failing: int = 0
    changes: Counter[Change] = field(default_factory=Counter)
    targets: HashedSet = field(default_factory=HashedSet)
    by_source: Table[int] = field(default_factory=Table)
    by_cause: Table[tuple[tuple[str, str, str], int]] = field(default_factory=Table)
    """The reason, the place and its name as it is shown, and how many links fail there."""

    def add(self, row: LinkRow) -> None:
        self.unsure += row.verdict is Verdict.UNSURE
        self.failing += row.fails
        if row.change:
            self.changes[row.change] += 1
        if row.verdict not in BROKEN or row.change is Change.KNOWN:
            self.other_failing += row.fails
            return
        self.broken += 1
        self.targets.add(target := row.target)
        if row.source:
            self.by_source[row.source] = (self.by_source.get(row.source) or 0) + 1
        reason, place = row.reason or "", _place_of(target, self.origin)
        cause, links = self.by_cause.get(key := f"{reason} {place}") or ((reason, place, target), 0)
        self.by_cause[key] = (reason, place, target if cause[2] == target else place), links + 1

    @property
    def has_baseline(self) -> bool:
        return bool(self.changes[Change.NEW] or self.changes[Change.KNOWN])

    def remarks(self) -> Iterator[str]:
        changes = self.changes
        yield f"{counted(self.pages, 'page')} checked."
        if sources := sum(1 for _ in self.by_source.items()):
            yield f"{counted(sources, 'page')} to mend."
        if self.unsure:
            yield f"{counted(self.unsure, 'link')} could not be checked."
        if self.has_baseline:
            against = ", ".join(f"{changes[change]:,} {change}" for change in Change)
            yield f"Against the baseline: {against}."
        elif changes:
            yield f"{changes[Change.FIXED]:,} fixed."
        if self.other_failing:
            yield f"{counted(self.other_failing, 'other finding')} failed the run."

    def headline(self) -> str:
        noun = "new broken link" if self.has_baseline else "broken link"
        targets = counted(len(self.targets), "target")
        return f"{counted(self.broken, noun)} to {targets}" if self.broken else f"No {noun}s"


def link_results(rows: Queue[LinkRow]) -> Results:
    origin = written_origin(next((row.url for row in rows if row.is_page), "/"))
    totals = _Totals(origin)

    def counted_findings() -> Iterator[LinkRow]:
        for row in rows:
            totals.pages += row.is_page
            if _is_finding(row):
                totals.add(row)
                yield row

    groups = grouped(counted_findings(), lambda row: f"{row.verdict} {row.reason} {row.target}")
    findings = listed(sorted_by((_finding(rows, origin) for rows in groups), _urgency, Entry.size))
    has_doubts = totals.unsure or totals.broken
    tone = Tone.BAD if totals.failing else Tone.WARN if has_doubts else Tone.GOOD
    causes = (cause for _, cause in totals.by_cause.items())
    values = {
        "pages": nlargest(_MAX_LISTED, totals.by_source.items(), itemgetter(1)),
        "causes": nlargest(_MAX_LISTED, causes, itemgetter(1)),
        "meanings": MEANINGS,
        "short": lambda url: url[len(origin) :] if url.startswith(f"{origin}/") else url,
    }
    template = files("crawlerproj.jobs.linkcheck").joinpath("report.html").read_text("utf-8")
    remarks = [*totals.remarks()]
    return Results(totals.headline(), tone, remarks, findings, template, values, is_a_check=True)


def _place_of(target: str, origin: str) -> str:
    """Where links tend to fail together: a page's anchors, a folder, or another host."""
    page, mark, _ = target.partition("#")
    if has_scheme(page) and not page.startswith(f"{origin}/"):
        return written_origin(page)
    return page + mark if mark else page[: page.partition("?")[0].rfind("/") + 1]


def _is_finding(row: LinkRow) -> bool:
    """What the arguments or a limit left out is shown under coverage instead."""
    return not (row.is_page or row.reason in UNREACHED or row.is_left_out)


def _finding(rows: list[LinkRow], origin: str) -> Entry:
    first, changes = rows[0], {row.change for row in rows}
    links = sorted((row for row in rows if row.source), key=lambda row: row.change != Change.NEW)
    pages = counted(len({row.source for row in links}), "page")
    note = f"{counted(len(links), 'link')} on {pages}" if links else ""
    return Entry(
        _KINDS[first.verdict],
        first.target,
        first.reason or "",
        "no link leads here" if first.verdict is Verdict.ORPHAN else note,
        # The suggestion is for the whole group, so it drops the first link's own fragment.
        (first.suggestion or "").removesuffix(first.url.removeprefix(first.target)),
        Change.NEW if Change.NEW in changes else Change.KNOWN if Change.KNOWN in changes else None,
        list(map(_detail, links)),
        _place_of(first.target, origin),
    )


def _detail(row: LinkRow) -> Detail:
    position = f"line {row.line}:{row.column or 1}" if row.line else ""
    change = None if row.change is Change.FIXED else row.change
    return Detail(row.source or "", position, row.text or "", change, row.suggestion)


def _urgency(finding: Entry) -> tuple[bool, int, int]:
    return finding.change != Change.NEW, _SEVERITY[finding.kind], -len(finding.details)
