"""`crawlerproj schedule`: a spider's usual command line, run by a scrapyd node."""

import argparse
from collections.abc import Sequence
from difflib import get_close_matches

from crawlerproj.arguments import BY_SPIDER
from crawlerproj.arguments.declare import unknown
from crawlerproj.arguments.plain import PlainArguments
from crawlerproj.arguments.shared import Arguments
from crawlerproj.cli.extras import require_deploy_extra
from crawlerproj.cli.job_check import check_job
from crawlerproj.cli.options import COMMANDS, TARGET_HELP, OneLineParser, read_command_line
from crawlerproj.errors import ArgumentError, print_error

_DESCRIPTION = f"""{COMMANDS["schedule"]}

After SPIDER comes what 'crawlerproj SPIDER' takes. Paths are the node's. Any other spider in
spiders/ takes the guards' options, and its own arguments as -a NAME=VALUE.

examples:
  crawlerproj schedule linkcheck https://example.com/ --quiet
  crawlerproj schedule --target north probe 200 /srv/urls.txt"""


def schedule(words: Sequence[str]) -> int:
    options = _parser().parse_args(words)
    if not options.job:
        raise ArgumentError(f"name a spider: {', '.join(BY_SPIDER)}")
    spider, *spider_words = options.job
    declared = BY_SPIDER.get(spider) or _plain_spider(spider)
    try:
        values, scrapy_options = read_command_line(declared, spider_words)
        check_job(declared, values, scrapy_options)
    except ArgumentError as error:
        if str(error).startswith("unknown option '--target'"):
            raise ArgumentError("--target goes before the spider's name") from None
        print_error(spider, error)
        return declared.bad_argument_status
    require_deploy_extra()

    from crawlerproj.scrapyd.node import Node
    from crawlerproj.scrapyd.request import fields_for
    from crawlerproj.scrapyd.targets import find_target
    from crawlerproj.scrapyd.waiting import run_on_node

    fields = fields_for(values, scrapy_options)
    return run_on_node(Node(find_target(options.target)), spider, fields)


def _plain_spider(name: str) -> type[Arguments]:
    """Only the node knows all the spiders of its egg, so we catch just a slip of one of ours."""
    if get_close_matches(name, BY_SPIDER, cutoff=0.85) and name not in _local_spiders():
        raise unknown("spider", name, BY_SPIDER)
    return type("PlainArguments", (PlainArguments,), {"spider": name})


def _local_spiders() -> list[str]:
    from scrapy.settings import Settings
    from scrapy.spiderloader import SpiderLoader

    from crawlerproj.settings import SPIDER_MODULES

    return SpiderLoader(Settings({"SPIDER_MODULES": SPIDER_MODULES})).list()


def _parser() -> argparse.ArgumentParser:
    parser = OneLineParser(
        prog="crawlerproj schedule",
        usage="%(prog)s [--target TARGET] SPIDER ...",
        description=_DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--target", default="default", help=TARGET_HELP)
    parser.add_argument("job", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser
