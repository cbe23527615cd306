"""The config file. Its keys are the names of the arguments, and it loads no code."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from crawlerproj.arguments import BY_SPIDER, values
from crawlerproj.arguments.declare import Option, unknown
from crawlerproj.arguments.file_lists import listed_files
from crawlerproj.arguments.hosts import HostRules, host_name
from crawlerproj.arguments.shared import Arguments, CrawlArguments
from crawlerproj.errors import RunError, describe
from crawlerproj.rules.urls import has_scheme

_NUMERIC_METAVARS = ("N", "SECONDS", "SIZE", "STATUS", "AGE")
Table = dict[str, Any]


class Config:
    """Every mistake is a RunError that names the file and the key."""

    def __init__(self, name: str, table: Table, folder: Path = Path(), prefix: str = "") -> None:
        self.name, self.table, self._folder, self._prefix = name, table, folder, prefix
        tables = [*BY_SPIDER, "hosts", "watch"]
        for key in tables:
            self.table_at(table, key)
        shared = {name: each for name, each in CrawlArguments.options().items() if name != "config"}
        self.check_keys(table, shared, "", tables)
        for spider, declared in BY_SPIDER.items():
            self.check_keys(table.get(spider, {}), declared.options(), f"{spider}.")
        rules = {name: each for name, each in HostRules.options().items() if name != "name"}
        for host in table.get("hosts", {}):
            inner = self.table_at(table["hosts"], host, "hosts.").items()
            if (
                any(isinstance(value, dict) and name not in rules for name, value in inner)
                and "." not in host
            ):
                raise self.error(
                    f"hosts.{host}", 'needs quotes round its dots, as in [hosts."a.example"]'
                )
            try:
                host_name(host)
            except ValueError as error:
                raise self.error(f'hosts."{host}"', error) from None
            self.check_keys(
                self.table_at(table["hosts"], host, "hosts."), rules, f'hosts."{host}".'
            )

    def keyed(self, declared: type[Arguments]) -> dict[str, tuple[str, Any]]:
        """For each argument that the file gives the spider, its key and its value."""
        options, own = declared.options(), self.table.get(declared.spider, {})
        keyed = {name: (name, value) for name, value in self.table.items() if name in options}
        keyed.pop("hosts", None)
        return keyed | {name: (f"{declared.spider}.{name}", value) for name, value in own.items()}

    def arguments_for(
        self, declared: type[Arguments], given: Mapping[str, object], other_headers: Table
    ) -> Table:
        """The values as `-a` would give them, of the arguments that the user has not `given`."""
        is_trusted = bool(given.get("config"))
        headers = (given.get("headers"), other_headers)
        lines = (declared.options()["headers"].text_of(each) for each in headers if each)
        sent = {**given, "headers": "\n".join(lines)}

        def checked(name: str, key: str, value: Any, option: Option) -> str:
            if not is_trusted:
                from crawlerproj.arguments.trust import overreach

                if fault := overreach(name, option.text_of(value), option, declared, sent):
                    cure = f"needs config={self.name} (--config {self.name})"
                    raise self.error(key, f"{fault}, and that {cure}; name it only if you trust it")
            return self.value(key, value, option)

        options, overridden = declared.options(), set(given)
        if overridden & set(declared.alternatives):
            overridden |= set(declared.alternatives)
        found = {
            name: checked(name, key, value, options[name])
            for name, (key, value) in self.keyed(declared).items()
            if name not in overridden
        }
        rules = HostRules.options()
        hosts = {
            host: {
                name: checked(name, f'hosts."{host}".{name}', value, rules[name])
                for name, value in table.items()
            }
            for host, table in self.table.get("hosts", {}).items()
        }
        return {**found, "hosts": json.dumps(hosts)} if hosts else found

    def value(self, key: str, given: Any, option: Option) -> str:
        text = option.text_of(self.rooted(given, option))
        try:
            if option.separator == "\n":
                text = self.expanded(key, text)
            option.parse(text)
        except ValueError as error:
            raise self.error(key, error) from None
        return text

    def rooted(self, given: Any, option: Option) -> Any:
        """The value, with each path in it starting at the file's folder."""

        def moved(word: Any) -> Any:
            if not isinstance(word, str) or self._folder == Path() or has_scheme(word):
                return word
            if word.startswith("@") and option.separator:
                return f"@{self._folder / os.path.expanduser(word[1:])}"  # noqa: PTH111
            is_path = option.parse in (values.path, listed_files) and word != "-"
            return str(self._folder / os.path.expanduser(word)) if is_path else word  # noqa: PTH111

        return [*map(moved, given)] if isinstance(given, list) else moved(given)

    def expanded(self, key: str, text: str) -> str:
        def variable(match: re.Match[str]) -> str:
            # CI services set a secret that is not there to the empty text.
            if not (value := os.environ.get(match[1], "").strip()):
                raise self.error(
                    key, f"needs the environment variable {match[1]}, which is not set"
                )
            if "\n" in value or "\r" in value:
                raise self.error(key, f"cannot take {match[1]}, which has several lines")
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
                mistake = unknown("key", key, [*options, *others])
                raise RunError(
                    f"{self.name}: {mistake}".replace("key '", f"key '{self._prefix}{place}", 1)
                )
            if fault := _wrong_type(value, options[key]):
                raise self.error(place + key, fault)

    def error(self, key: str, fault: object) -> RunError:
        return RunError(f"{self.name}: {self._prefix}{key} {fault}")


def with_config(
    declared: type[Arguments], given: Mapping[str, Any], other_headers: Table | None = None
) -> Table:
    """The given arguments, and below them those of the config file.

    `other_headers` are those that the starts get besides, by a Scrapy setting.
    """
    if "config" not in declared.options():
        return dict(given)
    config = load_config(given.get("config"))
    return {**config.arguments_for(declared, given, other_headers or {}), **given}


@cache
def load_config(name: str | None) -> Config:
    """`watch` hands a job its part of the file as JSON: in place of a name, or with - by a pipe."""
    if name == "none":
        return Config(name, {})
    if name == "-" or str(name).startswith("{"):
        try:
            return Config("config", json.loads(values.file_text("-") if name == "-" else str(name)))
        except json.JSONDecodeError:
            raise RunError("config is neither a file nor JSON") from None
    paths = (
        [Path(name).expanduser()] if name else [Path("crawlerproj.toml"), Path("pyproject.toml")]
    )
    if (path := next((each for each in paths if name or each.exists()), None)) is None:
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
    config = Config(str(path), {})
    if "tool" in table or path.name == "pyproject.toml":
        ours = config.table_at(config.table_at(table, "tool"), "crawlerproj", "tool.")
        return Config(str(path), ours, path.parent, "tool.crawlerproj.")
    return Config(str(path), table, path.parent)


def _wrong_type(value: object, option: Option) -> str:
    is_switch, is_number = option.parse is values.boolean, option.metavar in _NUMERIC_METAVARS
    wanted = "true or false" if is_switch else "a number or a string" if is_number else "a string"
    if option.separator and isinstance(value, list | dict):
        if isinstance(value, dict) and option.parse is not values.headers:
            return f"must be {wanted}, or a list of them"
        items = value.values() if isinstance(value, dict) else value
        fits = all(
            type(each) is str or (type(each) is int and (is_number or value is not items))
            for each in items
        )
    else:
        fits = type(value) in ((bool,) if is_switch else (str, int, float) if is_number else (str,))
    return "" if fits else f"must be {wanted}" + (", or a list of them" if option.separator else "")
