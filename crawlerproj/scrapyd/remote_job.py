"""A job as its client sees it. scrapyd calls every ended job finished; the summary knows better."""

import json
import secrets
import time
from collections.abc import Sequence
from pathlib import PurePosixPath

from crawlerproj.arguments.values import START_TIME
from crawlerproj.errors import RunError
from crawlerproj.scrapyd import layout
from crawlerproj.scrapyd.node import Node, UnreachableError

_OUTAGE_SECONDS = 60
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 10.0


class RemoteJob:
    def __init__(self, node: Node, spider: str) -> None:
        self._node = node
        self._spider = spider
        # Names that sort by time, unlike scrapyd's own.
        self.name = f"{START_TIME.partition('+')[0]}-{secrets.token_hex(3)}"
        self.log = PurePosixPath(node.project, spider, f"{self.name}.log")
        self.results = layout.results_folder(self.log)
        self._began = self._last_heard = self._next_question = time.monotonic()

    def start(self, fields: Sequence[tuple[str, str]]) -> None:
        self._node.schedule(self._spider, self.name, fields)

    def wait(self) -> None:
        while not self.has_ended():
            time.sleep(_SHORTEST_PAUSE)

    def has_ended(self) -> bool:
        """It asks ever more rarely, because scrapyd logs each question. It outlasts a restart."""
        if (now := time.monotonic()) < self._next_question:
            return False
        self._next_question = now + min(_LONGEST_PAUSE, _SHORTEST_PAUSE + (now - self._began) / 20)
        try:
            has_ended = not self._node.is_unfinished(self.name)
        except UnreachableError as error:
            if now - self._last_heard > _OUTAGE_SECONDS:
                raise RunError(f"lost sight of job {self.name}: {error}") from None
            return False
        self._last_heard = now
        return has_ended

    def end_other(self, name: str) -> None:
        if name and self._node.is_unfinished(name):
            self._node.cancel(name)
            deadline = time.monotonic() + _OUTAGE_SECONDS
            while self._node.is_unfinished(name) and time.monotonic() < deadline:
                time.sleep(_SHORTEST_PAUSE)

    def exit_status(self) -> int | None:
        """None when the job left no summary."""
        summary = b"".join(self._node.read(self.results / layout.SUMMARY))
        try:
            return int(json.loads(summary)["exit_status"])
        except (ValueError, KeyError, TypeError):
            return None
