"""The [watch] tables of the config file, checked whole before any job runs."""

import json
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from crawlerproj.arguments import BY_SPIDER, values
from crawlerproj.arguments.config import Config, Table
from crawlerproj.arguments.declare import Option, unknown
from crawlerproj.arguments.hosts import HostRules
from crawlerproj.arguments.shared import Arguments
from crawlerproj.errors import ArgumentError, RunError
from crawlerproj.rules.credential_names import is_credential_name
from crawlerproj.rules.urls import credentials, has_scheme, split_url, without_credentials

_KEYS = {
    "directory": Option(values.path, "var/watch", ""),
    "keep": Option(values.integer(1), "30", "", metavar="N"),
    "notify": Option(values.words, "", "", separator=" "),
    "targets": Option(values.words, "", "", separator=" "),
}
_NAME = re.compile(r"\w[\w.-]{0,99}")
_SET_BY_WATCH = ("report", "summary", "update_baseline", "config", "replay")
# In the shared tables these are meant for runs by hand, so a job has them only if it says so.
_NOT_INHERITED = (*_SET_BY_WATCH, "archive", "keep", "baseline", "fix", "diff", "max_age")


@dataclass(frozen=True)
class Job:
    name: str
    spider: str
    table: Table
    """A config of its own. Its variables and files are read where it runs."""
    arguments: Arguments | None
    """None if they depend on files that only a node has."""
    hosts: frozenset[str] | None
    """None if it may be any."""
    subject: str
    identity: str
    """A job with another identity cannot be compared with the nights before."""

    @property
    def own(self) -> Table:
        table: Table = self.table[self.spider]
        return table

    @property
    def keep(self) -> int:
        return int(self.own["keep"])

    def overlaps(self, other: "Job") -> bool:
        return self.hosts is None or other.hosts is None or bool(self.hosts & other.hosts)


class Plan:
    def __init__(self, config: Config) -> None:
        """Raises RunError."""
        self._config = config
        table = config.table.get("watch", {})
        config.check_keys(table, _KEYS, "watch.", ["jobs"])
        given = {
            name: option.parse(
                config.value(f"watch.{name}", table.get(name, option.default), option)
            )
            for name, option in _KEYS.items()
        }
        self.directory: Path = given["directory"]
        self.keep: int = given["keep"]
        self.targets: list[str] = given["targets"]
        self.notify = [config.expanded("watch.notify", url) for url in given["notify"]]
        jobs = config.table_at(table, "jobs", "watch.")
        if not jobs:
            raise RunError(f"{config.name} has no [watch.jobs.NAME] table")
        self.jobs = {
            name: self._job(name, config.table_at(jobs, name, "watch.jobs.")) for name in jobs
        }
        if len({name.casefold() for name in jobs}) < len(jobs):
            raise config.error("watch.jobs", "has two names that differ only in letter case")

    def chosen(self, names: list[str]) -> list[Job]:
        for name in names:
            if name not in self.jobs:
                raise unknown("job", name, self.jobs)
        return [self.jobs[name] for name in dict.fromkeys(names or self.jobs)]

    def _job(self, name: str, given: Table) -> Job:
        config, key = self._config, f"watch.jobs.{name}"
        if not _NAME.fullmatch(name):
            raise config.error(key, "needs a name of letters, digits, dots and dashes")
        if not isinstance(spider := given.get("spider"), str):
            raise config.error(key, f"needs a spider: {', '.join(BY_SPIDER)}")
        if spider not in BY_SPIDER:
            raise config.error(f"{key}.spider", f"is an {unknown('spider', spider, BY_SPIDER)}")
        declared = BY_SPIDER[spider]
        options = declared.options()
        config.check_keys(given, options, f"{key}.", ["spider"])
        for taken in given.keys() & _SET_BY_WATCH:
            raise config.error(f"{key}.{taken}", "is not for a job; watch takes care of it")
        dropped = {*_NOT_INHERITED, "hosts"}
        dropped.update(declared.alternatives if given.keys() & declared.alternatives else ())
        keyed = {
            each: entry for each, entry in config.keyed(declared).items() if each not in dropped
        }
        keyed |= {
            each: (f"{key}.{each}", value) for each, value in given.items() if each != "spider"
        }
        texts = {each: self._text(*entry, options[each]) for each, entry in keyed.items()}
        arguments = None
        try:
            if None not in (texts.get(each, "") for each in ("files", "login_data")):
                arguments = declared.parse({"archive": "archive", **texts})
        except ArgumentError as error:
            raise config.error(f"{key}:", error) from None
        own = {
            each: value if self.targets else config.rooted(value, options[each])
            for each, (_, value) in keyed.items()
        }
        for each in () if self.targets else ("cookies", "baseline"):
            if (path := getattr(arguments, each, None)) and not path.exists():
                raise config.error(keyed[each][0], f"names {path}, which does not exist")
        table = {spider: {"keep": self.keep, **own}, "hosts": self._hosts()}
        return _described(name, spider, table, arguments, on_a_node=bool(self.targets))

    def _hosts(self) -> Table:
        config, options, hosts = self._config, HostRules.options(), dict[str, Any]()
        for host, rules in config.table.get("hosts", {}).items():
            for name, value in rules.items():
                self._text(f'hosts."{host}".{name}', value, options[name])
            hosts[host] = (
                rules
                if self.targets
                else {name: config.rooted(value, options[name]) for name, value in rules.items()}
            )
        return hosts

    def _text(self, key: str, value: Any, option: Option) -> str | None:
        """The checked value, or None if only a node can read it."""
        if not self.targets:
            return self._config.value(key, value, option)
        text = option.text_of(value)
        if option.separator == "\n" and not text.startswith("@"):
            for line in values.lines_of(text):
                if is_credential_name(re.split("[:=]", line)[0]) and "${" not in line:
                    raise self._config.error(key, "would reach scrapyd's log; use ${NAME} or @FILE")
        if option.separator and re.search(r"(?m)^@|\$\{", text):
            return None
        return self._config.value(key, value, option)


def _described(
    name: str, spider: str, table: Table, arguments: Arguments | None, *, on_a_node: bool
) -> Job:
    urls = [url for url in arguments.start_urls if has_scheme(url)] if arguments else []
    try:
        if on_a_node and any(map(credentials, urls)):
            raise RunError(
                f"the job {name} has a password in a URL, which would reach scrapyd's log"
            )
        hosts = frozenset(split_url(url)[0].host.removeprefix("www.") for url in urls)
    except ValueError:
        hosts = frozenset()
    own = table[spider]
    inputs = [*map(without_credentials, urls)] or [
        own.get(each) for each in ("directory", "files", "file", "url")
    ]
    inputs.append(own.get("pattern"))
    return Job(
        name,
        spider,
        table,
        arguments,
        hosts if hosts or (arguments and arguments.starts_on_disk) else None,
        arguments.subject if arguments else "",
        sha256(json.dumps([spider, inputs]).encode()).hexdigest()[:16],
    )
