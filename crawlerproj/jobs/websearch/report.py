"""websearch's part of the HTML report."""

from collections import defaultdict

from crawlerproj.arguments.websearch import WebsearchArguments
from crawlerproj.jobs.websearch.excerpts import excerpt
from crawlerproj.jobs.websearch.grep import Matcher
from crawlerproj.jobs.websearch.rows import MatchRow
from crawlerproj.reports.html.findings import Detail, Finding, Kind, Results, Tone
from crawlerproj.reports.html.misses import with_misses
from crawlerproj.reports.html.redaction import Redactor
from crawlerproj.reports.summary import counted
from crawlerproj.run.journal import Step
from crawlerproj.store.queue import Queue


def match_results(
    rows: Queue[MatchRow], steps: Queue[Step], given: WebsearchArguments, redactor: Redactor
) -> Results:
    matcher = Matcher(given.pattern, regex=given.regex, ignore_case=given.ignore_case)
    pages: defaultdict[str, list[Detail]] = defaultdict(list)
    for row in rows:
        if row.error is None:
            lines = pages[row.url]
            if row.line is not None:
                # Cleaned first, or the cut could leave half of a secret.
                text, marks = excerpt(matcher.pieces(redactor.clean(row.line).strip()))
                lines.append(Detail("", f"line {row.line_number}", text, marks=marks))
    kind = Kind("no match" if given.invert else "match", Tone.GOOD)
    found = [
        Finding(kind, url, note=counted(len(lines), "line") if lines else "", details=lines)
        for url, lines in pages.items()
    ]
    amount = counted(len(pages), "page")
    if not pages:
        amount = "No page" if given.list_urls else "No line"
    elif not given.list_urls:
        amount = f"{counted(sum(map(len, pages.values())), 'line')} on {amount}"
    headline = f"{amount} {'without' if given.invert else 'with'} “{given.pattern}”"
    results = with_misses(headline, [], steps)
    tone = results.tone if pages else Tone.WARN
    return results._replace(tone=tone, findings=found + results.findings)
