"""What watch remembers of a job. One file holds it all, so a kill leaves it whole."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from crawlerproj.errors import Exit, RunError, describe
from crawlerproj.files import check_writable, write_whole

FORMAT = 1
_FILE = "state.json"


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

    @property
    def is_trouble(self) -> bool:
        return self.status not in (Exit.DONE, Exit.FINDING)


@dataclass
class Message:
    date: str
    title: str
    lines: list[str]
    delivered: list[str] = field(default_factory=list)
    """Digests of the notify URLs that have it."""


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
    rows: list[str] | None = None
    """What the last complete night found. For linkcheck, these are the new findings."""
    holes: list[str] = field(default_factory=list)
    """The site's URLs that gave no page, on the last night that saw every open finding."""
    nights: list[Night] = field(default_factory=list)
    changes: list[Message] = field(default_factory=list)
    unsent: list[Message] = field(default_factory=list)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            stored: dict[str, Any] = json.loads((folder / _FILE).read_bytes())
            if stored["format"] > FORMAT:
                raise RunError(f"{folder / _FILE} is from a newer crawlerproj; upgrade this one")
            state = cls(**stored)
            state.nights = [Night(**each) for each in stored["nights"]]
            state.changes = [Message(**each) for each in stored["changes"]]
            state.unsent = [Message(**each) for each in stored["unsent"]]
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise RunError(f"cannot read {folder / _FILE}: {describe(error)}") from None
        except (ValueError, TypeError, KeyError):
            raise RunError(
                f"{folder / _FILE} is damaged; remove it to start that job afresh"
            ) from None
        return state

    def save(self, folder: Path) -> None:
        check_writable(folder / _FILE, "state")
        write_whole(folder / _FILE, json.dumps(asdict(self), indent=1).encode(), "state")

    @property
    def next_number(self) -> int:
        return self.nights[-1].number + 1 if self.nights else 1

    def trim(self, folder: Path, keep: int) -> None:
        """Save it, without the nights and reports beyond the last `keep`."""
        del self.nights[:-keep], self.changes[:-keep]
        self.save(folder)
        kept = {night_folder(folder, night.number) for night in self.nights}
        for old in {*(folder / "nights").glob("[0-9]*")} - kept:
            shutil.rmtree(old, ignore_errors=True)


def night_folder(folder: Path, number: int) -> Path:
    return folder / "nights" / f"{number:06}"
