"""Starts the process of a worker."""

import socket
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

from crawlerproj.errors import RunError, describe

# The worker gets the crawl's own import path, so that it finds the code of a scrapyd egg.
_PROGRAM = """import sys; sys.path[:] = sys.argv[3:]
from crawlerproj.workers.worker import serve; serve(int(sys.argv[1]), sys.argv[2])"""


class Child(NamedTuple):
    process: "subprocess.Popen[bytes]"
    channel: socket.socket


_early: list[Child] = []


def start_early(readers: str) -> None:
    """The first worker then loads that module while this process is still loading Scrapy."""
    with suppress(RunError):
        _early.append(_start(readers))


def new_child() -> Child:
    """Raises RunError."""
    return _early.pop() if _early else _start("")


def _start(readers: str) -> Child:
    try:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), readers, *sys.path],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,  # Ctrl-C is for the crawl.
            )
    except OSError as error:
        raise RunError(f"cannot start a process to parse in: {describe(error)}") from None
    return Child(process, ours)
