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

    def start(self, fields: Sequence[tuple[str, str]]) -> None:
        self._node.schedule(self._spider, self.name, fields)

    def wait(self) -> None:
        """Outlasts a restart of the node."""
        began = last_heard = time.monotonic()
        while True:
            try:
                if not self._node.is_unfinished(self.name):
                    return
                last_heard = time.monotonic()
            except UnreachableError as error:
                if time.monotonic() - last_heard > _OUTAGE_SECONDS:
                    raise RunError(f"lost sight of job {self.name}: {error}") from None
            # Ever more rarely, because scrapyd logs each question.
            time.sleep(min(_LONGEST_PAUSE, _SHORTEST_PAUSE + (time.monotonic() - began) / 20))

    def exit_status(self) -> int | None:
        """None when the job left no summary."""
        summary = b"".join(self._node.read(self.results / layout.SUMMARY))
        try:
            return int(json.loads(summary)["exit_status"])
        except (ValueError, KeyError, TypeError):
            return None
