"""Runs a job on a node as if it ran here: its output, its Ctrl-C and its exit status."""

import signal
import sys
from codecs import iterdecode
from collections.abc import Iterable, Sequence
from typing import TextIO

from crawlerproj.errors import Exit, RunError, describe
from crawlerproj.escaping import printable
from crawlerproj.run.console import abandon
from crawlerproj.scrapyd import layout
from crawlerproj.scrapyd.node import Node
from crawlerproj.scrapyd.remote_job import RemoteJob


def run_on_node(node: Node, spider: str, fields: Sequence[tuple[str, str]]) -> int:
    job = RemoteJob(node, spider)
    cancelled = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job.start(fields)
        _say(f"job {job.name} is scheduled on {node.url}")
        job.wait()
    except KeyboardInterrupt:
        cancelled = True
    if cancelled:
        _say(f"cancelling job {job.name}")
        node.cancel(job.name)
        job.wait()

    status = job.exit_status()
    _relay(node.read(job.log), sys.stderr)
    _relay(node.read(job.results / layout.OUTPUT), sys.stdout)
    if status is None:
        if cancelled:
            return Exit.INTERRUPTED
        raise RunError(f"job {job.name} left no summary: it was killed, or scrapyd lost it")
    shown = layout.REPORT if node.has(job.results / layout.REPORT) else layout.SUMMARY
    _say(f"job exited {status}; see {node.url_of(job.results / shown)}")
    return status


def _say(message: str) -> None:
    print(f"crawlerproj schedule: {message}", file=sys.stderr, flush=True)


def _relay(pieces: Iterable[bytes], stream: TextIO) -> None:
    try:
        if stream.isatty():
            for text in iterdecode(pieces, "utf-8", "replace"):
                stream.write("\n".join(map(printable, text.split("\n"))))
        else:
            stream.buffer.writelines(pieces)
        stream.flush()
    except OSError as error:
        abandon(stream)
        if not isinstance(error, BrokenPipeError):
            raise RunError(f"cannot write the job's output: {describe(error)}") from None
