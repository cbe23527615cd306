"""linkcheck's findings as SARIF 2.1.0, which code scanning services show beside the source."""

import json
import re
from collections import Counter
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from crawlerproj import __version__
from crawlerproj.jobs.linkcheck.formats.text import DOUBTFUL, LinkPrinter, message
from crawlerproj.jobs.linkcheck.rows import Change, LinkRow, Verdict
from crawlerproj.rules.urls import written_origin

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_RULES = {
    Verdict.BROKEN: (
        "The link's target does not exist",
        "Correct the link, or restore its target.",
    ),
    Verdict.BROKEN_ANCHOR: (
        "The link's target has no such anchor",
        "Correct the fragment, or give the heading its id again.",
    ),
    Verdict.UNSURE: (
        "The link could not be checked",
        "Open it in a browser. If it works, name its status in accept or the link in ignore.",
    ),
    Verdict.REDIRECTED: ("The link's target has moved for good", "Link to the new address."),
    Verdict.SKIPPED: ("The link was not checked", "The reason names the rule that left it out."),
    Verdict.ORPHAN: ("No link leads to the page", "Link to the page, or remove it."),
}
_BASELINE_STATES = {Change.NEW: "new", Change.KNOWN: "unchanged"}
# In a message, brackets make a link and braces a placeholder.
_ESCAPES = str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
_LONE_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")


class SarifPrinter(LinkPrinter):
    def finish(self) -> None:
        rules = [
            {
                "id": name,
                "shortDescription": {"text": meaning},
                "fullDescription": {"text": f"{meaning}."},
                "help": {"text": advice},
            }
            for name, (meaning, advice) in _RULES.items()
        ]
        self._repeats: Counter[str] = Counter()
        run = {
            "tool": {"driver": {"name": "crawlerproj", "version": __version__, "rules": rules}},
            "invocations": [self._invocation()],
            "columnKind": "unicodeCodePoints",
            "results": [self._result(row) for row in self.findings],
        }
        log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
        self.console.write(json.dumps(log, indent=2).encode() + b"\n")

    def _invocation(self) -> dict[str, Any]:
        notes = [("error", why) for why in self.shortfalls] + [("note", self.place.run.unchecked)]
        return {
            "executionSuccessful": not self.shortfalls,
            "toolExecutionNotifications": [
                {"level": level, "message": {"text": text.translate(_ESCAPES)}}
                for level, text in notes
                if text
            ],
        }

    def _result(self, row: LinkRow) -> dict[str, Any]:
        uri, start = self._uri(row), (row.line or 1, row.column or 1)
        names = ("startLine", "startColumn", "endLine", "endColumn")
        region = dict(zip(names, (*start, *(row.end or start)), strict=True))
        # It leaves out the line, so that an alert stays the same one when text is added above it.
        digest = sha256(json.dumps([uri, row.verdict, row.url]).encode()).hexdigest()[:16]
        self._repeats[digest] += 1
        state = {"baselineState": _BASELINE_STATES[row.change]} if row.change else {}
        return {
            **state,
            "ruleId": row.verdict,
            "level": "error"
            if row.is_failing
            else "warning"
            if row.verdict in DOUBTFUL
            else "note",
            "message": {"text": message(row).translate(_ESCAPES)},
            "locations": [
                {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
            ],
            "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{self._repeats[digest]}"},
        }

    def _uri(self, row: LinkRow) -> str:
        if (file := self.repository_file_of(row)) is None:
            origin = written_origin(url := self.file_of(row))
            path = url.removeprefix(origin)
            return origin + _LONE_PERCENT.sub(
                "%25", quote(path, "%/:?@!$&'()*+,;=", errors="replace")
            )
        return (
            Path(file).as_uri()
            if Path(file).is_absolute()
            else quote(file, errors="surrogateescape")
        )
