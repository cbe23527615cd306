"""Runs `scrapy crawl` from any folder, without loading other commands or spiders."""

import argparse
from collections.abc import Mapping, Sequence

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from crawlerproj.cli.commands.crawl import Command


def launch(name: str, values: Mapping[str, str], scrapy_options: Sequence[str]) -> int:
    command = Command()
    command.settings = Settings()
    command.settings.setmodule("crawlerproj.settings", priority="project")
    command.settings.set("SPIDER_MODULES", [f"crawlerproj.spiders.{name}"], priority="project")
    parser = argparse.ArgumentParser(prog=name)
    command.add_options(parser)
    options = parser.parse_args(scrapy_options)
    options.spargs = [f"{key}={value}" for key, value in values.items()]
    command.process_options([name], options)
    command.crawler_process = AsyncCrawlerProcess(command.settings)
    command.run([name], options)
    return command.exitcode
