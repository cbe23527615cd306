"""The memory of a command that has processes of its own. GNU time tells only of the largest."""

import re
import threading
from contextlib import suppress
from pathlib import Path

_SECONDS_BETWEEN_LOOKS = 0.05


class Peaks:
    """Watches the peak, in KB, of every process below `parent`."""

    def __init__(self, parent: int) -> None:
        self._peaks: dict[int, int] = {}
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, args=(parent,))
        self._watcher.start()

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()

    def total(self, largest: int) -> int:
        """`largest` is exact, where our last look at that process may have come too early."""
        return largest + sum(sorted(self._peaks.values())[:-1])

    def _watch(self, parent: int) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_LOOKS):
            self._look_below(parent)

    def _look_below(self, parent: int) -> None:
        with suppress(OSError):
            children = Path(f"/proc/{parent}/task/{parent}/children").read_text()
            for child in map(int, children.split()):
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child}/status").read_text()):
                    self._peaks[child] = int(peak[1])
                self._look_below(child)
