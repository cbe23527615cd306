"""From the ledger to linkcheck's rows."""

from collections.abc import Callable, Iterator

from crawlerproj.jobs.linkcheck.ledger import Ledger, Placed
from crawlerproj.jobs.linkcheck.rows import LinkRow, Verdict

Shown = Callable[[str], str]


def link_rows(source: str, placed: Placed, shown: Shown) -> Iterator[LinkRow]:
    for occurrence, finding in placed:
        fragment = f"#{occurrence.fragment}" if occurrence.fragment else ""
        target, mark, anchor = (finding.suggestion or "").partition("#")
        yield LinkRow(
            url=shown(occurrence.target) + fragment,
            verdict=finding.verdict,
            reason=finding.reason,
            status=finding.status,
            source=shown(source),
            line=occurrence.line,
            column=occurrence.column,
            text=occurrence.text,
            suggestion=shown(target) + mark + anchor or None,
        )


def unlinked_rows(ledger: Ledger, orphans: list[str], shown: Shown) -> Iterator[LinkRow]:
    for url, finding in ledger.unlinked_findings():
        yield LinkRow(shown(url), finding.verdict, finding.reason, finding.status)
    for url in orphans:
        yield LinkRow(shown(url), Verdict.ORPHAN)
