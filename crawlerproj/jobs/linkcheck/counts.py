"""linkcheck's figures."""

from collections import Counter
from typing import Any

from crawlerproj.jobs.linkcheck.rows import LinkRow, Verdict


class LinkCounts:
    def __init__(self) -> None:
        self._pages = 0
        self._verdicts: Counter[str] = Counter()
        self._changes: Counter[str] = Counter()

    def add(self, row: LinkRow) -> None:
        self._pages += row.is_page
        if row.verdict is not Verdict.OK and not row.is_left_out:
            self._verdicts[row.verdict] += 1
        if row.change:
            self._changes[row.change] += 1

    def details(self) -> dict[str, Any]:
        return {"pages": self._pages, "findings": self._verdicts, "changes": self._changes}

    def line(self) -> str:
        changes = f" ({_listed(self._changes)})" if self._changes else ""
        return f"pages visited: {self._pages:,}; findings: {_listed(self._verdicts)}{changes}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"
