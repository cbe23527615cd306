"""Compares a night with the one before, and words the difference."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawlerproj.errors import Exit
from crawlerproj.outcomes import Reason
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import has_scheme, split_url
from crawlerproj.scrapyd import layout
from crawlerproj.watch.plan import Job
from crawlerproj.watch.runs import LOG
from crawlerproj.watch.state import Message, Night, State

Row = dict[str, Any]
_FIRST_FEW = 5
_LONGEST_LINE = 300
_GONE = (Reason.http(404), Reason.http(410))
_BROKEN = ("broken", "broken-anchor")


def conclude(job: Job, state: State, night: Night, folder: Path, feed: str) -> Message | None:
    """Fill in the night from its files, and update the state. `feed` could be the next baseline."""
    summary = _summary(folder, night.headline)
    night.status, night.seconds = summary["exit_status"], summary.get("seconds", 0)
    night.pages = summary.get("pages", summary.get("outcomes", {}).get("fetched"))
    night.has_report = (report := folder / layout.REPORT).exists() and report.stat().st_size > 0
    gaps = [gap.removeprefix("incomplete: ") for gap in summary.get("incomplete", ())]
    cause = summary["error"] or "; ".join(gaps)
    if job.spider == "rurls" and (root := next(_rows(folder), None)) and root["error"]:
        night.status, cause = max(night.status, Exit.FAILED), f"the root gave {root['error']}"
    last = state.nights[-1] if state.nights else None
    state.nights.append(night)
    has_only_shrunk = bool(gaps) and all("update_baseline" in gap for gap in gaps)
    state.candidate = feed if has_only_shrunk or not night.is_trouble else ""
    if night.is_trouble:
        night.headline = "could not run" if night.status == Exit.FAILED else "incomplete"
        cause = cause.replace("update_baseline=true", f"'crawlerproj watch --accept {job.name}'")
        cause = cause or (
            "it was interrupted" if night.status == Exit.INTERRUPTED else _last_words(folder)
        )
        is_news = last is None or last.headline.partition(":")[0] != night.headline
        message = Message(night.started, f"{job.name}: {night.headline}", [cause[:_LONGEST_LINE]])
        night.headline += f": {cause[:_LONGEST_LINE]}"
        return message if is_news else None

    before = state.rows
    if job.spider == "linkcheck":
        title, lines = _compare_links(job, state, night, folder)
    else:
        title, lines = _compare_rows(job, state, night, folder)
    if not title and last is not None and last.is_trouble and before is not None:
        title, lines = "mended: it runs again", [night.headline]
    return Message(night.started, f"{job.name}: {title}", lines) if title else None


def _compare_links(job: Job, state: State, night: Night, folder: Path) -> tuple[str, list[str]]:
    fail_on = getattr(job.arguments, "fail_on", _BROKEN)
    spares_outside = getattr(job.arguments, "warn_external", False)
    found, new, has_fixed, has_doubts = set(), dict[str, None](), False, False
    for row in _rows(folder):
        has_fixed |= row["change"] == "fixed"
        has_doubts |= row["verdict"] in ("unsure", "skipped") and row["change"] == "known"
        if row["verdict"] in (*_BROKEN, *fail_on):
            found.add(line := _link_line(row))
            is_waived = row["verdict"] not in fail_on or (spares_outside and _is_outside(job, row))
            if night.status == Exit.FINDING and row["change"] == "new" and not is_waived:
                new[line] = None
    # A known link that was mended leaves the baseline, so that it is news if it breaks again.
    if not state.baseline or (has_fixed and not (new or has_doubts)):
        state.baseline = state.candidate
    before, state.rows, night.findings = state.rows or [], [*new], len(found)
    known = f"{len(found) - len(new):,} known"
    night.headline = (
        f"{counted(len(new), 'new finding')}, {known}" if new else f"nothing new, {known}"
    )
    if set(before) == set(new):
        return "", []
    lines = _difference(before, [*new], "new", "mended")
    return counted(len(new), "new finding") if new else "mended", lines


def _compare_rows(job: Job, state: State, night: Night, folder: Path) -> tuple[str, list[str]]:
    before, rows, unread = state.rows, dict[str, None](), set()
    for row in _rows(folder):
        if job.spider != "websearch":
            rows[row["url"] + (f" ({row['error']})" if row["error"] else "")] = None
        elif not row["error"]:
            rows[f"{row['url']} {(row['line'] or '').strip()}".strip()] = None
        elif row["error"] not in _GONE:
            unread.add(row["url"])
    # Nobody has seen whether a page that could not be read still has its lines.
    rows |= {line: None for line in before or () if line.partition(" ")[0] in unread}
    state.rows, night.findings, night.status = [*rows], len(rows), Exit.DONE
    came, went = (
        (len(rows.keys() - before), len(set(before) - rows.keys()))
        if before is not None
        else (0, 0)
    )
    change = f"{counted(came, 'row')} appeared, {went:,} went" if came or went else ""
    night.headline = change or f"no change, {counted(len(rows), 'row')}"
    return change, _difference(before or [], [*rows], "appeared", "went")


def _difference(before: list[str], now: list[str], came: str, went: str) -> list[str]:
    lines = []
    for label, some, others in ((came, now, set(before)), (went, before, set(now))):
        named = [line for line in some if line not in others]
        lines += [f"{label}: {line[:_LONGEST_LINE]}" for line in named[:_FIRST_FEW]]
        lines += [f"and {len(named) - _FIRST_FEW:,} more"] if named[_FIRST_FEW:] else []
    return lines


def _link_line(row: Row) -> str:
    """It leaves out the reason and the line, which may change while the finding stays."""
    target = row["url"] if row["verdict"] == "broken-anchor" else row["url"].partition("#")[0]
    return f"{target}, linked from {row['source']}" if row["source"] else str(target)


def _is_outside(job: Job, row: Row) -> bool:
    with suppress(ValueError):
        host = split_url(row["url"])[0].host.removeprefix("www.")
        return has_scheme(row["url"]) and host not in (job.hosts or ())
    return False


def _rows(folder: Path) -> Iterator[Row]:
    with suppress(FileNotFoundError), (folder / layout.FEED).open("rb") as feed:
        yield from (json.loads(line) for line in feed if line.endswith(b"\n"))


def _summary(folder: Path, fault: str) -> Row:
    with suppress(OSError, ValueError):
        if not fault:
            summary: Row = json.loads((folder / layout.SUMMARY).read_bytes())
            # rurls exits 1 for a bad argument.
            return summary | {"exit_status": Exit.FAILED} if summary["error"] else summary
    return {"exit_status": Exit.FAILED, "error": fault or _last_words(folder, "error: ")}


def _last_words(folder: Path, mark: str = ": ") -> str:
    with suppress(OSError):
        for line in reversed((folder / LOG).read_text(errors="replace").splitlines()):
            if mark in line:
                return line.partition(mark)[2]
    return "it was killed"
