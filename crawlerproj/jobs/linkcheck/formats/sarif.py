"""linkcheck's findings as SARIF 2.1.0, which code scanning services show beside the source."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from crawlerproj import __version__
from crawlerproj.jobs.linkcheck.formats.text import LinkPrinter, message
from crawlerproj.jobs.linkcheck.rows import Change, LinkRow, Verdict
from crawlerproj.rules.urls import has_scheme

_RULES = {
    Verdict.BROKEN: ("error", "The link's target does not exist"),
    Verdict.BROKEN_ANCHOR: ("error", "The link's target has no such anchor"),
    Verdict.UNSURE: ("warning", "The link could not be checked"),
    Verdict.REDIRECTED: ("note", "The link's target has moved for good"),
    Verdict.SKIPPED: ("note", "The link was not checked"),
    Verdict.ORPHAN: ("note", "No link leads to the page"),
}
_BASELINE_STATES = {Change.NEW: "new", Change.KNOWN: "unchanged"}


class SarifPrinter(LinkPrinter):
    def finish(self) -> None:
        rules = [
            {"id": name, "shortDescription": {"text": rule[1]}} for name, rule in _RULES.items()
        ]
        run = {
            "tool": {"driver": {"name": "crawlerproj", "version": __version__, "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": [self._result(row) for row in self.findings],
        }
        log = {"version": "2.1.0", "runs": [run]}
        self.console.write(json.dumps(log, indent=2).encode() + b"\n")

    def _result(self, row: LinkRow) -> dict[str, Any]:
        place: dict[str, Any] = {"artifactLocation": {"uri": _uri(self.file_of(row))}}
        if row.line:
            place["region"] = {"startLine": row.line, "startColumn": row.column}
        # In a SARIF message, brackets make a link.
        text = message(row).replace("[", "\\[").replace("]", "\\]")
        state = {"baselineState": _BASELINE_STATES[row.change]} if row.change else {}
        return {
            **state,
            "ruleId": row.verdict,
            "level": _RULES[row.verdict][0],
            "message": {"text": text},
            "locations": [{"physicalLocation": place}],
        }


def _uri(file: str) -> str:
    if has_scheme(file):
        return file
    return (
        Path(file).as_uri() if Path(file).is_absolute() else quote(file, errors="surrogateescape")
    )
