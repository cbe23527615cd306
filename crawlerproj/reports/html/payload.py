"""The findings and the tree as the JSON that data.js reads.

Records are arrays, and each text is an index into one table. That keeps the file small, and lets
the filter look at each distinct text once.
"""

import json
from collections import defaultdict
from itertools import count

from crawlerproj.outcomes import outcome_of
from crawlerproj.reports.html.coverage import MEANINGS
from crawlerproj.reports.html.findings import Finding
from crawlerproj.reports.html.redaction import Redactor
from crawlerproj.reports.html.tree import home_origin, nodes
from crawlerproj.run.journal import Step


def payload(findings: list[Finding], steps: list[Step], redactor: Redactor) -> str:
    table: defaultdict[str, int] = defaultdict(count().__next__)

    def indexes(*texts: str | None) -> list[int]:
        return [table[text or ""] for text in texts]

    indexes("")  # So that 0 is the empty text.
    data = {
        "home": redactor.clean(home_origin(steps)),
        "meanings": MEANINGS,
        "findings": [
            [
                *indexes(*each.kind, each.target, each.reason, each.note),
                *indexes(each.suggestion, each.change),
                [[*indexes(*detail[:-1]), *detail.marks] for detail in each.details],
            ]
            for each in findings
        ],
        "nodes": [
            [
                parent,
                *indexes(step.url, None if step.final_url == step.url else step.final_url),
                *indexes("local" if is_local else "remote", outcome_of(step.reason)),
                *indexes(step.reason, step.detail),
            ]
            for step, parent, is_local in nodes(steps)
        ],
        "texts": list(map(redactor.clean, table)),
    }
    # With no "<" in it, nothing can end the script element that holds it.
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
