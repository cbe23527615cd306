"""`scrapy crawl`, with true exit statuses, one-line errors and a Ctrl-C that ends at once."""

import argparse
import asyncio
import gc
import os
import signal
import sys
from types import FrameType
from typing import cast

from scrapy import signals
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import UsageError

from crawlerproj.arguments.declare import unknown
from crawlerproj.crawl.job import JobSpider
from crawlerproj.errors import ArgumentError, Exit, RunError, print_error
from crawlerproj.run import run_of

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


class Command(crawl.Command):
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            super().process_options(args, opts)
        except UsageError as error:
            print_error(args[0] if args else "scrapy crawl", RunError(error))
            sys.exit(Exit.FAILED)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError
        name, *extra = args
        process = cast(AsyncCrawlerProcess, self.crawler_process)
        if name not in (names := process.spider_loader.list()):
            print_error("scrapy crawl", unknown("spider", name, names))
            self.exitcode = Exit.FAILED
            return
        spider_class = process.spider_loader.load(name)
        if not issubclass(spider_class, JobSpider):
            super().run(args, opts)
            return
        try:
            if extra:
                raise ArgumentError(f"unexpected argument '{extra[0]}'; write -a NAME=VALUE")
            self.exitcode = _crawl(process, process.create_crawler(spider_class), opts.spargs)
        except RunError as error:
            print_error(name, error)
            bad_argument = spider_class.arguments_class.bad_argument_status
            self.exitcode = bad_argument if isinstance(error, ArgumentError) else Exit.FAILED
        except KeyboardInterrupt:
            self.exitcode = Exit.INTERRUPTED


def _crawl(process: AsyncCrawlerProcess, crawler: Crawler, values: dict[str, str]) -> int:
    def begin() -> None:
        _handle_interrupts(crawler)
        # What is loaded by now lives for the whole run, and need not be searched for cycles.
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)

    crawler.signals.connect(begin, signals.spider_opened)
    task = process.crawl(crawler, **values)
    process.start(install_signal_handlers=False)
    try:
        task.result()
    except RunError:
        raise
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        return Exit.FAILED
    return run_of(crawler).exit_status


def _handle_interrupts(crawler: Crawler) -> None:
    loop = asyncio.get_running_loop()

    def finish_early(number: int, frame: FrameType | None) -> None:
        signal.signal(number, lambda *_: os._exit(Exit.INTERRUPTED))
        if not loop.is_closed():
            loop.call_soon_threadsafe(run_of(crawler).stop, Exit.INTERRUPTED)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish_early)
