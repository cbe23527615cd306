"""`scrapy crawl`, with meaningful exit statuses, one-line errors and a prompt Ctrl-C."""

import argparse
import asyncio
import gc
import inspect
import io
import os
import signal
import sys
from contextlib import suppress
from logging import getLevelNamesMapping
from pathlib import Path
from types import FrameType
from typing import cast

from scrapy import signals
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import UsageError
from scrapy.settings import Settings

from crawlerproj.addon import add_guards
from crawlerproj.arguments import BY_SPIDER
from crawlerproj.arguments.declare import unknown
from crawlerproj.arguments.settings import FOR_ANY_SPIDER, setting_for
from crawlerproj.errors import ArgumentError, Exit, RunError, print_error, reopen_closed_stderr
from crawlerproj.files import check_writable, is_same_file
from crawlerproj.run.status import run_of
from crawlerproj.scrapyd.node_job import NodeJob

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_COMPONENT_LISTS = ("ITEM_PIPELINES", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS")


class Command(crawl.Command):
    _job: NodeJob | None = None
    is_console = False

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        reopen_closed_stderr()
        name = args[0] if args else "scrapy crawl"
        settings = cast(Settings, self.settings)
        try:
            if job := NodeJob.detect(name, opts.spargs, opts.set):
                job.begin()
                self._job = job
            super().process_options(args, opts)
            _check_log(settings, opts.spargs)
            if job:
                job.adjust_settings(settings)
        except (UsageError, RunError) as error:
            print_error(name, RunError(error))
            self._end(name, Exit.FAILED, str(error))
            sys.exit(self.exitcode)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError
        name, *extra = args
        process = cast(AsyncCrawlerProcess, self.crawler_process)
        if name not in (names := process.spider_loader.list()):
            print_error("scrapy crawl", mistake := unknown("spider", name, names))
            self._end(name, Exit.FAILED, str(mistake))
            return
        spider_class = process.spider_loader.load(name)
        declared = getattr(spider_class, "arguments_class", None)
        try:
            if extra:
                raise ArgumentError(f"unexpected argument '{extra[0]}'; write -a NAME=VALUE")
            crawler, values = process.create_crawler(spider_class), opts.spargs
            if self._job:
                values = self._job.claim_outputs(values, crawler.settings, is_plain=not declared)
            if declared is None:
                _set_shared_arguments(crawler, values)
            else:
                # Some names, such as `crawler`, would clash with Scrapy's own parameters.
                declared.check_names(values)
            status, run = _crawl(process, crawler, values), run_of(crawler)
            steering = declared and getattr(crawler.spider, "steering", None)
            if steering and run.error is None:
                from crawlerproj.cli.repeat import repeat_command

                run.say("to repeat this run:")
                run.console.diagnostic(repeat_command(steering, opts, is_console=self.is_console))
        except RunError as error:
            print_error(name, error)
            is_argument = isinstance(error, ArgumentError)
            status = declared.bad_argument_status if declared and is_argument else Exit.FAILED
            self._end(name, status, str(error))
        except KeyboardInterrupt:
            self._end(name, Exit.INTERRUPTED)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            self._end(name, Exit.FAILED, f"internal error: {error!r}")
        else:
            self._end(name, status)

    def _end(self, name: str, status: int, error: str | None = None) -> None:
        try:
            self.exitcode = self._job.end(status, error) if self._job else status
        except RunError as failure:
            print_error(name, failure)
            self.exitcode = Exit.FAILED


def launch(name: str, module: str, values: dict[str, str], options: dict[str, list[str]]) -> int:
    """Runs the command from any folder, without loading other commands or spiders."""
    command = Command()
    command.is_console = True
    command.settings = Settings()
    command.settings.setmodule("crawlerproj.settings", priority="project")
    command.settings.set("SPIDER_MODULES", [module], priority="project")
    parser = argparse.ArgumentParser(prog=name)
    command.add_options(parser)
    parsed = parser.parse_args([f"{flag}={value}" for flag in options for value in options[flag]])
    parsed.spargs = [f"{key}={value}" for key, value in values.items()]
    command.process_options([name], parsed)
    command.crawler_process = AsyncCrawlerProcess(command.settings)
    command.run([name], parsed)
    return command.exitcode


def _check_log(settings: Settings, arguments: dict[str, str]) -> None:
    """This cannot wait for the spider's own checks, because Scrapy opens the log before them."""
    if isinstance(level := settings["LOG_LEVEL"], str) and level not in getLevelNamesMapping():
        raise RunError("the log level is not one of DEBUG, INFO, WARNING, ERROR, CRITICAL")
    if not settings["LOG_FILE"]:
        return
    check_writable(log := Path(settings["LOG_FILE"]), "log")
    for name, value in arguments.items():
        with suppress(OSError, ValueError):
            if log.exists() and is_same_file(log, Path(value.strip().removeprefix("@"))):
                raise RunError(f"the log and the {name} cannot both be {log}")


def _set_shared_arguments(crawler: Crawler, values: dict[str, str]) -> None:
    """Make settings of our arguments, unless the plain spider has its own of that name."""
    spider_class, settings = crawler.spidercls, crawler.settings
    own = {*inspect.signature(spider_class.__init__).parameters, *dir(spider_class)}
    for name in values.keys() & FOR_ANY_SPIDER - own:
        settings.set(setting_for(name), values[name], priority="cmdline")
    # A wrong setting is found now, while a scrapyd job can still put it in its summary.
    add_guards(settings.copy(), spider_class)


def _crawl(process: AsyncCrawlerProcess, crawler: Crawler, values: dict[str, str]) -> int:
    def begin() -> None:
        _handle_interrupts(crawler)
        # What is loaded by now lives for the whole run, and need not be searched for cycles.
        gc.freeze()
        gc.enable()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)

    crawler.signals.connect(begin, signals.spider_opened)
    task = process.crawl(crawler, **values)
    process.start(install_signal_handlers=False)
    has_added_code = any(map(crawler.settings.get, _COMPONENT_LISTS))
    if has_added_code or crawler.spidercls.__module__.rpartition(".")[2] not in BY_SPIDER:
        _flush_open_files()
    task.result()
    return run_of(crawler).exit_status


def _flush_open_files() -> None:
    """A user's code may leave its file to the collection at exit, which skips frozen objects."""
    gc.unfreeze()
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                each.flush()
    gc.freeze()


def _handle_interrupts(crawler: Crawler) -> None:
    loop = asyncio.get_running_loop()

    def finish_early(number: int, frame: FrameType | None) -> None:
        signal.signal(number, lambda *_: os._exit(Exit.INTERRUPTED))
        if not loop.is_closed():
            loop.call_soon_threadsafe(run_of(crawler).stop, Exit.INTERRUPTED)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish_early)
