"""probe's figures for the summary, and its part of the HTML report."""

from bisect import bisect_left
from collections import Counter, defaultdict
from importlib.resources import files
from itertools import accumulate
from math import ceil
from typing import Any

from crawlerproj.jobs.probe.rows import ProbeRow
from crawlerproj.outcomes import Outcome, Reason, outcome_of
from crawlerproj.reports.html import results as report
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import redacted_url
from crawlerproj.store.queue import Queue
from crawlerproj.store.sorting import grouped, sorted_by

_STAGES = ("parse", "host", "dns", "ip", "robots", "page", "done")
_MANY_DROPPED = 0.25
_STEP_TIMES = {
    "dns_ms": "DNS",
    "robots_connect_ms": "robots connect",
    "robots_load_ms": "robots load",
    "connect_ms": "page connect",
    "load_ms": "page load",
    "parse_ms": "parse",
}
_KINDS = {
    Outcome.FAILED: report.FAILED,
    Outcome.SKIPPED: report.SKIPPED,
    Outcome.FETCHED: report.Kind("passed", report.Tone.GOOD),
}
_ORDER = list(_KINDS.values())


class Funnel:
    """Counts the lines that passed each stage, and what came back."""

    def __init__(self, robots_mode: str) -> None:
        self._robots_mode = robots_mode
        self.errors: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        """The lines, by their last stage and then by their error."""
        self._statuses: Counter[str] = Counter()
        self._links = 0

    def add(self, row: ProbeRow) -> None:
        self.errors[row.stage][row.error] += 1
        self._links += row.links or 0
        if row.status:
            self._statuses[f"{row.status // 100}xx"] += 1

    def details(self, seconds: float) -> dict[str, Any]:
        ended = [self.errors[stage].total() for stage in _STAGES]
        passed = {stage: sum(ended[n:]) for n, stage in enumerate(_STAGES[:-1], 1)}
        errors, advice = sum(self.errors.values(), Counter[str | None]()), None
        if self._robots_mode == "head" and errors[Reason.ROBOTS] > _MANY_DROPPED * passed["ip"]:
            advice = (
                f"robots=head dropped {errors[Reason.ROBOTS]:,} of {passed['ip']:,} hosts that "
                "may have a robots.txt; robots=obey reads their rules instead"
            )
        return {
            "passed": passed,
            "status_classes": dict(sorted(self._statuses.items())),
            "links": self._links,
            "urls_per_second": round(errors.total() / seconds, 1),
            "advice": advice,
        }

    def lines(self, seconds: float) -> list[str]:
        details = self.details(seconds)
        passed = ", ".join(f"{stage} {n:,}" for stage, n in details["passed"].items())
        statuses = ", ".join(f"{name} {n:,}" for name, n in details["status_classes"].items())
        rate = f"{details['urls_per_second']:,.0f} URLs/s"
        pages = f"pages: {statuses or 'none'}; {self._links:,} links; {rate}"
        return [f"passed: {passed}", pages, *filter(None, [details["advice"]])]


def probe_results(rows: Queue[ProbeRow], seconds: float, robots_mode: str) -> report.Results:
    outcomes = Counter(outcome_of(row.error) for row in rows)
    failed, skipped, passed = (outcomes[each] for each in _KINDS)
    remarks = [f"{failed:,} failed, {skipped:,} skipped."] if failed or skipped else []
    tone = report.Tone.GOOD if passed and not failed else report.Tone.WARN
    by_url = map(_finding, grouped(rows, lambda row: f"{row.stage} {row.error} {row.url}"))
    ordered = sorted_by(by_url, lambda each: _ORDER.index(each.kind), report.Entry.size)
    headline = f"{passed:,} of {counted(len(rows), 'URL')} passed every stage"
    template = files("crawlerproj.jobs.probe").joinpath("report.html").read_text("utf-8")
    values = stages_of(rows, seconds, robots_mode)
    return report.Results(headline, tone, remarks, report.listed(ordered), template, values)


def stages_of(rows: Queue[ProbeRow], seconds: float, robots_mode: str) -> dict[str, Any]:
    """Computes the values that report.html shows."""
    funnel = Funnel(robots_mode)
    times: dict[str, Counter[int]] = {column: Counter() for column in _STEP_TIMES}
    for row in rows:
        funnel.add(row)
        for column, counts in times.items():
            if (time := getattr(row, column)) is not None:
                counts[time] += 1
    return {
        "passed": {"listed": len(rows), **funnel.details(seconds)["passed"]},
        "errors": funnel.errors,
        "lines": funnel.lines(seconds)[1:],  # The table already shows what the first line says.
        "timings": [_timing(_STEP_TIMES[name], counts) for name, counts in times.items() if counts],
    }


def _timing(step: str, counts: Counter[int]) -> tuple[str, int, int, int, int]:
    """Returns the step, the number of samples, the median, the 95th percentile and the maximum."""
    times = sorted(counts)
    ranks = [*accumulate(counts[time] for time in times)]
    median, p95 = (times[bisect_left(ranks, ceil(ranks[-1] * share))] for share in (0.5, 0.95))
    return step, ranks[-1], median, p95, times[-1]


def _finding(rows: list[ProbeRow]) -> report.Entry:
    last, kind = rows[-1], _KINDS[outcome_of(rows[-1].error)]
    note = f"dropped at {last.stage}" if last.error else counted(last.links or 0, "link")
    note = f"{counted(len(rows), 'line')}, {note}" if len(rows) > 1 else note
    details = [report.Detail(position=f"line {row.line}", text=_described(row)) for row in rows]
    url = redacted_url(last.url)
    return report.Entry(kind, url, last.error or "", note, details=details, place=last.stage)


def _described(row: ProbeRow) -> str:
    times = ((label, getattr(row, column)) for column, label in _STEP_TIMES.items())
    parts = [
        row.detail,
        row.ip,
        row.robots_status and f"robots.txt {row.robots_status}",
        row.status and f"status {row.status}",
        row.bytes and counted(row.bytes, "byte"),
        *(f"{label} {time} ms" for label, time in times if time is not None),
    ]
    return " · ".join(str(part) for part in parts if part)
