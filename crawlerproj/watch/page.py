"""index.html: every job's state and history, in one file that loads nothing."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from statistics import median

from crawlerproj.escaping import printable
from crawlerproj.files import write_whole
from crawlerproj.watch.differences import Item
from crawlerproj.watch.plan import Plan
from crawlerproj.watch.state import State, night_folder

PAGE = "index.html"
_LEAST_PATIENCE = timedelta(hours=36)
# The CSS class of each label. The worst come first, as on the page.
_LOOKS = {
    "could not run": "bad",
    "failing": "bad",
    "damaged": "bad",
    "incomplete": "warn",
    "unread": "warn",
    "not run yet": "warn",
    "changed": "changed",
    "baseline": "good",
    "fine": "good",
}


def write_page(plan: Plan, states: Mapping[str, State], errors: Mapping[str, str]) -> None:
    """`errors` say why a job's state cannot be used."""
    labels = {n: s.nights[-1].label if s.nights else "not run yet" for n, s in states.items()}
    labels |= {name: "damaged" for name, state in states.items() if state.damage or name in errors}
    names = sorted(labels, key=lambda name: ([*_LOOKS].index(labels[name]), name))
    _write(
        plan.directory / PAGE,
        "page.html",
        cards=[(plan.jobs[name], states[name], labels[name], _due(states[name])) for name in names],
        worrying=[labels[name] for name in names if _LOOKS[labels[name]] in ("bad", "warn")],
        errors=errors,
        looks=_LOOKS,
        command=plan.command,
        folder_of=lambda job, night: str(night_folder(Path("jobs", job.name), night.number)),
        now=datetime.now(UTC),
    )


def write_changes(folder: Path, title: str, items: list[Item]) -> None:
    """The whole of a night's difference."""
    _write(folder / "changes.html", "changes.html", headline=title, items=items, marked=_marked)


def _marked(item: Item) -> Iterator[tuple[bool, str, str]]:
    """Runs of words: whether they changed, and their old and new text."""
    old, new = (re.findall(r"\w+|\W", "\n".join(lines)) for lines in (item.gone, item.came))
    for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        yield tag != "equal", "".join(old[i:j]), "".join(new[k:m])


def _write(path: Path, template: str, **values: object) -> None:
    from crawlerproj.reports.html.page import inlined, new_environment

    here = files("crawlerproj.watch")
    styles = files("crawlerproj.reports.html").joinpath("report.css"), here.joinpath("page.css")
    style, script = "".join(it.read_text("utf-8") for it in styles), here.joinpath("overdue.js")
    environment = new_environment(lambda text: "\n".join(map(printable, text.split("\n"))))
    environment.filters["time"] = lambda text: text[:16].replace("T", " ")
    source = "".join(here.joinpath(it).read_text("utf-8") for it in ("head.html", template))
    page = environment.from_string(source).render(
        values | inlined(style, script.read_text("utf-8"))
    )
    write_whole(path, page.encode(errors="replace"), "page")


def _due(state: State) -> datetime | None:
    """After this time the job is overdue."""
    starts = [datetime.fromisoformat(night.started) for night in state.nights]
    interval = median([(later - start).total_seconds() for start, later in pairwise(starts)] or [0])
    return starts[-1] + max(_LEAST_PATIENCE, timedelta(seconds=1.5 * interval)) if starts else None
