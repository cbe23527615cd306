"""The commands `deploy`, `schedule` and `watch`. Each imports what it needs only after `--help`."""

import argparse
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import cast
from urllib.parse import urlsplit

from crawlerproj.arguments import BY_SPIDER
from crawlerproj.arguments.config import load_config
from crawlerproj.arguments.declare import Option, unknown
from crawlerproj.arguments.settings import FOR_ANY_SPIDER
from crawlerproj.arguments.shared import Arguments, CrawlArguments
from crawlerproj.cli.options import COMMANDS, CommandParser, added_spiders, read_command_line
from crawlerproj.errors import ArgumentError, Exit, RunError, print_error, require_extra
from crawlerproj.rules.credential_names import is_credential_name

_TARGET_HELP = "the NAME of a [deploy:NAME] in scrapy.cfg, or a URL (default: the node in [deploy])"
_SCHEDULE_HELP = """
After SPIDER comes what 'crawlerproj SPIDER' takes. Paths are the node's. Any other spider in
spiders/ takes the guards' options, and its own arguments as -a NAME=VALUE."""
_WATCH_HELP = """
A job is a [watch.jobs.NAME] table in crawlerproj.toml, with `spider` and that spider's arguments.
""".rstrip()
_LOGGED = "scrapyd logs a job's arguments"
_USE_A_FILE = f"{_LOGGED}; put headers in a file on the node, and give -H @FILE"


def deploy(words: Sequence[str]) -> int:
    parser = CommandParser("deploy", [COMMANDS["deploy"]], ["", "north south"])
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=_TARGET_HELP)
    names = parser.parse_args(words).targets or ["default"]
    require_extra("deploy", "deploy", "scrapyd_client")

    from crawlerproj.scrapyd.egg import build_egg
    from crawlerproj.scrapyd.node import Node, find_target

    nodes = [Node(find_target(name)) for name in names]
    egg, built, status = build_egg(), int(time.time()), Exit.DONE
    for node in nodes:
        try:
            version, spiders = node.deploy(egg, built)
            print(f"{node.url} runs version {version}, with {spiders} spiders", flush=True)
        except RunError as error:
            print_error("crawlerproj deploy", error)
            status = Exit.FAILED
    return status


def schedule(words: Sequence[str]) -> int:
    examples = ["linkcheck https://example.com/ --quiet", "--target north probe 200 /srv/urls.txt"]
    usage = "[--target TARGET] SPIDER ..."
    parser = CommandParser("schedule", [COMMANDS["schedule"], _SCHEDULE_HELP], examples, usage)
    parser.add_argument("--target", default="default", help=_TARGET_HELP)
    parser.add_argument("job", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    given = parser.parse_args(words)
    if not given.job:
        raise ArgumentError(f"name a spider: {', '.join(BY_SPIDER)}")
    spider, *spider_words = given.job
    declared = BY_SPIDER.get(spider) or _other_arguments(spider)
    try:
        values, scrapy_options = read_command_line(declared, spider_words)
        _refuse_secrets(values, scrapy_options)
        _check_arguments(declared, values)
    except ArgumentError as error:
        if str(error).startswith("unknown option '--target'"):
            raise ArgumentError("--target goes before the spider's name") from None
        print_error(spider, error)
        return declared.bad_argument_status
    require_extra("schedule", "deploy", "scrapyd_client")

    from crawlerproj.scrapyd.remote_job import RemoteJob, fields_for

    fields = fields_for(values, scrapy_options)
    return RemoteJob(given.target, spider).run(fields)


def watch(words: Sequence[str]) -> int:
    examples = ["", "docs shop", "--accept docs"]
    parser = CommandParser("watch", [COMMANDS["watch"], _WATCH_HELP], examples)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the jobs to run (default: all)")
    add("--accept", action="store_true", help="accept the last run's findings, without a crawl")
    add("--config", metavar="FILE", help="the config file")
    add("-s", "--set", action="append", default=[], metavar="NAME=VALUE", help="a Scrapy setting")
    given = parser.parse_intermixed_args(words)
    if given.accept and not given.names:
        raise ArgumentError("--accept needs the name of a job")
    if not all("=" in setting for setting in given.set):
        raise ArgumentError("-s takes NAME=VALUE")

    from crawlerproj.watch.plan import Plan
    from crawlerproj.watch.watcher import Watcher

    plan = Plan(load_config(given.config))
    jobs = plan.chosen(given.names)
    if plan.targets:
        require_extra("watch.targets", "deploy", "scrapyd_client")
        from crawlerproj.scrapyd.node import find_target

        for target in plan.targets:
            find_target(target)
    watcher = Watcher(plan)
    return watcher.accept(jobs) if given.accept else watcher.run(jobs, given.set)


def _other_arguments(name: str) -> type[Arguments]:
    """Only the node knows all the spiders of its egg, so only a typo of a known name is refused."""
    added = added_spiders().get(name)
    if declared := getattr(added, "arguments_class", None):
        return cast(type[Arguments], declared)
    if get_close_matches(name, BY_SPIDER, cutoff=0.85) and added is None:
        raise unknown("spider", name, BY_SPIDER)

    class PlainArguments(CrawlArguments):
        spider, purpose = name, "run a plain Scrapy spider under the guards"
        usage, examples = "[-a NAME=VALUE]", ("-a category=books --unique host",)
        start_urls = ()

        @classmethod
        def options(cls) -> dict[str, Option]:
            return {key: each for key, each in super().options().items() if key in FOR_ANY_SPIDER}

        @classmethod
        def check_names(cls, names: Iterable[str]) -> None:
            """A plain spider declares no arguments, so it may take any."""

    return PlainArguments


def _refuse_secrets(values: Mapping[str, str], scrapy_options: Mapping[str, list[str]]) -> None:
    settings = dict(each.partition("=")[::2] for each in scrapy_options.get("--set", ()))
    for headers in (values.get("headers"), settings.get("CRAWLERPROJ_HEADERS")):
        if headers and not headers.startswith("@"):
            raise ArgumentError(_USE_A_FILE)
    json_keys = re.findall(r'"([^"]*)"\s*:', settings.get("DEFAULT_REQUEST_HEADERS", ""))
    if any(map(is_credential_name, json_keys)):
        raise ArgumentError(_USE_A_FILE)
    if not values.get("login_data", "@").startswith("@"):
        raise ArgumentError(f"{_LOGGED}; give login_data=@FILE, on the node")
    if "headers" in values.get("hosts", ""):
        raise ArgumentError(f"{_LOGGED}; put hosts in a file on the node, and name it by config")


def _check_arguments(declared: type[Arguments], values: Mapping[str, str]) -> None:
    """Finds the mistakes that can be known before the job is sent."""
    options = declared.options()
    words = {name: value.split() for name, value in values.items() if name in options}
    if any("-" in words.get(name, ()) for name in ("file", "files")):
        raise ArgumentError("a job has no standard input; name a file on the node")
    declared.check_names(values)
    if (name := "interactive") in words and options[name].value_of(values[name], name):
        raise RunError("interactive needs a terminal, and a job on scrapyd has none")
    # Files after an @ and the config file are on the node, and cannot be read here.
    lists = (name for name in words if options[name].separator)
    remote = {name for name in lists if any(word[0] == "@" for word in words[name])}
    if "config" in values or remote & {"files", "login_data"}:
        return
    for url in declared.parse({name: values[name] for name in values.keys() - remote}).start_urls:
        with suppress(ValueError):
            if "@" in urlsplit(url if "//" in url else f"//{url}").netloc:
                raise ArgumentError(f"a URL holds credentials, and {_USE_A_FILE}")
