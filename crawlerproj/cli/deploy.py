"""`crawlerproj deploy`: one egg, sent to each node that is named."""

import argparse
import time
from collections.abc import Sequence

from crawlerproj.cli.extras import require_deploy_extra
from crawlerproj.cli.options import COMMANDS, TARGET_HELP, OneLineParser
from crawlerproj.errors import Exit, RunError, print_error

_DESCRIPTION = f"""{COMMANDS["deploy"]}

examples:
  crawlerproj deploy
  crawlerproj deploy north south"""


def deploy(words: Sequence[str]) -> int:
    names = _parser().parse_args(words).targets or ["default"]
    require_deploy_extra()

    from crawlerproj.scrapyd.egg import build_egg, find_checkout
    from crawlerproj.scrapyd.node import Node
    from crawlerproj.scrapyd.release import release
    from crawlerproj.scrapyd.targets import find_target

    nodes = [Node(find_target(name)) for name in names]
    egg = build_egg(find_checkout())
    built = int(time.time())
    status = Exit.DONE
    for node in nodes:
        try:
            version, spiders = release(node, egg, built)
            print(f"{node.url} runs version {version}, with {spiders} spiders", flush=True)
        except RunError as error:
            print_error("crawlerproj deploy", error)
            status = Exit.FAILED
    return status


def _parser() -> argparse.ArgumentParser:
    parser = OneLineParser(
        prog="crawlerproj deploy",
        description=_DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=TARGET_HELP)
    return parser
