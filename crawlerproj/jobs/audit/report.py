"""audit's part of the HTML report."""

from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import chain

from crawlerproj.findings.finding import LinkRow
from crawlerproj.findings.printer import FindingPrinter
from crawlerproj.jobs.audit.inventory import COUNTS_AS_A_LINK, Inventory
from crawlerproj.reports.html.results import Entry, Kind, Redactor, Results, Tone, listed
from crawlerproj.reports.summary import counted

_FEWEST_LINKS = 10
_MOST_LINKS_IN_ALL = 500_000
_CHARTS = {
    "Status": "SELECT coalesce(status, 'not fetched'), count(*) FROM pages GROUP BY 1",
    "Depth of pages": """SELECT iif(depth > 7, '8 or more', coalesce(depth, 'unlinked')), count(*)
        FROM pages WHERE words NOT NULL GROUP BY 1""",
    "Size": """SELECT CASE WHEN bytes < 1e4 THEN 'under 10 KB' WHEN bytes < 1e5 THEN 'under 100 KB'
        WHEN bytes < 1e6 THEN 'under 1 MB' ELSE 'more' END, count(*)
        FROM pages WHERE bytes NOT NULL GROUP BY 1 ORDER BY min(bytes)""",
    "Time": """SELECT CASE WHEN seconds < 0.1 THEN 'under 0.1 s' WHEN seconds < 1 THEN 'under 1 s'
        WHEN seconds < 3 THEN 'under 3 s' ELSE 'more' END, count(*)
        FROM pages WHERE seconds NOT NULL GROUP BY 1 ORDER BY min(seconds)""",
}
_NEIGHBOURS = """SELECT DISTINCT coalesce(pages.rowid - 1, {other}) FROM links
LEFT JOIN pages ON url = {other} WHERE {own} = ?1 AND {other} != ?1 AND {kinds} LIMIT ?2"""
_IN = _NEIGHBOURS.format(own="target", other="source", kinds=COUNTS_AS_A_LINK)
_OUT = _NEIGHBOURS.format(own="source", other="target", kinds="kind = 'link'")


def audit_results(
    inventory: Inventory, findings: FindingPrinter, redactor: Redactor, certificate_end: str = ""
) -> Results:
    counts = Counter((row.verdict, row.is_failing) for row in findings.new)
    failing = sum(count for (_, fails), count in counts.items() if fails)
    noun = "new problem" if findings.known else "problem"
    problems, pages = counted(len(findings.new), noun), counted(len(findings.pages), "page")
    headline = f"{problems} on a site of {pages}"
    remarks = [f"{failing:,} of them failed the run."] if failing else []
    if certificate_end:
        remarks.append(f"The certificate ends on {certificate_end}.")
    charts = {title: bars for title, query in _CHARTS.items() if (bars := [*inventory.rows(query)])}
    rules = findings.check.rules
    values = {"counts": counts, "rules": rules, "charts": charts, "findings": findings}
    entries = listed(map(_entry, chain(findings.findings, findings.fixed)))
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    script = files(__package__).joinpath("report.js").read_text("utf-8")
    tone = Tone.BAD if failing else Tone.WARN if counts else Tone.GOOD
    data = {"columns": [*inventory.columns, "redirects to"], "pages": _pages(inventory, redactor)}
    return Results(headline, tone, remarks, entries, template, values, True, script, data)


def _entry(row: LinkRow) -> Entry:
    tone = Tone.BAD if row.is_failing else Tone.WARN
    kind = Kind("fixed", Tone.GOOD) if row.verdict == "ok" else Kind(row.verdict, tone)
    return Entry(kind, row.url, note=row.reason or "", change=row.change)


def _pages(inventory: Inventory, redactor: Redactor) -> Iterator[list[object]]:
    """Each page's cells, and then its first links in and out, as row numbers or outside URLs."""

    def clean(values: Iterable[object]) -> list[object]:
        return [redactor.clean(each) if isinstance(each, str) else each for each in values]

    inventory.rows("CREATE INDEX IF NOT EXISTS links_from ON links (source)")
    (count,) = next(inventory.rows("SELECT count(*) FROM pages"))
    most = max(_FEWEST_LINKS, _MOST_LINKS_IN_ALL // (count or 1))
    redirects = inventory.rows("SELECT _redirect FROM pages ORDER BY rowid")
    for row, redirect in zip(inventory.pages(), redirects, strict=True):
        links_in, links_out = (inventory.rows(query, row[0], most) for query in (_IN, _OUT))
        yield [*clean(row + redirect), clean(chain(*links_in)), clean(chain(*links_out))]
