"""The results of rurls, websearch and mirror: what each gathered, and the URLs that it missed."""

from collections import defaultdict

from crawlerproj.arguments.websearch import WebsearchArguments
from crawlerproj.items import MatchRow, RurlRow, SavedRow
from crawlerproj.journal import Step
from crawlerproj.outcomes import SKIPS, UNREACHED, Reason, is_unwanted
from crawlerproj.reports.html.excerpts import excerpt
from crawlerproj.reports.html.findings import FAILED, SKIPPED, Detail, Finding, Kind, Results, Tone
from crawlerproj.reports.html.redaction import Redactor
from crawlerproj.reports.summary import counted, readable_size
from crawlerproj.rules.grep import Matcher

_SAVED = Kind("saved", Tone.GOOD)


def rurl_results(rows: list[RurlRow], steps: list[Step]) -> Results:
    return _with_misses(f"{counted(len(rows), 'URL')} listed", [], steps)


def saved_results(rows: list[SavedRow], steps: list[Step]) -> Results:
    saved = [
        Finding(_SAVED, row.url, row.file, readable_size(row.bytes or 0))
        for row in rows
        if row.file
    ]
    # These were fetched, so their steps show no reason.
    unsaved = [Finding(SKIPPED, row.url, "noindex") for row in rows if row.error == "noindex"]
    return _with_misses(f"{counted(len(saved), 'page')} saved", unsaved + saved, steps)


def match_results(
    rows: list[MatchRow], steps: list[Step], given: WebsearchArguments, redactor: Redactor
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
    results = _with_misses(headline, [], steps)
    tone = results.tone if pages else Tone.WARN
    return results._replace(tone=tone, findings=found + results.findings)


def _with_misses(headline: str, gathered: list[Finding], steps: list[Step]) -> Results:
    misses = sorted(map(_miss, filter(_is_miss, steps)), key=lambda miss: miss.kind != FAILED)
    remarks = [f"{counted(len(misses), 'URL')} could not be retrieved."] if misses else []
    return Results(headline, Tone.WARN if misses else Tone.GOOD, remarks, misses + gathered)


def _is_miss(step: Step) -> bool:
    if step.reason is None or step.reason in UNREACHED or step.reason == Reason.DEPTH:
        return False
    return step.found_on is None or not is_unwanted(step.reason, step.status)


def _miss(step: Step) -> Finding:
    details = [Detail(step.found_on, "is the first page that links to it")] if step.found_on else []
    if step.final_url != step.url:
        details.append(Detail(step.final_url, "is where it redirects"))
    kind = SKIPPED if step.reason in SKIPS else FAILED
    return Finding(kind, step.url, step.reason or "", step.detail, details=details)
