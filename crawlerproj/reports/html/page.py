"""Puts the report together: one HTML file that loads nothing."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from importlib.resources import files
from itertools import islice

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from crawlerproj import __version__
from crawlerproj.arguments.shared import Arguments
from crawlerproj.errors import Exit
from crawlerproj.outcomes import Reason, outcome_of
from crawlerproj.reports.html.results import MEANINGS, Entry, Redactor, Results, Tone
from crawlerproj.reports.summary import counted, readable_size
from crawlerproj.rules.urls import MASK, redacted_url, split_url
from crawlerproj.run.records import Step
from crawlerproj.run.status import Run
from crawlerproj.store.json_pieces import json_pieces
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

_SCRIPTS = ("data", "elements", "search", "view", "findings", "export", "tree")
_SHOWN_WITHOUT_SCRIPTS = 200
_STATES = {Exit.DONE: "Passed", Exit.FINDING: "Failed", Exit.FAILED: "Failed"}
_MAX_VALUES = 50
_MAX_CACHED_TEXTS = 50_000
_UNSHOWN_ARGUMENTS = ("report", "summary", "config", "cluster")  # They change no result.


def render(run: Run, given: Arguments, results_of: Callable[[Redactor], Results]) -> Iterator[str]:
    journal, redactor = run.journal, Redactor(given, run.secrets)
    assert journal is not None
    results = _with_verdict(results_of(redactor), run)
    parts = (_resource(f"{name}.js") for name in _SCRIPTS)
    script = "\n".join(['"use strict";', *parts, results.script, _resource("filter.js")])
    environment = new_environment(redactor.clean)
    environment.filters.update(size=readable_size, counted=counted)
    return environment.from_string(_resource("report.html")).generate(
        run=run,
        version=__version__,
        given=given,
        arguments=_chosen_arguments(given),
        results=results,
        shown_without_scripts=islice(results.findings, _SHOWN_WITHOUT_SCRIPTS),
        outcome_of=outcome_of,
        meanings=MEANINGS,
        cards=Markup(environment.from_string(results.template).render(results.values)),
        state=_STATES.get(run.exit_status, "Incomplete") if results.is_a_check else "",
        data=map(Markup, _payload(results, journal.steps, redactor)),
        **inlined(_resource("report.css"), script),
    )


def _with_verdict(results: Results, run: Run) -> Results:
    """Puts the way the run ended first, so that an unfinished run never looks like a clean one."""
    if run.error is not None:
        return results._replace(headline="The run failed", tone=Tone.BAD, remarks=[run.error])
    if run.unchecked_line:
        results = results._replace(remarks=[*results.remarks, _sentence(run.unchecked_line)])
    is_cut = run.tally.endings[Reason.LIMIT] and not run.stopped
    headlines = {
        Exit.FAILED: "A start URL failed",
        Exit.INCOMPLETE: "Cut short by a limit" if is_cut else "Incomplete",
        Exit.INTERRUPTED: "Interrupted",
    }
    if (headline := headlines.get(run.exit_status)) is None:
        return results
    remarks = [f"Of what was reached: {results.headline[0].lower()}{results.headline[1:]}."]
    if left := run.tally.endings[Reason.LIMIT] + run.tally.endings[Reason.INTERRUPTED]:
        remarks.append(f"{counted(left, 'URL')} left.")
    if not is_cut:
        remarks += map(_sentence, run.incomplete_reasons)
    tone = Tone.BAD if results.tone is Tone.BAD or run.exit_status is Exit.FAILED else Tone.WARN
    return results._replace(headline=headline, tone=tone, remarks=remarks + results.remarks)


def _sentence(message: str) -> str:
    return f"{message[0].upper()}{message[1:]}."


def _chosen_arguments(given: Arguments) -> Iterator[tuple[str, str]]:
    """Gives the arguments that differ from their defaults, without their credentials."""
    for name, option in given.options().items():
        default = None if option.default is None else option.parse(option.default)
        if (value := getattr(given, name)) != default and name not in _UNSHOWN_ARGUMENTS:
            if name == "headers":
                value = ", ".join(f"{header}: {MASK}" for header, _ in given.headers)
            elif name in ("login", "login_data"):
                value = MASK if name == "login_data" else redacted_url(value)
            yield name, _text(value, given)


def _text(value: object, given: Arguments) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        shown = " ".join(_text(each, given) for each in value[:_MAX_VALUES])
        return f"{shown} …" if len(value) > _MAX_VALUES else shown
    if isinstance(value, frozenset):
        return ",".join(sorted(map(str, value))) or "none"
    return redacted_url(str(value)) if value in given.start_urls else str(value)


def _resource(name: str) -> str:
    """Reads through the package, because a scrapyd egg stays zipped."""
    return files("crawlerproj.reports.html").joinpath(name).read_text("utf-8")


class _Texts:
    """The JSON refers to each text by its index in this table.

    That keeps the file small, and lets the filter look at each distinct text once.
    """

    def __init__(self) -> None:
        self.all = Queue([""])
        self._cache = {"": 0}  # It is emptied to bound memory, so a text may be added twice.

    def indexes(self, *texts: str | None) -> Iterator[int]:
        for text in texts:
            if (index := self._cache.get(text := text or "")) is None:
                if len(self._cache) > _MAX_CACHED_TEXTS:
                    self._cache = {"": 0}
                index = self._cache[text] = len(self.all)
                self.all.append(text, len(text))
            yield index


def _payload(results: Results, steps: Queue[Step], redactor: Redactor) -> Iterator[str]:
    """Gives the JSON that data.js reads. It comes in pieces, because it may not fit in memory."""
    texts = _Texts()
    arrays: dict[str, Iterable[object]] = {
        "findings": (_record(each, texts) for each in results.findings),
        **results.data,
        "nodes": _nodes(steps, texts),
        "texts": map(redactor.clean, texts.all),
    }
    head = {"home": redactor.clean(_home_origin(steps)), "meanings": MEANINGS}
    return json_pieces(head, arrays, _json)


def _record(finding: Entry, texts: _Texts) -> list[object]:
    own = finding.target, finding.reason, finding.note, finding.suggestion, finding.change
    details = ([*texts.indexes(*detail[:-1]), *detail.marks] for detail in finding.details)
    return [*texts.indexes(*finding.kind, *own, finding.place), [*details]]


def _nodes(steps: Queue[Step], texts: _Texts) -> Iterator[list[int]]:
    """Each URL starts with the index of the page where it was first found, or -1 for a root."""
    starts = (step for step in steps if step.found_on is None)
    homes = {_host(url) for step in starts for url in (step.url, step.final_url)} - {None}
    pages: Table[int] = Table()
    for index, step in enumerate(steps):
        parent = pages.get(step.found_on or "")
        moved_to = None if step.final_url == step.url else step.final_url
        side = "local" if _host(step.url) in homes else "remote"
        about = step.url, moved_to, side, outcome_of(step.reason), step.reason, step.detail
        yield [-1 if parent is None else parent, *texts.indexes(*about)]
        if step.reason is None:
            pages.setdefault(step.final_url, index)


def _home_origin(steps: Queue[Step]) -> str:
    """If all start URLs end on one origin, the report leaves it out of the URLs that it shows."""
    with suppress(ValueError):
        origins = {split_url(step.final_url).origin.text for step in steps if step.found_on is None}
        return origins.pop() if len(origins) == 1 else ""
    return ""


def _host(url: str) -> str | None:
    """A local file has the empty host, and an invalid URL has none."""
    try:
        return "" if url.startswith("/") and url[1:2] != "/" else split_url(url).origin.authority
    except ValueError:
        return None


def _json(data: object) -> str:
    """Escapes "<", so that no text can end the script element that holds the JSON."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def new_environment(clean: Callable[[str], str]) -> Environment:
    """Every text that a template shows passes `clean`, and is then escaped."""
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: clean(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    return environment


def inlined(style: str, script: str) -> dict[str, Markup]:
    """The page's content security policy lets only the script with this hash run."""
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return {"style": Markup(style), "script": Markup(script), "script_hash": Markup(digest)}
