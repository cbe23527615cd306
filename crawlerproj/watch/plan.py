"""The [watch] tables of the config file. All of them are checked before any job runs."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from shlex import quote
from typing import Any

from crawlerproj.arguments import BY_SPIDER, values
from crawlerproj.arguments.config import Config, Entry, Table, entries_of
from crawlerproj.arguments.declare import Option, unknown
from crawlerproj.arguments.shared import Arguments, Comparison, CrawlArguments
from crawlerproj.errors import ArgumentError, RunError
from crawlerproj.rules.credential_names import is_credential_name
from crawlerproj.rules.patterns import compile_pattern
from crawlerproj.rules.urls import credentials, has_scheme, split_url, without_credentials

_KEYS = {
    "directory": Option(values.path, "var/watch", ""),
    "keep": Option(values.positive_count, "30", "", metavar="N"),
    "notify": Option(values.words, "", "", separator=" "),
    "targets": Option(values.words, "", "", separator=" "),
}
# The line break keeps a pattern with spaces in one piece.
_JOB_KEYS = {"ignore_lines": Option(lambda it: values.patterns(f"{it}\n"), "", "", separator=" ")}
_SET_BY_WATCH = ("report", "summary", "update_baseline", "config", "replay", "interactive")
# In the shared tables these are meant for runs by hand, so a job has them only if it says so.
_NOT_INHERITED = {*_SET_BY_WATCH, "archive", "keep", "baseline", "fix", "diff", "max_age", "hosts"}


@dataclass(frozen=True)
class Job:
    name: str
    spider: str
    folder: Path
    comparison: Comparison
    table: Table
    """The arguments as they were written. Their variables and files are read where the job runs."""
    host_rules: Table
    arguments: Arguments | None
    """The parsed arguments, or None if they depend on files that only a node has."""
    hosts: frozenset[str] | None
    """The hosts that it starts on, or None if it may be any."""
    select: str
    """The part of each page whose text is compared."""
    ignored: list[Any]

    @property
    def has_text(self) -> bool:
        return self.comparison.compares_text or bool(self.comparison.text_column)

    @property
    def follows_links(self) -> bool:
        return issubclass(BY_SPIDER[self.spider], CrawlArguments)

    def watched(self, lines: Iterable[str]) -> list[str]:
        """The lines that `ignore_lines` leaves."""
        pairs = ((line, line.encode(errors="replace")) for line in lines)
        return [line for line, data in pairs if not any(it.search(data) for it in self.ignored)]

    @property
    def identity(self) -> str:
        """A job with another identity cannot be compared with the nights before."""
        urls = [*map(without_credentials, _start_urls(self.arguments))]
        others = map(self.table.get, ("directory", "files", "file", "url"))
        described = json.dumps([self.spider, [*(urls or others), self.table.get("pattern")]])
        return sha256((described + self.select).encode()).hexdigest()[:16]

    def overlaps(self, other: "Job") -> bool:
        return self.hosts is None or other.hosts is None or bool(self.hosts & other.hosts)


class Plan:
    def __init__(self, config: Config) -> None:
        """Raises RunError."""
        self._config = config
        table = {name: each.default for name, each in _KEYS.items()} | config.table.get("watch", {})
        config.check_keys(table, _KEYS, "watch.", ["jobs"])
        given = self._parsed(table, _KEYS, "watch.")
        self.directory: Path = given["directory"]
        is_default = config.name in ("crawlerproj.toml", "pyproject.toml")
        named = "" if is_default else f" --config {quote(config.name)}"
        self.command = f"crawlerproj watch{named}"
        self.targets: list[str] = given["targets"]
        self._keep: int = given["keep"]
        self.notify = [config.expanded("watch.notify", url) for url in given["notify"]]
        if not (jobs := config.table_at(table, "jobs", "watch.")):
            raise RunError(f"{config.name} has no [watch.jobs.NAME] table")
        self.jobs = {n: self._job(n, config.table_at(jobs, n, "watch.jobs.")) for n in jobs}
        if len({name.casefold() for name in jobs}) < len(jobs):
            raise config.error("watch.jobs", "has two names that differ only in letter case")

    def chosen(self, names: list[str]) -> list[Job]:
        for name in names:
            if name not in self.jobs:
                raise unknown("job", name, self.jobs)
        return [self.jobs[name] for name in dict.fromkeys(names or self.jobs)]

    def _spider_of(self, name: str, given: Table) -> str:
        """Checks the job's name and keys too."""
        config, key = self._config, f"watch.jobs.{name}"
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise config.error(key, "needs a name of letters, digits, dots and dashes")
        if not isinstance(spider := given.get("spider"), str):
            raise config.error(key, f"needs a spider: {', '.join(BY_SPIDER)}")
        if spider not in BY_SPIDER:
            raise config.error(f"{key}.spider", f"is an {unknown('spider', spider, BY_SPIDER)}")
        config.check_keys(given, BY_SPIDER[spider].options() | _JOB_KEYS, f"{key}.", ["spider"])
        for taken in given.keys() & _SET_BY_WATCH:
            raise config.error(f"{key}.{taken}", "is not for a job; watch takes care of it")
        return spider

    def _job(self, name: str, given: Table) -> Job:
        config, key, spider = self._config, f"watch.jobs.{name}", self._spider_of(name, given)
        declared = BY_SPIDER[spider]
        entries = config.entries(declared, {*given, *_NOT_INHERITED})
        entries |= entries_of(given, declared.options(), f"{key}.")
        texts = {each: self._text(entry) for each, entry in entries.items()}
        how, select = declared.comparison, texts.get("select") or ""
        if how.compares_text and texts.get("markdown") != "True":
            # Such a mirror saves whole pages, and would refuse the argument.
            entries.pop("select", None)
            texts.pop("select", None)
        patterns = self._parsed(given, _JOB_KEYS, f"{key}.").get("ignore_lines", ())
        ignored = [*map(compile_pattern, patterns)]
        arguments = None
        try:
            if None not in (texts.get(each, "") for each in ("files", "login_data")):
                arguments = declared.parse({"archive": "archive", **texts})
        except ArgumentError as error:
            raise config.error(f"{key}:", error) from None
        for each in () if self.targets else ("cookies", "baseline"):
            if (path := getattr(arguments, each, None)) and not path.exists():
                raise config.error(entries[each].key, f"names {path}, which does not exist")
        table = {"keep": self._keep} | {each: self._value(entries[each]) for each in entries}
        rules, hosts = config.hosts(self._value), self._start_hosts(name, arguments)
        folder = self.directory / "jobs" / name
        return Job(name, spider, folder, how, table, rules, arguments, hosts, select, ignored)

    def _parsed(self, table: Table, options: dict[str, Option], place: str) -> Table:
        entries = entries_of(table, options, place).values()
        return {each.name: each.option.parse(self._config.text(each)) for each in entries}

    def _text(self, entry: Entry) -> str | None:
        """The checked value, or None if only a node can read it."""
        text, separator = entry.option.text_of(entry.value), entry.option.separator
        if self.targets and separator == "\n" and not text.startswith("@"):
            for line in values.lines_of(text):
                if is_credential_name(re.split("[:=]", line)[0]) and "${" not in line:
                    advice = "use ${NAME} or @FILE"
                    raise self._config.error(entry.key, f"would reach scrapyd's log; {advice}")
        is_remote = self.targets and separator and re.search(r"(?m)^@|\$\{", text)
        return None if is_remote else self._config.text(entry)

    def _value(self, entry: Entry) -> Any:
        """Checks the value, and gives it as the job gets it. A node's paths stay as they are."""
        self._text(entry)
        return entry.value if self.targets else self._config.rooted(entry)

    def _start_hosts(self, name: str, arguments: Arguments | None) -> frozenset[str] | None:
        urls = _start_urls(arguments)
        try:
            if self.targets and any(map(credentials, urls)):
                cause = "a password in a URL, which would reach scrapyd's log"
                raise RunError(f"the job {name} has {cause}")
            hosts = frozenset(map(host_of, urls))
        except ValueError:
            hosts = frozenset()
        return hosts if hosts or (arguments and arguments.starts_on_disk) else None


def host_of(url: str) -> str:
    return split_url(url).origin.host.removeprefix("www.")


def _start_urls(arguments: Arguments | None) -> list[str]:
    return [*filter(has_scheme, arguments.start_urls)] if arguments else []
