"""Compares a night with the one before, and words the difference."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawlerproj.errors import Exit
from crawlerproj.outcomes import UNWANTED, Reason
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import has_scheme
from crawlerproj.scrapyd import layout
from crawlerproj.watch.plan import Job, host_of
from crawlerproj.watch.runs import JobRun
from crawlerproj.watch.state import ROWS_CHANGED, Night, State

Row = dict[str, Any]
News = tuple[str, list[str]]
"""The title and the lines of a message. An empty title means that there is nothing to tell."""
_FIRST_FEW = 5
_LONGEST_LINE = 300
_GONE = (Reason.http(404), Reason.http(410))
_GONE_LINK = (*_GONE, Reason.MISSING_FILE, Reason.SOFT_404)
_LEFT_OUT = (*UNWANTED, Reason.IGNORED, Reason.SCHEME, Reason.LOGOUT, Reason.ACTION, Reason.TRAP)
_BROKEN = ("broken", "broken-anchor")
# The state stores a finding as one line, with this between its target and its source.
_LINKED_FROM = ", linked from "


def conclude(run: JobRun) -> News:
    """Fills in the night from the run's files, and updates the state."""
    job, state, night, folder = run.job, run.state, run.night, run.folder
    summary = _summary(folder, run.error)
    night.status, night.seconds = summary["exit_status"], summary.get("seconds", 0)
    night.pages = summary.get("pages", summary.get("outcomes", {}).get("fetched"))
    night.has_report = (report := folder / layout.REPORT).exists() and report.stat().st_size > 0
    reasons = [each.removeprefix("incomplete: ") for each in summary.get("incomplete", ())]
    cause = summary["error"] or "; ".join(reasons)
    if job.comparison.first_row and (first := next(_rows(folder), None)) and first["error"]:
        night.status = max(night.status, Exit.FAILED)
        cause = f"{job.comparison.first_row} gave {first['error']}"
    last, before = state.nights[-1] if state.nights else None, state.rows
    state.nights.append(night)
    # A site that has only lost pages makes a run incomplete, but the user may accept that.
    has_only_shrunk = bool(reasons) and all("update_baseline" in each for each in reasons)
    state.candidate = run.feed if has_only_shrunk or not night.is_trouble else ""
    if not night.is_trouble:
        compare = _compare_links if job.comparison.uses_baseline else _compare_rows
        title, lines = compare(job, state, night, [*_rows(folder)])
        if not title and last is not None and last.is_trouble and before is not None:
            return "mended: it runs again", [night.headline]
        return title, lines

    if has_only_shrunk:
        cause = cause.replace("update_baseline=true", f"'crawlerproj watch --accept {job.name}'")
    if not cause:
        cause = "it was interrupted" if night.status == Exit.INTERRUPTED else _last_message(folder)
    night.headline, lines = f"{night.label}: {cause[:_LONGEST_LINE]}", []
    # What an incomplete night found is real, but what seems gone may just be unread.
    if night.status == Exit.INCOMPLETE and before is not None:
        state.rows = [*dict.fromkeys([*before, *_watched(job, [*_rows(folder)])])]
        lines = _difference(before, state.rows, "new", "")
    is_news = bool(lines) or last is None or last.label != night.label
    return night.label if is_news else "", [cause[:_LONGEST_LINE], *lines]


def _watched(job: Job, rows: list[Row]) -> list[str]:
    """A line for each row that is compared. With a baseline, those are the new failing findings."""
    if job.comparison.uses_baseline:
        fail_on = getattr(job.arguments, "fail_on", _BROKEN)
        spares_outside = getattr(job.arguments, "warn_external", False)
        new = (row for row in rows if row["change"] == "new" and row["verdict"] in fail_on)
        return [_link_line(row) for row in new if not (spares_outside and _is_outside(job, row))]
    if column := job.comparison.text_column:
        read = (row for row in rows if not row["error"])
        return [f"{row['url']} {(row[column] or '').strip()}".strip() for row in read]
    # These URLs change by themselves, with their tokens and dates.
    watched = (row for row in rows if row["error"] not in (Reason.ACTION, Reason.TRAP))
    return [row["url"] + (f" ({row['error']})" if row["error"] else "") for row in watched]


def _compare_links(job: Job, state: State, night: Night, rows: list[Row]) -> News:
    before, new = state.rows or [], dict.fromkeys(_watched(job, rows))
    # A link that is left out on purpose is no longer watched.
    unchecked = [row for row in rows if row["verdict"] in ("unsure", "skipped")]
    unchecked = [row for row in unchecked if row["reason"] not in _LEFT_OUT]
    doubted = {(_page(row["url"]), row["source"] or "") for row in unchecked}
    pages = {row["url"] for row in rows if row["verdict"] == "ok" and not row["change"]}
    missed = [row for row in rows if row["verdict"] == "broken"] + unchecked
    missed = [row for row in missed if not _is_outside(job, row)]
    holes = {_page(row["url"]): row["reason"] in _GONE_LINK for row in missed}
    new_holes = {_page(row["url"]) for row in missed if row["change"] != "known"} - {*state.holes}
    is_any_unseen = False
    for line in before:  # A finding that could not be checked again stays open.
        target, _, source = line.partition(_LINKED_FROM)
        # A finding on a page that was not read is closed, unless a failure may be the cause.
        is_unseen = source not in pages and not holes.get(source, not new_holes)
        if line not in new and (is_unseen or (_page(target), source) in doubted):
            new[line], is_any_unseen = None, True
    if not is_any_unseen:
        state.holes = [*holes]
    # A known link that was fixed leaves the baseline, so that it is news if it breaks again.
    unsure = [row for row in rows if row["verdict"] == "unsure"]
    has_doubts = any(row["change"] == "known" or not _is_outside(job, row) for row in unsure)
    has_fixed = any(row["change"] == "fixed" for row in rows)
    if not state.baseline or (has_fixed and not (new or has_doubts)):
        state.baseline = state.candidate
    known = {_link_line(row) for row in rows if row["verdict"] in _BROKEN} - new.keys()
    state.rows, night.findings = [*new], len(known) + len(new)
    night.status = max(night.status, Exit.FINDING if new else Exit.DONE)
    title = counted(len(new), "new finding")
    night.headline = f"{title if new else 'nothing new'}, {len(known):,} known"
    if set(before) == set(new):
        return "", []
    return title if new else "mended", _difference(before, [*new], "new", "mended")


def _compare_rows(job: Job, state: State, night: Night, rows: list[Row]) -> News:
    before, now = state.rows, dict.fromkeys(_watched(job, rows))
    if job.comparison.text_column:  # A page that could not be read may still have its lines.
        unread = {row["url"] for row in rows if row["error"] not in (None, *_GONE)}
        now |= {line: None for line in before or () if line.partition(" ")[0] in unread}
    state.rows, night.findings, night.status = [*now], len(now), Exit.DONE
    if before is None:
        night.headline = f"first run, {counted(len(now), 'row')}"
        return "", []
    came, went = len(now.keys() - before), len(set(before) - now.keys())
    change = f"{counted(came, 'row')}{ROWS_CHANGED}{went:,} went" if came or went else ""
    night.headline = change or f"no change, {counted(len(now), 'row')}"
    return change, _difference(before, [*now], "appeared", "went")


def _difference(before: list[str], now: list[str], came: str, went: str) -> list[str]:
    lines = []
    for label, some, others in ((came, now, set(before)), (went, before, set(now))):
        named = [line for line in some if line not in others]
        lines += [f"{label}: {line[:_LONGEST_LINE]}" for line in named[:_FIRST_FEW]]
        lines += [f"and {len(named) - _FIRST_FEW:,} more"] if named[_FIRST_FEW:] else []
    return lines


def _page(url: str) -> str:
    return url.partition("#")[0]


def _link_line(row: Row) -> str:
    """The reason and the line number are left out, since they may change for the same finding."""
    target = row["url"] if row["verdict"] == "broken-anchor" else _page(row["url"])
    return f"{target}{_LINKED_FROM}{row['source']}" if row["source"] else str(target)


def _is_outside(job: Job, row: Row) -> bool:
    with suppress(ValueError):
        return has_scheme(row["url"]) and host_of(row["url"]) not in (job.hosts or ())
    return False


def _rows(folder: Path) -> Iterator[Row]:
    with suppress(FileNotFoundError), (folder / layout.FEED).open("rb") as feed:
        yield from (json.loads(line) for line in feed if line.endswith(b"\n"))


def _summary(folder: Path, error: str) -> Row:
    with suppress(OSError, ValueError):
        if not error:
            summary: Row = json.loads((folder / layout.SUMMARY).read_bytes())
            # Any error is a failure, although rurls exits 1 for a bad argument.
            return summary | {"exit_status": Exit.FAILED} if summary["error"] else summary
    return {"exit_status": Exit.FAILED, "error": error or _last_message(folder, "error: ")}


def _last_message(folder: Path, mark: str = ": ") -> str:
    with suppress(OSError):
        for line in reversed((folder / layout.LOG_COPY).read_text(errors="replace").splitlines()):
            if mark in line:
                return line.partition(mark)[2]
    return "it was killed"
