"""The `crawlerproj` command. Scrapy is imported only once the arguments are known to be good."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec

from crawlerproj import __version__
from crawlerproj.arguments import BY_SPIDER
from crawlerproj.arguments.config import with_config
from crawlerproj.arguments.declare import unknown
from crawlerproj.arguments.shared import Arguments
from crawlerproj.cli.options import COMMANDS, added_spiders, complete, overview, read_command_line
from crawlerproj.errors import ArgumentError, Exit, RunError, print_error, reopen_closed_stderr


def main(argv: Sequence[str] | None = None) -> int:
    gc.freeze()  # Otherwise the garbage collection at exit takes a tenth of `--help`'s time.
    reopen_closed_stderr()
    if "_ARGCOMPLETE" in os.environ:
        complete()
    if sys.stdout is None:
        print_error("crawlerproj", RunError("standard output is closed"))
        return Exit.FAILED
    name, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    if name in ("", "-h", "--help", "help"):
        print(overview(), file=sys.stdout if name else sys.stderr)
        return Exit.DONE if name else Exit.FAILED
    if name == "--version":
        print(f"crawlerproj {__version__}")
        return Exit.DONE
    try:
        return _run(name, rest)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED


def _run(name: str, words: Sequence[str]) -> int:
    if name in BY_SPIDER:
        return _run_spider(name, BY_SPIDER[name], f"crawlerproj.spiders.{name}", words)
    try:
        if name == "search":
            from crawlerproj.search.command import run

            return run(words)
        if name in COMMANDS:
            from crawlerproj.cli.operations import deploy, schedule, watch

            return {"deploy": deploy, "schedule": schedule, "watch": watch}[name](words)
        added = {k: each for k, each in added_spiders().items() if hasattr(each, "arguments_class")}
    except RunError as error:
        print_error(f"crawlerproj {name}" if name in COMMANDS else "crawlerproj", error)
        return Exit.FAILED
    if spider := added.get(name):
        return _run_spider(name, spider.arguments_class, spider.__module__, words)
    print_error("crawlerproj", unknown("spider", name, [*BY_SPIDER, *added, *COMMANDS]))
    return Exit.FAILED


def _run_spider(name: str, declared: type[Arguments], module: str, words: Sequence[str]) -> int:
    try:
        values, scrapy_options = read_command_line(declared, words)
        configured = with_config(declared, values)
        asked = declared.ask_for_missing(configured)
        declared.parse(asked)
        values |= {key: value for key, value in asked.items() if key not in configured}
    except RunError as error:
        print_error(name, error)
        return declared.bad_argument_status if isinstance(error, ArgumentError) else Exit.FAILED

    from crawlerproj.parsing.spawning import start_early

    with suppress(ModuleNotFoundError):  # A spider need not have a package in jobs/.
        if readers := find_spec(f"crawlerproj.jobs.{name}.readers"):
            start_early(readers.name)
    gc.disable()  # Imports make little garbage. The crawl turns collection on again.
    from crawlerproj.cli.commands.crawl import launch

    return launch(name, module, values, scrapy_options)
