"""probe's results: each URL of the list, and where it was dropped."""

from collections import Counter
from importlib.resources import files

from crawlerproj.jobs.probe.rows import ProbeRow
from crawlerproj.jobs.probe.stages import STEP_TIMES, stages_of
from crawlerproj.outcomes import Outcome, outcome_of
from crawlerproj.reports.html.findings import (
    FAILED,
    SKIPPED,
    Detail,
    Finding,
    Kind,
    Results,
    Tone,
    listed,
)
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import typed_url
from crawlerproj.store.queue import Queue
from crawlerproj.store.sorting import grouped, sorted_by

_KINDS = {
    Outcome.FAILED: FAILED,
    Outcome.SKIPPED: SKIPPED,
    Outcome.FETCHED: Kind("passed", Tone.GOOD),
}
_ORDER = list(_KINDS.values())


def probe_results(rows: Queue[ProbeRow], seconds: float, robots_mode: str) -> Results:
    outcomes = Counter(outcome_of(row.error) for row in rows)
    passed, failed = outcomes[Outcome.FETCHED], outcomes[Outcome.FAILED]
    skipped = outcomes[Outcome.SKIPPED]
    remarks = [f"{failed:,} failed, {skipped:,} skipped."] if failed or skipped else []
    tone = Tone.GOOD if passed and not failed else Tone.WARN
    by_url = map(_finding, grouped(rows, lambda row: f"{row.error} {row.url}"))
    findings = listed(sorted_by(by_url, lambda each: _ORDER.index(each.kind), Finding.size))
    headline = f"{passed:,} of {counted(len(rows), 'URL')} passed every stage"
    template = files("crawlerproj.jobs.probe").joinpath("report.html").read_text("utf-8")
    stages = stages_of(rows, seconds, robots_mode)
    return Results(headline, tone, remarks, findings, template, {"stages": stages})


def _finding(rows: list[ProbeRow]) -> Finding:
    last = rows[-1]
    note = f"dropped at {last.stage}" if last.error else counted(last.links or 0, "link")
    return Finding(
        _KINDS[outcome_of(last.error)],
        typed_url(last.url),
        last.error or "",
        f"{counted(len(rows), 'line')}, {note}" if len(rows) > 1 else note,
        details=[Detail(position=f"line {row.line}", text=_story(row)) for row in rows],
    )


def _story(row: ProbeRow) -> str:
    times = ((label, getattr(row, column)) for column, label in STEP_TIMES.items())
    parts = [
        row.detail,
        row.ip,
        row.robots_status and f"robots.txt {row.robots_status}",
        row.status and f"status {row.status}",
        row.bytes and counted(row.bytes, "byte"),
        *(f"{label} {time} ms" for label, time in times if time is not None),
    ]
    return " · ".join(str(part) for part in parts if part)
