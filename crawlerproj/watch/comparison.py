"""Compares a night with the one before, and words the difference."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from crawlerproj.errors import Exit
from crawlerproj.findings.finding import BROKEN, Verdict
from crawlerproj.outcomes import SKIPS, UNWANTED, Reason
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import has_scheme
from crawlerproj.scrapyd import layout
from crawlerproj.watch.differences import GONE, Difference, Item
from crawlerproj.watch.noise import steady_url
from crawlerproj.watch.plan import Job, host_of
from crawlerproj.watch.runs import JobRun
from crawlerproj.watch.state import Night, Page, State, key_of, own_baseline

Row = dict[str, Any]
News = tuple[str, list[Item]]
"""The title and the items of a message. An empty title means that there is nothing to tell."""
_GONE_LINK = (*GONE, Reason.MISSING_FILE, Reason.SOFT_404)
_LEFT_OUT = (*UNWANTED, Reason.IGNORED, Reason.SCHEME, Reason.LOGOUT, Reason.ACTION, Reason.TRAP)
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
    rows = run.rows()
    if job.comparison.first_row and rows and rows[0]["error"]:
        night.status = max(night.status, Exit.FAILED)
        cause = f"{job.comparison.first_row} gave {rows[0]['error']}"
    selects = job.select and job.comparison.compares_text and not night.is_trouble
    if selects and not any(Page(*row).text for row in rows):
        night.status, cause = Exit.INCOMPLETE, f"the selector '{job.select}' matched on no page"
    if (name := own_baseline(state.baseline)) and re.search(f"the baseline .*{name}", cause):
        state.damage = f"{name} could not be read"
    last = state.nights[-1] if state.nights else None
    # A page that was told as unread is not told again when it is back.
    was_stopped = last and last.is_trouble and state.has_begun and last.look != "unread"
    state.nights.append(night)
    # A site that has only lost pages makes a run incomplete, but the user may accept that.
    has_only_shrunk = bool(reasons) and all("update_baseline" in each for each in reasons)
    state.candidate = run.feed if has_only_shrunk or not night.is_trouble else ""
    title, items = "", list[Item]()
    if not night.is_trouble or (night.status == Exit.INCOMPLETE and state.has_begun):
        compare = _compare_links if job.comparison.uses_baseline else _compare_pages
        title, items = compare(job, state, night, rows)
        if night.look == "fine" and not state.has_begun:
            night.look = "baseline"
        state.has_begun = True
    if not night.is_trouble:
        if was_stopped and not title:
            return "mended: it runs again", [Item("", night.headline)]
        return title, items

    if has_only_shrunk:
        cause = cause.replace("update_baseline=true", f"'crawlerproj watch --accept {job.name}'")
    if not cause:
        cause = "it was interrupted" if night.status == Exit.INTERRUPTED else _last_message(folder)
    night.headline = f"{night.label}: {cause[:300]}"
    is_news = title or last is None or last.label != night.label
    return f"{night.label}, {title}".strip(", ") if is_news else "", [Item("", cause), *items]


def _compare_links(job: Job, state: State, night: Night, rows: list[Row]) -> News:
    fail_on = getattr(job.arguments, "fail_on", BROKEN)
    spares_outside = getattr(job.arguments, "warn_external", False)
    failing = (row for row in rows if row["change"] == "new" and row["verdict"] in fail_on)
    lines = (_link_line(row) for row in failing if not (spares_outside and _is_outside(job, row)))
    # The baseline does not recognise a link whose timestamp has changed, so that is done here.
    stamped = {steady_url(line) for line in state.known} - {*state.known}
    new = {line: None for line in job.watched(lines) if steady_url(line) not in stamped}
    if night.is_trouble:  # What such a night found is real, but what seems gone may be unread.
        return _reopened(state, night, [*state.open, *new])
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
    for line in state.open:  # A finding that could not be checked again stays open.
        target, _, source = line.partition(_LINKED_FROM)
        source = source or target.partition(" [")[0]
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
    found = (row for row in rows if row["verdict"] in (*BROKEN, *fail_on))
    news = _reopened(state, night, [*new])
    state.known = [line for line in dict.fromkeys(map(_link_line, found)) if line not in new]
    night.findings = len(state.known) + len(state.open)
    # Without the arguments, which only a node can read, the run itself knows best what fails.
    night.status = Exit.FINDING if new else Exit.DONE if job.arguments else night.status
    opening = counted(len(state.open), "open finding") if new else "nothing new"
    night.headline = f"{opening}, {len(state.known):,} known"
    return news


def _reopened(state: State, night: Night, lines: list[str]) -> News:
    new, mended = state.reopen(lines, night.started)
    title = _joined(new and counted(len(new), "new finding"), mended and f"{len(mended):,} mended")
    return title, [*(Item("new", it) for it in new), *(Item("mended", it) for it in mended)]


def _compare_pages(job: Job, state: State, night: Night, rows: list[Any]) -> News:
    listed = (Page(row["url"], row["url"], row.get("found_on"), row["error"]) for row in rows)
    pages = [Page(*row) for row in rows] if job.has_text else [*listed]
    difference = Difference(job, state.pages if state.has_begun else {}, pages, night.is_trouble)
    failed = [f"{it.url} ({it.error})" for it in pages if it.error and it.error not in SKIPS]
    found = job.watched(difference.unread if job.follows_links else failed)
    if night.is_trouble:  # A page that was not met tonight may be as unread as before.
        met = {page.url for page in pages}
        found += [it for it in (*state.open, *state.known) if it.partition(" ")[0] not in met]
    accepted = {*map(key_of, state.known)}
    state.pages, state.known = difference.pages, [it for it in found if key_of(it) in accepted]
    new, _ = state.reopen((it for it in found if key_of(it) not in accepted), night.started)
    title, items = difference.news() if state.has_begun else ("", [])
    if new and job.follows_links:
        title = _joined(title, f"{counted(len(new), 'page')} unread")
        items += [Item("unread", line) for line in new]
    sizes = [len(page.text) for page in state.pages.values() if page.text]
    night.findings = len(sizes) if job.comparison.compares_text else sum(sizes)
    size = counted(night.findings, "page" if job.comparison.compares_text else "row")
    night.headline = title or f"{'no change' if state.has_begun else 'first run'}, {size}"
    night.status = night.status if night.is_trouble else Exit.DONE
    night.look = "changed" if title else "fine"
    if state.open:
        night.look = "unread" if job.follows_links else "failing"
    return title, items


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def _page(url: str) -> str:
    return url.partition("#")[0]


def _link_line(row: Row) -> str:
    """The reason and the line number are left out, since they may change for the same finding."""
    target = row["url"] if row["verdict"] == "broken-anchor" else _page(row["url"])
    target += "" if row["verdict"] in [*Verdict] else f" [{row['verdict']}]"
    return f"{target}{_LINKED_FROM}{row['source']}" if row["source"] else str(target)


def _is_outside(job: Job, row: Row) -> bool:
    with suppress(ValueError):
        return has_scheme(row["url"]) and host_of(row["url"]) not in (job.hosts or ())
    return False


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
