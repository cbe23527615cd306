"""linkcheck's results: one finding for each target, however many links lead there."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib.resources import files

from crawlerproj.jobs.linkcheck.rows import BROKEN, Change, LinkRow, Verdict
from crawlerproj.outcomes import UNREACHED
from crawlerproj.reports.html.coverage import MEANINGS
from crawlerproj.reports.html.findings import SKIPPED, Detail, Finding, Kind, Results, Tone
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import has_scheme, written_origin
from crawlerproj.store.queue import Queue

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
_MOST_NAMED = 5
_GRAVITY = {kind: place for place, kind in enumerate(_KINDS.values())}


def link_results(all_rows: Queue[LinkRow]) -> Results:
    rows = [row for row in all_rows if _is_finding(row)]
    groups: defaultdict[tuple[Verdict, str, str | None], list[LinkRow]] = defaultdict(list)
    for row in rows:
        groups[row.verdict, row.target, row.reason].append(row)
    findings = sorted(map(_finding, groups.values()), key=_urgency)
    broken = [row for row in rows if row.verdict in BROKEN and row.change is not Change.KNOWN]
    changes = Counter(row.change for row in rows if row.change)
    remarks = [f"{counted(sum(row.is_page for row in all_rows), 'page')} checked."]
    if sources := {row.source for row in broken if row.source}:
        remarks.append(f"{counted(len(sources), 'page')} to mend.")
    if unsure := sum(row.verdict is Verdict.UNSURE for row in rows):
        remarks.append(f"{counted(unsure, 'link')} could not be checked.")
    if changes[Change.NEW] + changes[Change.KNOWN]:
        against = ", ".join(f"{changes[change]:,} {change}" for change in Change)
        remarks.append(f"Against the baseline: {against}.")
    elif changes:
        remarks.append(f"{changes[Change.FIXED]:,} fixed.")
    if others := sum(row.fails for row in rows) - sum(row.fails for row in broken):
        remarks.append(f"{counted(others, 'other finding')} failed the run.")
    noun = "new broken link" if changes[Change.NEW] + changes[Change.KNOWN] else "broken link"
    targets = counted(len({row.target for row in broken}), "target")
    headline = f"{counted(len(broken), noun)} to {targets}" if broken else f"No {noun}s"
    fails = any(row.fails for row in rows)
    tone = Tone.BAD if fails else Tone.WARN if unsure or broken else Tone.GOOD
    home = next((row.url for row in all_rows if row.is_page), "/")
    origin = written_origin(home)
    values = {
        "pages": Counter(row.source for row in broken if row.source).most_common(_MOST_NAMED),
        "causes": _causes(broken, origin),
        "meanings": MEANINGS,
        "short": lambda url: url[len(origin) :] if url.startswith(f"{origin}/") else url,
    }
    template = files("crawlerproj.jobs.linkcheck").joinpath("report.html").read_text("utf-8")
    return Results(headline, tone, remarks, findings, template, values, is_a_check=True)


def _causes(broken: list[LinkRow], origin: str) -> list[tuple[tuple[str, str], int]]:
    """Links that fail for one reason in one place: a page's anchors, a folder, or another host."""
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for row in broken:
        page, mark, _ = row.target.partition("#")
        place = page + mark if mark else page[: page.partition("?")[0].rfind("/") + 1]
        if has_scheme(page) and not page.startswith(f"{origin}/"):
            place = written_origin(page)
        groups[row.reason or "", place].append(row.target)
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))[:_MOST_NAMED]
    return [
        ((reason, targets[0] if len(set(targets)) == 1 else place), len(targets))
        for (reason, place), targets in largest
    ]


def _is_finding(row: LinkRow) -> bool:
    """What the arguments or a limit left out is a matter of coverage."""
    return not (row.is_page or row.reason in UNREACHED or row.is_left_out)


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
