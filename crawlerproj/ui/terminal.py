"""Lends the terminal to the window, and gives it back as it was."""

import asyncio
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import BufferedWriter, FileIO, TextIOWrapper
from typing import Any

from crawlerproj.errors import Exit
from crawlerproj.run.status import Run
from crawlerproj.store import scratch


class _Screen(FileIO):
    def write(self, data: Any) -> int:
        """Textual would block for ever once a write to a closed terminal has failed."""
        with suppress(OSError):
            return super().write(data)
        return len(data)


@contextmanager
def terminal_lent(run: Run) -> Iterator[None]:
    """Whatever anyone prints meanwhile waits in temporary files, and then comes out as usual."""
    console = run.console
    console.flush()
    console.show_status("")
    with ExitStack() as stack:
        out = stack.enter_context(scratch.new_file())
        err = out if os.path.sameopenfile(1, 2) else stack.enter_context(scratch.new_file())
        terminal = BufferedWriter(_Screen(os.dup(2), "w"))
        screen = stack.enter_context(TextIOWrapper(terminal, "utf-8"))
        stdout, streams = os.dup(1), {"__stdout__": sys.__stdout__, "__stderr__": sys.__stderr__}
        os.dup2(out.fileno(), 1)
        os.dup2(err.fileno(), 2)
        # Textual draws on one of these, and asks the other for its size.
        vars(sys).update(dict.fromkeys(streams, screen))
        # Textual leaves its handlers behind. And a second signal must not exit under the window.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGTSTP, signal.SIGCONT):
            stack.callback(signal.signal, number, signal.getsignal(number))
        soon = asyncio.get_running_loop().call_soon_threadsafe
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: soon(run.stop, Exit.INTERRUPTED))
        try:
            yield
        finally:
            vars(sys).update(streams)
            os.dup2(stdout, 1)
            os.dup2(screen.fileno(), 2)
            os.close(stdout)
            for file, write in {err: screen.buffer.write, out: console.pass_on}.items():
                file.seek(0)
                for data in iter(partial(file.read, 1 << 16), b""):
                    write(data)
