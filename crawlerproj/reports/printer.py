from typing import Generic, TypeVar

from crawlerproj.items import Row
from crawlerproj.run.console import Console

R = TypeVar("R", bound=Row)


class Printer(Generic[R]):
    """Writes a spider's rows to stdout as text."""

    def __init__(self, console: Console) -> None:
        self.console = console

    def add(self, row: R) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last row."""
