"""Compares a night with the one before, and words the difference."""

import re
from contextlib import suppress
from typing import Any

from crawlerproj.errors import Exit
from crawlerproj.findings.finding import BROKEN
from crawlerproj.outcomes import SKIPS, UNWANTED, Reason
from crawlerproj.reports.summary import counted
from crawlerproj.rules.audit import RULES, SPANNING_RULES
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
# A host that answers everything with 503 is dropped at its robots.txt, so that reason counts.
_NO_FAILURE = {None, *SKIPS} - {Reason.ROBOTS}
# The state stores a finding as one line, with this between its target and its source.
_LINKED_FROM = ", linked from "


def conclude(run: JobRun) -> News:
    """Fills in the night from the run's files, and updates the state."""
    job, state, night, rows = run.job, run.state, run.night, run.rows()
    cause = _note_ending(run, rows)
    last = state.nights[-1] if state.nights else None
    # A page that was told as unread is not told again when it is back.
    was_stopped = last and last.is_trouble and state.has_begun and last.look != "unread"
    state.nights.append(night)
    # Pages need no baseline, so a site on which one always fails is still compared.
    can_compare = state.has_begun or (rows and not job.comparison.uses_baseline)
    title, items = "", list[Item]()
    if not night.is_trouble or (night.status == Exit.INCOMPLETE and can_compare):
        compare = _compare_links if job.comparison.uses_baseline else _compare_pages
        title, items = compare(job, state, night, rows)
        if night.look == "fine" and not state.has_begun:
            night.look = "baseline"
        state.has_begun = True
    if night.is_trouble:
        night.headline = f"{night.label}: {cause[:300]}"
        is_news = title or last is None or last.label != night.label
        return _joined(night.label, title) if is_news else "", [Item("", cause), *items]
    if was_stopped and not title:
        return "mended: it runs again", [Item("", night.headline)]
    return title, items


def _note_ending(run: JobRun, rows: list[Any]) -> str:
    """Notes the night's status and figures. Returns the cause of its trouble, if it had any."""
    job, state, night, summary = run.job, run.state, run.night, run.summary()
    night.status, night.seconds = summary["exit_status"], summary.get("seconds", 0)
    night.pages = summary.get("pages", summary.get("outcomes", {}).get("fetched"))
    night.has_report = (report := run.folder / layout.REPORT).exists() and report.stat().st_size > 0
    reasons = [each.removeprefix("incomplete: ") for each in summary.get("incomplete", ())]
    cause: str = summary["error"] or "; ".join(reasons)
    if job.comparison.first_row and rows and rows[0]["error"]:
        night.status = max(night.status, Exit.FAILED)
        cause = f"{job.comparison.first_row} gave {rows[0]['error']}"
    selects = job.select and job.comparison.compares_text and not night.is_trouble
    if selects and not any(Page(*row).text for row in rows):
        night.status, cause = Exit.INCOMPLETE, f"the selector '{job.select}' matched on no page"
    if (name := own_baseline(state.baseline)) and re.search(f"the baseline .*{name}", cause):
        state.damage = f"{name} could not be read"
    # A site that has only lost pages makes a run incomplete, but the user may accept that.
    has_only_shrunk = bool(reasons) and all("update_baseline" in each for each in reasons)
    state.candidate = run.feed if has_only_shrunk or not night.is_trouble else ""
    if has_only_shrunk:
        return cause.replace("update_baseline=true", f"'crawlerproj watch --accept {job.name}'")
    if cause or not night.is_trouble:
        return cause
    return "it was interrupted" if night.status == Exit.INTERRUPTED else run.last_message()


def _compare_links(job: Job, state: State, night: Night, rows: list[Row]) -> News:
    fail_on = getattr(job.arguments, "fail_on", BROKEN)
    # The baseline still has a link that was fixed while another finding was open.
    fixed = {*state.fixed, *(_link_line(row) for row in rows if row["change"] == "fixed")}
    failing = [row for row in rows if row["verdict"] in fail_on and row["change"]]
    failing = [row for row in failing if row["change"] == "new" or _link_line(row) in fixed]
    state.fixed = sorted(fixed)
    if getattr(job.arguments, "warn_external", False):
        failing = [row for row in failing if not _is_outside(job, row)]
    # The baseline does not recognise a link whose timestamp has changed, so that is done here.
    stamped = {steady_url(line) for line in state.known} - {*state.known}
    lines = [it for it in job.watched(map(_link_line, failing)) if steady_url(it) not in stamped]
    if night.is_trouble:  # What such a night found is real, but what seems gone may be unread.
        return _reopened(state, night, [*state.open, *lines])
    opened = dict.fromkeys([*lines, *_not_rechecked(job, state, rows, {*lines})])
    news = _reopened(state, night, [*opened])
    # A known link that was fixed leaves the baseline, so that it is news if it breaks again.
    unsure = [row for row in rows if row["verdict"] == "unsure"]
    has_doubts = any(row["change"] == "known" or not _is_outside(job, row) for row in unsure)
    has_fixed = any(row["change"] == "fixed" for row in rows)
    if not state.baseline or (has_fixed and not (opened or has_doubts)):
        state.baseline, state.fixed = state.candidate, []
    found = (row for row in rows if row["verdict"] in (*BROKEN, *fail_on))
    state.known = [line for line in dict.fromkeys(map(_link_line, found)) if line not in opened]
    night.findings = len(state.known) + len(state.open)
    if opened:
        night.status = Exit.FINDING
    elif job.arguments:  # If only a node can read them, the run itself knows best what fails.
        night.status = Exit.DONE
    opening = counted(len(state.open), "open finding") if opened else "nothing new"
    night.headline = f"{opening}, {len(state.known):,} known"
    return news


def _not_rechecked(job: Job, state: State, rows: list[Row], found: set[str]) -> list[str]:
    """The open findings that could not be checked again. If there are none, notes the holes."""
    # A link that is left out on purpose is no longer watched.
    unchecked = [row for row in rows if row["verdict"] in ("unsure", "skipped")]
    unchecked = [row for row in unchecked if row["reason"] not in _LEFT_OUT]
    doubted = {(_page(row["url"]), row["source"] or "") for row in unchecked}
    read = {row["url"] for row in rows if row["verdict"] == "ok" and not row["change"]}
    holes = [row for row in rows if row["verdict"] == "broken"] + unchecked
    holes = [row for row in holes if not _is_outside(job, row)]
    is_gone = {_page(row["url"]): row["reason"] in _GONE_LINK for row in holes}
    new_holes = {_page(row["url"]) for row in holes if row["change"] != "known"} - {*state.holes}
    left = []
    for line in state.open:
        target, _, source = line.partition(_LINKED_FROM)
        source = source or target.partition(" [")[0]
        # A page that was not met counts as gone, unless a new failure may hide it.
        is_settled = source in read or is_gone.get(source, not new_holes)
        is_settled &= not (new_holes and target.rpartition(" [")[2][:-1] in SPANNING_RULES)
        if line not in found and (not is_settled or (_page(target), source) in doubted):
            left.append(line)
    if not left:
        state.holes = [*is_gone]
    return left


def _reopened(state: State, night: Night, lines: list[str]) -> News:
    new, mended = state.reopen(lines, night.started)
    title = _joined(new and counted(len(new), "new finding"), mended and f"{len(mended):,} mended")
    return title, [*(Item("new", it) for it in new), *(Item("mended", it) for it in mended)]


def _compare_pages(job: Job, state: State, night: Night, rows: list[Any]) -> News:
    listed = (Page(row["url"], row["url"], row.get("found_on"), row["error"]) for row in rows)
    pages = [Page(*row) for row in rows] if job.has_text else [*listed]
    difference = Difference(job, state.pages, pages, night.is_trouble)
    failed = [f"{it.url} ({it.error})" for it in pages if it.error not in _NO_FAILURE]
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
    target = row["url"] if row["verdict"] in ("broken-anchor", "ok") else _page(row["url"])
    rule = row["reason"] if row["change"] == "fixed" else row["verdict"]
    target += f" [{rule}]" if rule in RULES else ""
    return f"{target}{_LINKED_FROM}{row['source']}" if row["source"] else str(target)


def _is_outside(job: Job, row: Row) -> bool:
    with suppress(ValueError):
        return has_scheme(row["url"]) and host_of(row["url"]) not in (job.hosts or ())
    return False
