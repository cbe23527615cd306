"""Errors that end a run with one line for the user, and the exit statuses."""

import os
import sys
from collections.abc import Collection
from enum import IntEnum
from importlib.util import find_spec

from crawlerproj.escaping import printable


class Exit(IntEnum):
    DONE = 0
    FINDING = 1
    FAILED = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


def most_severe(statuses: Collection[int]) -> Exit:
    ranking = (Exit.INTERRUPTED, Exit.FAILED, Exit.INCOMPLETE, Exit.FINDING)
    return next((status for status in ranking if status in statuses), Exit.DONE)


class RunError(Exception):
    """The run cannot start or go on, for a cause that the user can fix."""

    hint = ""
    """A second line."""


class ArgumentError(RunError):
    """An argument is missing, unknown or has a bad value."""


class SettingError(RunError):
    """A Scrapy setting has a bad value."""


class StartError(RunError):
    """The start could not be read. The crawl is over, so its archive is not resumed."""


def require_extra(feature: str, extra: str, *modules: str) -> None:
    """Raises RunError unless the modules are installed. It loads none of them."""
    if not all(map(find_spec, modules)):
        advice = f"in the clone, run: pip install '.[{extra}]'"
        raise RunError(f"{feature} needs the {extra} extra; {advice}")


def describe(error: BaseException) -> str:
    """The words of an error. For an OSError they are the system's, without its number and path."""
    return getattr(error, "strerror", None) or str(error)


def reopen_closed_stderr() -> None:
    """After `2>&-`, messages would go to stdout, or into the next file that gets descriptor 2."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115


def print_error(program: str, error: RunError) -> None:
    print(printable(f"{program}: error: {error}"), file=sys.stderr)
    if error.hint:
        print(f"{program}: {error.hint}", file=sys.stderr)
