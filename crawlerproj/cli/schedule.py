"""`crawlerproj schedule`: a spider's usual command line, run by a scrapyd node."""

import argparse
from collections.abc import Sequence

from crawlerproj.arguments import BY_SPIDER
from crawlerproj.arguments.declare import unknown
from crawlerproj.cli.extras import require_deploy_extra
from crawlerproj.cli.options import COMMANDS, TARGET_HELP, OneLineParser, read_command_line
from crawlerproj.errors import ArgumentError, print_error
from crawlerproj.scheduling.checking import check_job

_DESCRIPTION = f"""{COMMANDS["schedule"]}

After SPIDER comes what 'crawlerproj SPIDER' takes. Paths are the node's.

examples:
  crawlerproj schedule linkcheck https://example.com/ --quiet
  crawlerproj schedule --target north probe 200 /srv/urls.txt"""


def schedule(words: Sequence[str]) -> int:
    options = _parser().parse_args(words)
    if not options.job:
        raise ArgumentError(f"name a spider: {', '.join(BY_SPIDER)}")
    spider, *spider_words = options.job
    if spider not in BY_SPIDER:
        raise unknown("spider", spider, BY_SPIDER)
    declared = BY_SPIDER[spider]
    try:
        values, scrapy_options = read_command_line(declared, spider_words)
        check_job(declared, values)
    except ArgumentError as error:
        if str(error).startswith("unknown option '--target'"):
            raise ArgumentError("--target goes before the spider's name") from None
        print_error(spider, error)
        return declared.bad_argument_status
    require_deploy_extra()

    from crawlerproj.scheduling.node import Node
    from crawlerproj.scheduling.request import fields_for
    from crawlerproj.scheduling.targets import find_target
    from crawlerproj.scheduling.waiting import run_on_node

    fields = fields_for(values, scrapy_options)
    return run_on_node(Node(find_target(options.target)), spider, fields)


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
