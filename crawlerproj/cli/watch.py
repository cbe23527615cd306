"""`crawlerproj watch`: the jobs of the config file, compared with the nights before."""

import argparse
from collections.abc import Sequence

from crawlerproj.arguments.config import load_config
from crawlerproj.cli.extras import require_deploy_extra
from crawlerproj.cli.options import COMMANDS, OneLineParser
from crawlerproj.errors import ArgumentError

_DESCRIPTION = f"""{COMMANDS["watch"]}

A job is a [watch.jobs.NAME] table in crawlerproj.toml, with `spider` and that spider's arguments.

examples:
  crawlerproj watch
  crawlerproj watch docs shop
  crawlerproj watch --accept docs"""


def watch(words: Sequence[str]) -> int:
    given = _parser().parse_intermixed_args(words)
    if given.accept and not given.names:
        raise ArgumentError("--accept needs the name of a job")
    if not all("=" in setting for setting in given.set):
        raise ArgumentError("-s takes NAME=VALUE")

    from crawlerproj.watch.plan import Plan
    from crawlerproj.watch.watcher import Watcher

    plan = Plan(load_config(given.config))
    jobs = plan.chosen(given.names)
    if plan.targets:
        require_deploy_extra()
        from crawlerproj.scrapyd.targets import find_target

        for target in plan.targets:
            find_target(target)
    watcher = Watcher(plan, given.set)
    return watcher.accept(jobs) if given.accept else watcher.run(jobs)


def _parser() -> argparse.ArgumentParser:
    parser = OneLineParser(
        prog="crawlerproj watch",
        description=_DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the jobs to run (default: all)")
    add("--accept", action="store_true", help="accept the last run's findings, without a crawl")
    add("--config", metavar="FILE", help="the config file")
    add("-s", "--set", action="append", default=[], metavar="NAME=VALUE", help="a Scrapy setting")
    return parser
