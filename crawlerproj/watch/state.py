"""What watch remembers of a job. It is one file, so that a kill cannot leave it half updated."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from crawlerproj.errors import Exit, RunError, describe
from crawlerproj.files import check_writable, write_whole
from crawlerproj.watch.noise import Lines, steady_url
from crawlerproj.watch.plan import Job

FORMAT = 2
EMPTY = "empty"
_FILE = "state.json"


class Page(NamedTuple):
    url: str
    asked: str = ""
    """The URL before any redirects."""
    found_on: str | None = None
    error: str | None = None
    read: float = 0
    text: Lines = ()
    frame: Lines = ()
    again: tuple[Lines, Lines] = ((), ())
    """The text and the frame a moment later, if they were different then."""


@dataclass
class Night:
    number: int
    started: str
    status: int
    seconds: float = 0
    pages: int | None = None
    findings: int | None = None
    headline: str = ""
    has_report: bool = False
    has_changes: bool = False
    look: str = "fine"
    """Its label, if the status does not give one."""

    @property
    def is_trouble(self) -> bool:
        return self.status not in (Exit.DONE, Exit.FINDING)

    @property
    def label(self) -> str:
        if self.is_trouble:
            return "could not run" if self.status == Exit.FAILED else "incomplete"
        return "failing" if self.status == Exit.FINDING else self.look


@dataclass
class Message:
    date: str
    title: str
    lines: list[str]
    delivered: list[str] = field(default_factory=list)
    """Hashes of the notify URLs that it was sent to."""


@dataclass
class State:
    format: int = FORMAT
    identity: str = ""
    node: str = ""
    """The target that has its archive and baseline. It is empty for this machine."""
    running: str = ""
    """A scrapyd job that was not seen to end."""
    baseline: str = ""
    candidate: str = ""
    """The feed of the last night, if it can become the baseline."""
    has_begun: bool = False
    """A night has given it something to compare with."""
    damage: str = ""
    """Why it must start afresh."""
    open: dict[str, str] = field(default_factory=dict)
    """The findings that need attention, and the night on which each appeared."""
    known: list[str] = field(default_factory=list)
    """The findings that were accepted, or were there on the first night."""
    fixed: list[str] = field(default_factory=list)
    """The findings of the baseline that were seen to be mended."""
    pages: dict[str, Page] = field(default_factory=dict)
    holes: list[str] = field(default_factory=list)
    """The site's broken or unchecked URLs, as of the last night that rechecked every finding."""
    nights: list[Night] = field(default_factory=list)
    changes: list[Message] = field(default_factory=list)
    unsent: list[Message] = field(default_factory=list)

    @classmethod
    def load(cls, job: Job) -> Self:
        path = job.folder / _FILE
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise RunError(f"{path} is from a newer crawlerproj; upgrade this one")
            state = cls(**_upgraded(stored, job) if stored["format"] < FORMAT else stored)
            if any(type(value) is not type(vars(state)[key]) for key, value in vars(cls()).items()):
                raise TypeError
            state.nights = [Night(**each) for each in stored["nights"]]
            state.changes = [Message(**each) for each in stored["changes"]]
            state.unsent = [Message(**each) for each in stored["unsent"]]
            state.pages = {url: Page(*each) for url, each in state.pages.items()}
        except FileNotFoundError:
            return cls(damage=f"{_FILE} is missing" if any(job.folder.glob("nights/*/*")) else "")
        except OSError as error:
            raise RunError(f"cannot read {path}: {describe(error)}") from None
        except (ValueError, TypeError, KeyError, AttributeError):
            return cls(damage=f"{_FILE} is damaged")
        if not state.node and (name := own_baseline(state.baseline)):
            state.baseline = str(path := job.folder / name)  # The folder may have been moved.
            if not _has_rows(path):
                state.damage = f"{name} is {'damaged' if path.exists() else 'missing'}"
        return state

    def start_afresh(self, identity: str, node: str) -> None:
        """The history and the unsent messages stay."""
        history = {key: vars(self)[key] for key in ("nights", "changes", "unsent")}
        vars(self).update(vars(State(identity=identity, node=node, **history)))

    def reopen(self, findings: Iterable[str], date: str) -> tuple[list[str], list[str]]:
        """Makes these the open findings. Returns those that are new, and those that were mended."""
        before, tonight = ({key_of(it): it for it in each} for each in (self.open, findings))
        self.open = {it: self.open.get(before.get(key, ""), date) for key, it in tonight.items()}
        new = [line for key, line in tonight.items() if key not in before]
        return new, [line for key, line in before.items() if key not in tonight]

    def save(self, job: Job) -> None:
        check_writable(job.folder / _FILE, "state")
        write_whole(job.folder / _FILE, json.dumps(self, default=vars).encode(), "state")

    def save_trimmed(self, job: Job) -> None:
        """Without the nights and reports beyond the job's last `keep`."""
        keep = int(job.table["keep"])
        del self.nights[:-keep], self.changes[:-keep]
        self.save(job)
        for old in sorted((job.folder / "nights").glob("[0-9]*"))[:-keep]:
            shutil.rmtree(old, ignore_errors=True)


def _upgraded(stored: dict[str, Any], job: Job) -> dict[str, Any]:
    """Format 1 had one list of lines, which were the open findings or else the rows."""
    rows, pages, opened = stored.pop("rows"), dict[str, Page](), {}
    told = {
        it.partition(": ")[2]: each["date"] for each in stored["changes"] for it in each["lines"]
    }
    for row in rows or ():
        url, _, line = row.partition(" ")
        if job.comparison.uses_baseline or (line and not job.follows_links):
            opened[row] = told.get(row, "")
        if not job.comparison.uses_baseline:
            error = None if job.comparison.text_column else line.strip("()") or None
            pages[url] = Page(url, error=error, text=[*pages.get(url, Page(url)).text, line])
    for night in stored["nights"]:
        night["look"] = "changed" if " appeared, " in night["headline"] else "fine"
    stored.update(format=FORMAT, has_begun=rows is not None, open=opened, pages=pages)
    return stored


def _has_rows(path: Path) -> bool:
    with suppress(ValueError, OSError):
        return sum(1 for _ in rows_of(path)) > 0  # Any line may be the damaged one.
    return False


def rows_of(path: Path) -> Iterator[Any]:
    with suppress(FileNotFoundError), path.open("rb") as feed:
        yield from (json.loads(line) for line in feed if line.endswith(b"\n"))


def key_of(finding: str) -> str:
    """A finding stays the same when its reason changes, or a timestamp in its URL."""
    return steady_url(re.sub(r" \([\w-]+\)$", "", finding))


def own_baseline(path: str) -> str:
    """The file's name, if it is one that watch wrote."""
    return name if re.fullmatch(r"findings-[ab]\.jsonl", name := Path(path).name) else ""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def night_folder(folder: Path, number: int) -> Path:
    return folder / "nights" / f"{number:06}"
