"""Puts the report together: one HTML file that loads nothing."""

from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import islice

from markupsafe import Markup

from crawlerproj import __version__
from crawlerproj.arguments.shared import Arguments
from crawlerproj.errors import Exit
from crawlerproj.reports.html.coverage import shares
from crawlerproj.reports.html.findings import Results
from crawlerproj.reports.html.invocation import chosen_arguments
from crawlerproj.reports.html.payload import payload
from crawlerproj.reports.html.redaction import Redactor
from crawlerproj.reports.html.templates import inlined, new_environment
from crawlerproj.reports.html.verdict import with_fate
from crawlerproj.reports.summary import counted, readable_size
from crawlerproj.run.status import Run

_SCRIPTS = ("data", "elements", "search", "view", "findings", "export", "tree", "filter")
_SHOWN_WITHOUT_SCRIPTS = 200
_STATES = {
    Exit.DONE: "Passed",
    Exit.FINDING: "Failed",
    Exit.FAILED: "Failed",
    Exit.INCOMPLETE: "Incomplete",
    Exit.INTERRUPTED: "Incomplete",
}


def render(run: Run, given: Arguments, results_of: Callable[[Redactor], Results]) -> Iterator[str]:
    journal, redactor = run.journal, Redactor(given, run.secrets)
    assert journal is not None
    results = with_fate(results_of(redactor), run)
    script = "\n".join(['"use strict";', *(_resource(f"{name}.js") for name in _SCRIPTS)])
    environment = new_environment(redactor.clean)
    environment.filters.update(size=readable_size, counted=counted)
    return environment.from_string(_resource("report.html")).generate(
        run=run,
        version=__version__,
        subject=given.subject,
        arguments=chosen_arguments(given),
        results=results,
        shown_without_scripts=islice(results.findings, _SHOWN_WITHOUT_SCRIPTS),
        shares=shares(run.tally),
        bounds=list(given.bounds()),
        cards=Markup(environment.from_string(results.template).render(results.values)),
        state=_STATES[run.exit_status] if results.is_a_check else "",
        data=map(Markup, payload(results.findings, journal.steps, redactor)),
        **inlined(_resource("report.css"), script),
    )


def _resource(name: str) -> str:
    """Read through the package, because a scrapyd egg stays zipped."""
    return files("crawlerproj.reports.html").joinpath(name).read_text("utf-8")
