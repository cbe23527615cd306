"""linkcheck's results: one finding for each target, however many links lead there."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from crawlerproj.jobs.linkcheck.rows import Change, LinkRow, Verdict
from crawlerproj.outcomes import UNREACHED, is_unwanted
from crawlerproj.reports.html.findings import SKIPPED, Detail, Finding, Kind, Results, Tone
from crawlerproj.reports.summary import counted

# The gravest first.
_KINDS = {
    Verdict.BROKEN: Kind("broken", Tone.BAD),
    Verdict.BROKEN_ANCHOR: Kind("broken anchor", Tone.BAD),
    Verdict.UNSURE: Kind("unsure", Tone.WARN),
    Verdict.REDIRECTED: Kind("moved", Tone.WARN),
    Verdict.ORPHAN: Kind("orphan", Tone.PLAIN),
    Verdict.SKIPPED: SKIPPED,
    Verdict.OK: Kind("fixed", Tone.GOOD),
}
_GRAVITY = {kind: place for place, kind in enumerate(_KINDS.values())}


def link_results(all_rows: list[LinkRow]) -> Results:
    rows = [row for row in all_rows if _is_finding(row)]
    groups: defaultdict[tuple[Verdict, str, str | None], list[LinkRow]] = defaultdict(list)
    for row in rows:
        groups[row.verdict, row.target, row.reason].append(row)
    findings = sorted(map(_finding, groups.values()), key=_urgency)
    failing = [row for row in rows if row.fails]
    changes = Counter(row.change for row in rows if row.change)
    remarks = [f"{counted(sum(row.is_page for row in all_rows), 'page')} checked."]
    if sources := {row.source for row in failing if row.source}:
        remarks.append(f"{counted(len(sources), 'page')} to mend.")
    if unsure := sum(row.verdict is Verdict.UNSURE for row in rows):
        remarks.append(f"{counted(unsure, 'link')} could not be checked.")
    if changes:
        against = ", ".join(f"{changes[change]:,} {change}" for change in Change)
        remarks.append(f"Against the baseline: {against}.")
    noun = "new broken link" if changes else "broken link"
    if not failing:
        return Results(f"No {noun}s", Tone.WARN if unsure else Tone.GOOD, remarks, findings)
    targets = counted(len({row.target for row in failing}), "target")
    return Results(f"{counted(len(failing), noun)} to {targets}", Tone.BAD, remarks, findings)


def _is_finding(row: LinkRow) -> bool:
    """What the arguments or a limit left out is a matter of coverage."""
    return not (row.is_page or row.reason in UNREACHED or is_unwanted(row.reason, row.status))


def _finding(rows: list[LinkRow]) -> Finding:
    first = rows[0]
    links = sorted((row for row in rows if row.source), key=lambda row: row.change != Change.NEW)
    pages = counted(len({row.source for row in links}), "page")
    note = f"{counted(len(links), 'link')} on {pages}" if links else ""
    return Finding(
        _KINDS[first.verdict],
        first.target,
        first.reason or "",
        "no link leads here" if first.verdict is Verdict.ORPHAN else note,
        # A link's own fragment is no part of the advice for the whole group.
        (first.suggestion or "").removesuffix(first.url.removeprefix(first.target)),
        _change(row.change for row in rows),
        list(map(_detail, links)),
    )


def _change(changes: Iterable[Change | None]) -> Change | None:
    present = set(changes)
    return next((change for change in (Change.NEW, Change.KNOWN) if change in present), None)


def _detail(row: LinkRow) -> Detail:
    position = f"line {row.line}:{row.column or 1}" if row.line else ""
    return Detail(row.source or "", position, row.text or "", _change([row.change]))


def _urgency(finding: Finding) -> tuple[bool, int, int]:
    return finding.change != Change.NEW, _GRAVITY[finding.kind], -len(finding.details)
