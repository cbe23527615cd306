"""A spider's command line, made from its declared arguments."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from crawlerproj.arguments import BY_SPIDER, values
from crawlerproj.arguments.declare import Option, unknown
from crawlerproj.arguments.shared import Arguments, CrawlArguments
from crawlerproj.errors import ArgumentError

COMMANDS = {
    "watch": "run the jobs of the config file, and tell what has changed",
    "deploy": "pack this clone and upload it to scrapyd",
    "schedule": "run a spider on scrapyd, wait, and exit with the job's status",
}
TARGET_HELP = "the NAME of a [deploy:NAME] in scrapy.cfg, or a URL (default: the node in [deploy])"
_SCRAPY_OPTIONS = {
    "--output": ("-o", "FILE", "append rows to a feed: .json, .jsonl, .csv, .xml, or -:FORMAT"),
    "--overwrite-output": ("-O", "FILE", "write rows to a feed, replacing the file"),
    "--set": ("-s", "NAME=VALUE", "set a Scrapy setting"),
    "--loglevel": ("-L", "LEVEL", "show Scrapy's log from this level up, such as INFO"),
}
_BOOLEAN_WORDS = ("true", "false", "yes", "no")


class OneLineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ArgumentError(message)


def overview() -> str:
    spiders = [f"  {name:<10} {each.purpose}" for name, each in BY_SPIDER.items()]
    examples = [f"  crawlerproj {name} {each.examples[0]}" for name, each in BY_SPIDER.items()]
    head = ["usage: crawlerproj SPIDER [options] ...", "", "spiders:"]
    foot = ["", "'crawlerproj SPIDER --help' lists a spider's options."]
    commands = ["", "commands:", *(f"  {name:<10} {text}" for name, text in COMMANDS.items())]
    return "\n".join([*head, *spiders, *commands, "", "examples:", *examples, *foot])


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_command_line(
    declared: type[Arguments], argv: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """The values as `-a` would give them, and the options that are Scrapy's."""
    options = declared.options()
    end = argv.index("--") if "--" in argv else len(argv)
    parsed, strays = _parser(declared).parse_known_intermixed_args(_normal(argv[:end], options))
    if strays:
        flags = [*map(flag_of, options), *_SCRAPY_OPTIONS]
        raise unknown("option", strays[0].partition("=")[0], flags, declared.hints)
    found = vars(parsed)
    given = declared.from_words([*found.get("words", ()), *argv[end + 1 :]])
    for name, option in options.items():
        if listed := found.get(name):
            given[name] = option.separator.join(listed) if option.separator else listed[-1]
    for assignment in found.get("assignments", ()):
        name, equals, value = assignment.partition("=")
        if not equals:
            raise ArgumentError("-a takes NAME=VALUE")
        given[name] = value
    scrapy_options = [
        f"{flag}={value}" for flag in _SCRAPY_OPTIONS for value in found.get(flag, ())
    ]
    return given, scrapy_options


def _normal(argv: Sequence[str], options: dict[str, Option]) -> list[str]:
    """Respell what argparse would misread: `-o -:csv`, and a value after a switch."""
    switches = {
        flag_of(name): name for name, each in options.items() if each.parse is values.boolean
    }
    # After one of websearch's own switches, "true" is more likely the pattern.
    valued = CrawlArguments.options() if "pattern" in options else options
    words: list[str] = []
    for word in argv:
        flag, equals, value = word.partition("=")
        if words and switches.get(words[-1]) in valued and word.lower() in _BOOLEAN_WORDS:
            words[-1:] = ["-a", f"{switches[words[-1]]}={word}"]
        elif equals and flag in switches:
            words += ["-a", f"{switches[flag]}={value}"]
        elif words and word.startswith("-:") and re.fullmatch("-[oO]|--.*output", words[-1]):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _parser(declared: type[Arguments]) -> argparse.ArgumentParser:
    program = f"crawlerproj {declared.spider}"
    options = declared.options()
    operands = [f"  {name:<10} {_help(options[name])}" for name in declared.positional]
    examples = [f"  {program} {example}" for example in declared.examples]
    parser = OneLineParser(
        prog=program,
        usage=f"{program} [options] {declared.usage}",
        description="\n".join([declared.purpose, "", *operands, "", "examples:", *examples]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    shared = parser.add_argument_group("shared options")
    shared_names = CrawlArguments.options()
    for name, option in options.items():
        group = shared if name in shared_names else parser
        flag = flag_of(name)
        text = argparse.SUPPRESS if name in declared.positional else _help(option)
        if option.parse is not values.boolean:
            metavar = option.metavar or name.upper()
            group.add_argument(
                *option.flags, flag, dest=name, action="append", metavar=metavar, help=text
            )
            continue
        for flags, value in (((*option.flags, flag), "true"), ((f"--no-{flag[2:]}",), "false")):
            shown = argparse.SUPPRESS if value == option.default else text
            if value == "false" and shown is text:
                shown = f"do not {option.help}"
            group.add_argument(*flags, dest=name, action="append_const", const=value, help=shown)
    scrapy = parser.add_argument_group("as in Scrapy")
    scrapy.add_argument(
        "-a", dest="assignments", action="append", metavar="NAME=VALUE", help="set any argument"
    )
    for flag, (short, metavar, text) in _SCRAPY_OPTIONS.items():
        scrapy.add_argument(short, flag, dest=flag, action="append", metavar=metavar, help=text)
    return parser


def _help(option: Option) -> str:
    has_default = option.default and option.parse is not values.boolean
    return f"{option.help} (default: {option.default})" if has_default else option.help
