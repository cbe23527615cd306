"""probe's results: each URL of the list, and where it was dropped."""

from importlib.resources import files

from crawlerproj.jobs.probe.rows import ProbeRow
from crawlerproj.jobs.probe.stages import STEP_TIMES, stages_of
from crawlerproj.outcomes import Outcome, outcome_of
from crawlerproj.reports.html.findings import FAILED, SKIPPED, Detail, Finding, Kind, Results, Tone
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import typed_url
from crawlerproj.store.queue import Queue

_KINDS = {
    Outcome.FAILED: FAILED,
    Outcome.SKIPPED: SKIPPED,
    Outcome.FETCHED: Kind("passed", Tone.GOOD),
}
_ORDER = list(_KINDS.values())


def probe_results(rows: Queue[ProbeRow], seconds: float, robots_mode: str) -> Results:
    groups: dict[tuple[str, str | None], Finding] = {}
    for row in rows:
        if (finding := groups.get((row.url, row.error))) is None:
            kind = _KINDS[outcome_of(row.error)]
            finding = groups[row.url, row.error] = Finding(
                kind, typed_url(row.url), row.error or ""
            )
        finding.details.append(Detail(position=f"line {row.line}", text=_story(row)))
        finding.note = _note(row, len(finding.details))
    passed = sum(row.error is None for row in rows)
    failed = sum(outcome_of(row.error) is Outcome.FAILED for row in rows)
    skipped = len(rows) - passed - failed
    remarks = [f"{failed:,} failed, {skipped:,} skipped."] if failed or skipped else []
    tone = Tone.GOOD if passed and not failed else Tone.WARN
    findings = sorted(groups.values(), key=lambda finding: _ORDER.index(finding.kind))
    headline = f"{passed:,} of {counted(len(rows), 'URL')} passed every stage"
    template = files("crawlerproj.jobs.probe").joinpath("report.html").read_text("utf-8")
    stages = stages_of(rows, seconds, robots_mode)
    return Results(headline, tone, remarks, findings, template, {"stages": stages})


def _note(row: ProbeRow, lines: int) -> str:
    note = f"dropped at {row.stage}" if row.error else counted(row.links or 0, "link")
    return f"{counted(lines, 'line')}, {note}" if lines > 1 else note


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
