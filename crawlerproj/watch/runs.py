"""One run of a job, here or on a node. Either leaves its files in the night's folder."""

import ctypes
import json
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from crawlerproj.arguments.config import Table
from crawlerproj.scrapyd import layout

LOG = "log.txt"
_SET_PARENT_DEATH_SIGNAL = 1


class Running(Protocol):
    def has_ended(self) -> bool:
        """Raises RunError."""

    def cancel(self) -> None: ...


class LocalRun:
    def __init__(self, spider: str, table: Table, options: Sequence[str], night: Path) -> None:
        outputs = {"-O": layout.FEED, "--summary": layout.SUMMARY, "--report": layout.REPORT}
        words = [word for flag, name in outputs.items() for word in (flag, str(night / name))]
        # The config goes by standard input, since it may hold a secret.
        command = [
            sys.executable,
            "-P",
            "-m",
            "crawlerproj",
            spider,
            "--config=-",
            *words,
            *options,
        ]
        with (night / LOG).open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                process_group=0,  # A Ctrl-C reaches it once, from us.
                preexec_fn=_end_with_the_parent,
            )
        assert self._process.stdin is not None
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(json.dumps(table).encode())

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def cancel(self) -> None:
        self._process.terminate()


class NodeRun:
    def __init__(self, target: str, spider: str, night: Path) -> None:
        from crawlerproj.scrapyd.node import Node
        from crawlerproj.scrapyd.remote_job import RemoteJob
        from crawlerproj.scrapyd.targets import find_target

        self._node, self._night = Node(find_target(target)), night
        self._job = RemoteJob(self._node, spider)
        self.name = self._job.name

    def end_leftover(self, name: str) -> None:
        """A watch that was killed leaves its job running, with the archive's lock."""
        self._job.end_other(name)

    def start(self, table: Table, options: Sequence[str]) -> None:
        from crawlerproj.scrapyd.request import fields_for

        self._job.start(fields_for({"config": json.dumps(table)}, options))

    def has_ended(self) -> bool:
        if not self._job.has_ended():
            return False
        files = {
            name: self._job.results / name for name in (layout.FEED, layout.REPORT, layout.SUMMARY)
        }
        for name, remote in {LOG: self._job.log, **files}.items():
            with (self._night / name).open("wb") as copy:
                copy.writelines(self._node.read(remote))
        return True

    def cancel(self) -> None:
        self._node.cancel(self.name)


def _end_with_the_parent() -> None:
    """Or a job would outlive a watch that is killed, and overlap with the next one."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
