"""Puts the report together: one HTML file that loads nothing."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from crawlerproj import __version__
from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.arguments.probe import ProbeArguments
from crawlerproj.arguments.shared import Arguments
from crawlerproj.arguments.websearch import WebsearchArguments
from crawlerproj.journal import Journal
from crawlerproj.reports.html.coverage import bounds, shares
from crawlerproj.reports.html.crawl_results import match_results, rurl_results, saved_results
from crawlerproj.reports.html.findings import Results
from crawlerproj.reports.html.invocation import chosen_arguments, subject
from crawlerproj.reports.html.link_results import link_results
from crawlerproj.reports.html.payload import payload
from crawlerproj.reports.html.probe_results import probe_results
from crawlerproj.reports.html.redaction import Redactor
from crawlerproj.reports.html.stages import stages_of
from crawlerproj.reports.html.verdict import with_fate
from crawlerproj.reports.summary import counted, readable_size
from crawlerproj.run import Run

_SCRIPTS = ("data.js", "elements.js", "findings.js", "tree.js", "filter.js")


def render(run: Run) -> str:
    given, journal = run.arguments, run.journal
    assert journal is not None
    rows: list[Any] = journal.rows
    redactor = Redactor(given)
    results = with_fate(_results(given, journal, redactor), run)
    is_probe = isinstance(given, ProbeArguments)
    script = "\n".join(['"use strict";', *map(_resource, _SCRIPTS)])
    template = _environment(redactor).from_string(_resource("report.html"))
    return template.render(
        run=run,
        version=__version__,
        subject=subject(given),
        arguments=chosen_arguments(given),
        results=results,
        shares=shares(run.tally),
        bounds=list(bounds(given)),
        stages=stages_of(rows, run.seconds, given.robots) if is_probe else None,
        style=Markup(_resource("report.css")),
        data=Markup(payload(results.findings, journal.steps, redactor)),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )


def _results(given: Arguments, journal: Journal, redactor: Redactor) -> Results:
    rows: list[Any] = journal.rows
    match given:
        case LinkcheckArguments():
            return link_results(rows)
        case WebsearchArguments():
            return match_results(rows, journal.steps, given, redactor)
        case MirrorArguments():
            return saved_results(rows, journal.steps)
        case ProbeArguments():
            return probe_results(rows)
        case _:
            return rurl_results(rows, journal.steps)


def _environment(redactor: Redactor) -> Environment:
    def clean(value: object) -> object:
        return redactor.clean(value) if type(value) is str else value

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=clean,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, size=readable_size, counted=counted)
    return environment


def _resource(name: str) -> str:
    """Read through the package, because a scrapyd egg stays zipped."""
    return files("crawlerproj.reports.html").joinpath(name).read_text("utf-8")
