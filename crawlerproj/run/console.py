"""Results on stdout and everything else on stderr, in whole lines that cannot act on a terminal."""

import asyncio
import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TextIO

from crawlerproj.errors import reopen_closed_stderr
from crawlerproj.escaping import printable

_FLUSH_BYTES = 64 * 1024
_LINES_AT_ONCE = 1000
_FLUSH_SECONDS = 0.05
_CLEAR_LINE = "\r\x1b[K"
_HIGHLIGHT = "\x1b[1;31m{}\x1b[0m"
logger = logging.getLogger("crawlerproj")


class Console:
    def __init__(
        self, on_write_error: Callable[[OSError], None], mask: Callable[[str], str], *, logs: bool
    ) -> None:
        reopen_closed_stderr()
        self._mask = mask
        self._on_write_error = on_write_error
        self._logs = logs
        self._pending = bytearray()
        self._flush_timer: asyncio.TimerHandle | None = None
        self._status_is_shown = False
        self.stdout_is_terminal = sys.stdout.isatty()
        self.stderr_is_terminal = sys.stderr.isatty()
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        self.colours = self.stdout_is_terminal and not plain

    def result(self, line: str) -> None:
        self.write(f"{printable(line, terminal=self.stdout_is_terminal)}\n".encode())

    def results(self, lines: Sequence[str]) -> None:
        """Lines that must stay together."""
        terminal = self.stdout_is_terminal
        if not "".join(lines).isprintable():
            lines = [printable(line, terminal=terminal) for line in lines]
        self.write("\n".join([*lines, ""]).encode())

    def many_results(self, lines: Iterable[str]) -> None:
        rest = iter(lines)
        while some := [*islice(rest, _LINES_AT_ONCE)]:
            self.results(some)

    def highlighted(self, pieces: Sequence[str]) -> None:
        """One line, with every second piece in colour."""
        safe = map(printable, pieces)
        line = "".join(_HIGHLIGHT.format(text) if i % 2 else text for i, text in enumerate(safe))
        self.write(f"{line}\n".encode())

    def verbatim(self, data: bytes) -> None:
        """Bytes that another program reads exactly. A terminal still gets no control character."""
        if self.stdout_is_terminal:
            self.results([line.decode(errors="replace") for line in data.splitlines()])
        else:
            self.write(data)

    def write(self, data: bytes) -> None:
        self._pending += data
        if len(self._pending) >= _FLUSH_BYTES:
            self.flush()
        elif self._flush_timer is None:
            self._flush_timer = asyncio.get_event_loop().call_later(_FLUSH_SECONDS, self.flush)

    def flush(self) -> None:
        if self._flush_timer is not None:
            self._flush_timer.cancel()
            self._flush_timer = None
        data, self._pending = self._pending, bytearray()
        if data:
            self.pass_on(data)

    def pass_on(self, data: bytes | bytearray) -> None:
        """Write to stdout at once, ahead of anything that is pending."""
        if self.stdout_is_terminal:
            self.show_status("")
        try:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        except OSError as error:
            abandon(sys.stdout)
            self._on_write_error(error)

    def diagnostic(self, line: str) -> None:
        line = printable(self._mask(line))
        if self._logs:
            logger.warning("%s", line)
        if self.stdout_is_terminal:
            self.flush()
        self.show_status("")
        self._to_stderr(f"{line}\n")

    def show_status(self, line: str) -> None:
        """One line at the foot of a terminal, which any other output replaces."""
        if (line and os.isatty(2)) or self._status_is_shown:  # The window may have taken it.
            self._to_stderr(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1])
            self._status_is_shown = bool(line)

    def _to_stderr(self, text: str) -> None:
        with suppress(OSError):
            sys.stderr.write(text)
            sys.stderr.flush()


def abandon(stream: TextIO) -> None:
    """Call this after a failed write. Python would otherwise try it again at exit and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
