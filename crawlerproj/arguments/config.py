"""The config file. Its keys are the names of the arguments, and it loads no code."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from crawlerproj.arguments import BY_SPIDER, values
from crawlerproj.arguments.declare import Option, unknown
from crawlerproj.arguments.file_lists import listed_files
from crawlerproj.arguments.guards import HostRules, host_name
from crawlerproj.arguments.shared import Arguments, CrawlArguments
from crawlerproj.errors import RunError, describe
from crawlerproj.rules.urls import has_scheme

_NUMERIC_METAVARS = ("N", "SECONDS", "SIZE", "STATUS", "AGE")
_SHARED = {name: each for name, each in CrawlArguments.options().items() if name != "config"}
_HOST_RULES = {name: each for name, each in HostRules.options().items() if name != "name"}
Table = dict[str, Any]


class Entry(NamedTuple):
    """One argument in the file. `key` is its name with the tables that it is in."""

    name: str
    key: str
    value: Any
    option: Option


def entries_of(table: Table, options: Mapping[str, Option], place: str = "") -> dict[str, Entry]:
    names = (name for name in table if name in options)
    return {name: Entry(name, place + name, table[name], options[name]) for name in names}


class Config:
    """Every mistake is a RunError that names the file and the key."""

    def __init__(self, name: str, table: Table, folder: Path = Path(), prefix: str = "") -> None:
        self.name, self.table, self._folder, self._prefix = name, table, folder, prefix
        tables = [*BY_SPIDER, "hosts", "watch"]
        for key in tables:
            self.table_at(table, key)
        self.check_keys(table, _SHARED, "", tables)
        for spider, declared in BY_SPIDER.items():
            self.check_keys(table.get(spider, {}), declared.options(), f"{spider}.")
        for host in table.get("hosts", {}):
            rules = self.table_at(table["hosts"], host, "hosts.")
            has_tables = any(isinstance(rules[key], dict) for key in rules.keys() - _HOST_RULES)
            if has_tables and "." not in host:
                advice = 'needs quotes round its dots, as in [hosts."a.example"]'
                raise self.error(f"hosts.{host}", advice)
            try:
                host_name(host)
            except ValueError as error:
                raise self.error(f'hosts."{host}"', error) from None
            self.check_keys(rules, _HOST_RULES, f'hosts."{host}".')

    def entries(self, declared: type[Arguments], overridden: set[str]) -> dict[str, Entry]:
        """The arguments that the file gives the spider, except for the overridden ones."""
        if overridden & set(declared.alternatives):
            overridden = overridden | set(declared.alternatives)
        options, spider = declared.options(), declared.spider
        found = entries_of(self.table, options)
        found.pop("hosts", None)
        found |= entries_of(self.table.get(spider, {}), options, f"{spider}.")
        return {name: entry for name, entry in found.items() if name not in overridden}

    def hosts(self, read: Callable[[Entry], object]) -> Table:
        """The [hosts] tables, with each value as `read` gives it."""
        hosts = {}
        for host, table in self.table.get("hosts", {}).items():
            rules = entries_of(table, _HOST_RULES, f'hosts."{host}".')
            hosts[host] = {name: read(entry) for name, entry in rules.items()}
        return hosts

    def text(self, entry: Entry) -> str:
        """The checked value, as `-a` would give it."""
        text = entry.option.text_of(self.rooted(entry))
        try:
            if entry.option.separator == "\n":
                text = self.expanded(entry.key, text)
            entry.option.parse(text)
        except ValueError as error:
            raise self.error(entry.key, error) from None
        return text

    def rooted(self, entry: Entry) -> Any:
        """The value, with each path in it starting at the file's folder."""

        def moved(word: Any) -> Any:
            if not isinstance(word, str) or self._folder == Path() or has_scheme(word):
                return word
            if word.startswith("@") and entry.option.separator:
                return f"@{self._folder / os.path.expanduser(word[1:])}"  # noqa: PTH111
            is_path = entry.option.parse in (values.path, listed_files) and word != "-"
            return str(self._folder / os.path.expanduser(word)) if is_path else word  # noqa: PTH111

        return [*map(moved, entry.value)] if isinstance(entry.value, list) else moved(entry.value)

    def expanded(self, key: str, text: str) -> str:
        def variable(match: re.Match[str]) -> str:
            # CI services set the variable of a missing secret to the empty string.
            if not (value := os.environ.get(name := match[1], "").strip()):
                raise self.error(key, f"needs the environment variable {name}, which is not set")
            if "\n" in value or "\r" in value:
                raise self.error(key, f"cannot take {name}, which has several lines")
            values.FROM_THE_ENVIRONMENT.add(value)
            return value

        return values.VARIABLE.sub(variable, text)

    def table_at(self, table: Table, key: str, place: str = "") -> Table:
        if not isinstance(inner := table.get(key, {}), dict):
            raise self.error(place + key, "must be a table")
        return inner

    def check_keys(
        self, table: Table, options: Mapping[str, Option], place: str, others: Iterable[str] = ()
    ) -> None:
        for key, value in table.items():
            if key in others:
                continue
            if key not in options:
                owners = [f"[{name}]" for name, each in BY_SPIDER.items() if key in each.options()]
                if owners and not place and key != "config":
                    raise self.error(key, f"belongs under {' or '.join(owners)}")
                mistake = unknown("key", key, [*options, *others], prefix=self._prefix + place)
                raise RunError(f"{self.name}: {mistake}")
            if problem := _wrong_type(value, options[key]):
                raise self.error(place + key, problem)

    def error(self, key: str, problem: object) -> RunError:
        return RunError(f"{self.name}: {self._prefix}{key} {problem}")


def with_config(
    declared: type[Arguments], given: Mapping[str, Any], other_headers: Table | None = None
) -> Table:
    """The given arguments, and those of the config file that they do not override.

    `other_headers` are the headers that a Scrapy setting sends to the start URLs.
    """
    if "config" not in declared.options():
        return dict(given)
    config = load_config(given.get("config"))
    lines = map(_SHARED["headers"].text_of, filter(None, (given.get("headers"), other_headers)))
    sent = {**given, "headers": "\n".join(lines)}

    def read(entry: Entry) -> str:
        if not given.get("config"):
            from crawlerproj.arguments.trust import overreach

            name, key, value, option = entry
            if deed := overreach(name, option.text_of(value), option, declared, sent):
                cure = f"needs config={config.name} (--config {config.name})"
                raise config.error(key, f"{deed}, and that {cure}; name it only if you trust it")
        return config.text(entry)

    found = {name: read(entry) for name, entry in config.entries(declared, {*given}).items()}
    if hosts := config.hosts(read):
        found["hosts"] = json.dumps(hosts)
    return {**found, **given}


@cache
def load_config(name: str | None) -> Config:
    """`name` may also be JSON, or - for JSON on stdin. That is how `watch` configures a job."""
    if name == "none":
        return Config(name, {})
    if name == "-" or str(name).startswith("{"):
        try:
            return Config("config", json.loads(values.file_text("-") if name == "-" else str(name)))
        except json.JSONDecodeError:
            raise RunError("config is neither a file nor JSON") from None
    found = filter(Path.exists, map(Path, ("crawlerproj.toml", "pyproject.toml")))
    if (path := Path(name).expanduser() if name else next(found, None)) is None:
        return Config("crawlerproj.toml", {})
    try:
        data = path.read_bytes()
        if not name and path.name == "pyproject.toml" and b"tool.crawlerproj" not in data:
            return Config(str(path), {})
        import tomllib

        table = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise RunError(f"cannot read {path}: {describe(error)}") from None
    except UnicodeError:
        raise RunError(f"{path} is not UTF-8 text, as TOML must be") from None
    except (ValueError, RecursionError) as error:
        raise RunError(f"{path} is not valid TOML: {error}") from None
    values.FILES_READ.append(path)
    if "tool" in table or path.name == "pyproject.toml":
        config = Config(str(path), {})
        ours = config.table_at(config.table_at(table, "tool"), "crawlerproj", "tool.")
        return Config(str(path), ours, path.parent, "tool.crawlerproj.")
    return Config(str(path), table, path.parent)


def _wrong_type(value: object, option: Option) -> str:
    is_switch, is_number = option.is_switch, option.metavar in _NUMERIC_METAVARS
    wanted = "true or false" if is_switch else "a number or a string" if is_number else "a string"
    if option.separator and isinstance(value, list):
        fits = all(type(each) is str or (is_number and type(each) is int) for each in value)
    elif option.parse is values.headers and isinstance(value, dict):
        fits = all(type(each) in (str, int) for each in value.values())
    else:
        fits = type(value) in ((bool,) if is_switch else (str, int, float) if is_number else (str,))
    return "" if fits else f"must be {wanted}" + (", or a list of them" if option.separator else "")
