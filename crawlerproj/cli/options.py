"""The console's command lines. A spider's is made from its declared arguments."""

import argparse
import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from crawlerproj.arguments import BY_SPIDER
from crawlerproj.arguments.declare import Option, unknown
from crawlerproj.arguments.file_lists import expanded
from crawlerproj.arguments.shared import Arguments, CrawlArguments
from crawlerproj.errors import ArgumentError, RunError

COMMANDS = {
    "search": "find words in what mirror has saved, the best pages first",
    "watch": "run the jobs of the config file, and tell what has changed",
    "deploy": "pack this clone and upload it to scrapyd",
    "schedule": "run a spider on scrapyd, wait, and exit with the job's status",
}
_SCRAPY_OPTIONS = {
    "--output": ("-o", "FILE", "append rows to a feed: .json, .jsonl, .csv, .xml, or -:FORMAT"),
    "--overwrite-output": ("-O", "FILE", "write rows to a feed, replacing the file"),
    "--set": ("-s", "NAME=VALUE", "set a Scrapy setting"),
    "--loglevel": ("-L", "LEVEL", "show Scrapy's log from this level up, such as INFO"),
}
_BOOLEAN_WORDS = ("true", "false", "yes", "no")


class CommandParser(argparse.ArgumentParser):
    """Its help ends with examples, and its errors are one line."""

    def __init__(self, name: str, about: list[str], examples: Sequence[str], usage: str = ""):
        program = f"crawlerproj {name}"
        shown = [f"  {program} {example}".rstrip() for example in examples]
        super().__init__(
            prog=program,
            usage=f"{program} {usage}" if usage else None,
            description="\n".join([*about, "", "examples:", *shown] if shown else about),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise ArgumentError(message)


def overview() -> str:
    lines = ["usage: crawlerproj SPIDER [options] ...", "", "spiders:"]
    lines += [f"  {name:<10} {each.purpose}" for name, each in BY_SPIDER.items()]
    lines += ["", "commands:", *(f"  {name:<10} {text}" for name, text in COMMANDS.items())]
    lines += ["", "examples:"]
    for name, each in BY_SPIDER.items():
        lines += [f"  crawlerproj {name} {example}" for example in each.examples[:1]]
    return "\n".join([*lines, "", "'crawlerproj SPIDER --help' lists a spider's options."])


def complete() -> None:
    """Answers the shell's request for completions, and exits."""
    import argcomplete

    commands = (parser := argparse.ArgumentParser()).add_subparsers()
    for name, declared in BY_SPIDER.items():
        parents = [_parser(declared)]
        commands.add_parser(name, parents=parents, add_help=False, help=declared.purpose)
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose).add_argument("words", nargs="*")
    argcomplete.autocomplete(parser, print_suppressed=True, always_complete_options=False)


def added_spiders() -> dict[str, Any]:
    """The other spider classes in spiders/, by name. Raises RunError if one cannot be loaded."""
    from pkgutil import iter_modules

    from crawlerproj import spiders

    files = [each.name for each in iter_modules(spiders.__path__) if each.name not in BY_SPIDER]
    if not files:
        return {}
    from scrapy.settings import Settings
    from scrapy.spiderloader import SpiderLoader

    modules = [f"{spiders.__name__}.{name}" for name in files]
    try:
        loader = SpiderLoader(Settings({"SPIDER_MODULES": modules}))
    except Exception as error:
        raise RunError(f"a file in spiders/ cannot be loaded: {error!r}") from None
    return {name: loader.load(name) for name in loader.list()}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_command_line(
    declared: type[Arguments], argv: Sequence[str]
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The values as `-a` would give them, and those of Scrapy's options by their long flags."""
    options = declared.options()
    end = argv.index("--") if "--" in argv else len(argv)
    parsed, strays = _parser(declared).parse_known_intermixed_args(_respelled(argv[:end], options))
    if strays:
        flags = [*map(flag_of, options), *_SCRAPY_OPTIONS]
        raise unknown("option", strays[0].partition("=")[0], flags, declared.hints)
    found = {name: listed for name, listed in vars(parsed).items() if listed}
    words = [*found.get("words", ()), *argv[end + 1 :]]
    if "files" in options:
        words = [name for word in words for name in expanded(word)]
    given = declared.from_words(words)
    for name, option in options.items():
        if listed := found.get(name):
            given[name] = option.separator.join(listed) if option.separator else listed[-1]
    for assignment in found.get("assignments", ()):
        name, equals, value = assignment.partition("=")
        if not equals:
            raise ArgumentError("-a takes NAME=VALUE")
        given[name] = value
    return given, {flag: found[flag] for flag in _SCRAPY_OPTIONS if flag in found}


def _respelled(argv: Sequence[str], options: dict[str, Option]) -> list[str]:
    """Respell what argparse would misread: `-o -:csv`, a value after a switch, and -x.md."""
    switches = {flag_of(name): name for name, each in options.items() if each.is_switch}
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
        elif "files" in options and re.fullmatch(r"-.*\.\w+", word) and os.path.lexists(word):
            words.append(f"./{word}")  # pre-commit puts no -- before the names of files.
        else:
            words.append(word)
    return words


def _parser(declared: type[Arguments]) -> argparse.ArgumentParser:
    options, positional = declared.options(), declared.positional_names()
    about = [declared.purpose or f"run the {declared.spider} spider", ""]
    about += [f"  {name:<10} {_help(options[name])}" for name in positional]
    usage = declared.usage or " ".join(positional).upper()
    parser = CommandParser(declared.spider, about, declared.examples, f"[options] {usage}")
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    shared = parser.add_argument_group(
        "shared options", "--no- before its name turns any switch off"
    )
    shared_names = CrawlArguments.options()
    for name, option in options.items():
        group = shared if name in shared_names else parser
        add, flags = partial(group.add_argument, dest=name), (*option.flags, flag_of(name))
        text = argparse.SUPPRESS if name in positional else _help(option)
        if option.is_switch:
            # Help shows the one form that changes something.
            is_on, hidden = option.default == "true", argparse.SUPPRESS
            on, off = (hidden, f"do not {text}") if is_on else (text, hidden)
            add(*flags, action="append_const", const="true", help=on)
            add(flag_of(f"no_{name}"), action="append_const", const="false", help=off)
        else:
            add(*flags, action="append", metavar=option.metavar or name.upper(), help=text)
    scrapy = parser.add_argument_group("as in Scrapy")
    scrapy.add_argument(
        "-a", dest="assignments", action="append", metavar="NAME=VALUE", help="set any argument"
    )
    for flag, (short, metavar, text) in _SCRAPY_OPTIONS.items():
        scrapy.add_argument(short, flag, dest=flag, action="append", metavar=metavar, help=text)
    return parser


def _help(option: Option) -> str:
    has_default = option.default and not option.is_switch
    return f"{option.help} (default: {option.default})" if has_default else option.help
