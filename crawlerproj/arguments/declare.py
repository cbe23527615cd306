"""How an argument is declared, and how text from a user becomes a checked dataclass."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from crawlerproj.arguments import values
from crawlerproj.errors import ArgumentError, RunError

_SCRAPYD_NAMES = ("_job", "_version")
# What an option with one of these parsers need not say again.
_OPTION_DEFAULTS: dict[object, dict[str, Any]] = {
    values.count: {"metavar": "N"},
    values.positive_count: {"metavar": "N"},
    values.seconds: {"metavar": "SECONDS"},
    values.positive_seconds: {"metavar": "SECONDS"},
    values.size: {"metavar": "SIZE"},
    values.patterns: {"metavar": "REGEX", "separator": " "},
    values.web_urls: {"metavar": "URL", "separator": " "},
    values.statuses: {"metavar": "STATUS", "separator": ","},
    values.headers: {"metavar": "LINE", "separator": "\n"},
}


@dataclass(frozen=True)
class Option:
    """One argument: how it is read, and how it is shown."""

    parse: Callable[[str], Any]
    """Raises ValueError. The user sees the argument's name, and then the error's text."""
    default: str | None
    """The default value, as a user would type it."""
    help: str
    metavar: str = ""
    flags: tuple[str, ...] = ()
    """Console spellings besides `--the-name`."""
    separator: str | None = None
    """Joins the values of a repeated console flag."""
    required: bool = False

    @property
    def is_switch(self) -> bool:
        return self.parse is values.boolean

    def value_of(self, given: object, name: str, error: type[RunError] = ArgumentError) -> Any:
        try:
            return self.parse(self.text_of(given))
        except ValueError as cause:
            raise error(f"{name} {cause}") from None

    def text_of(self, given: object) -> str:
        """Settings, config files and Python callers may give numbers, lists and dicts too."""
        if isinstance(given, Mapping):
            if self.metavar == "JSON":
                return json.dumps(dict(given))
            given = [f"{name}: {value}" for name, value in given.items()]
        if isinstance(given, list | tuple):
            # In a text of several lines each line is one value, so a value may hold a space.
            if self.separator == " ":
                return "".join(f"{each}\n" for each in given)
            return (self.separator or " ").join(map(str, given))
        return f"{given:f}".removesuffix(".000000") if isinstance(given, float) else str(given)

    def field(self) -> Any:
        default = None if self.default is None else self.parse(self.default)
        return field(default=default, metadata={"option": self}, repr=False)


def option(parse: Callable[[str], Any], default: str | None, help: str, **more: Any) -> Any:
    return Option(parse, default, help, **_OPTION_DEFAULTS.get(parse, {}) | more).field()


def path_option(help: str, metavar: str = "FILE", **more: Any) -> Any:
    return option(values.path, None, help, metavar=metavar, **more)


def switch(help: str, *flags: str) -> Any:
    """A boolean option that is off by default."""
    return option(values.boolean, "false", help, flags=flags)


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class Declared:
    """A set of arguments. Each field is made by `option`.

    Subclasses have a docstring and no `init`, `eq` or `repr`, since making those slows a start.
    """

    hints: ClassVar[Mapping[str, str]] = {}
    """Advice for a user who types another tool's option, by that option's name."""

    def __init__(self, **parsed: Any) -> None:
        vars(self).update(parsed)
        self.__post_init__()

    def __post_init__(self) -> None:
        """Checks the arguments against one another. Raises ArgumentError."""

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {each.name: each.metadata["option"] for each in fields(cls)}

    def paths(self) -> Iterator[tuple[str, Path]]:
        """Each path that the run reads or writes, with the name of its argument."""
        for name in self.options():
            if isinstance(path := getattr(self, name), Path):
                yield name, Path("/dev/stdin") if str(path) == "-" else path

    @classmethod
    def changed(cls, name: str, **changes: Any) -> Any:
        """An inherited argument with another default, help text or flag."""
        return replace(cls.options()[name], **changes).field()

    @classmethod
    def check_names(cls, names: Iterable[str]) -> None:
        for name in names:
            if name not in cls.options() and name not in _SCRAPYD_NAMES:
                raise unknown("argument", name, cls.options(), cls.hints)

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        cls.check_names(given)
        options = cls.options()
        parsed = {
            name: options[name].value_of(value, name)
            for name, value in given.items()
            if name in options and value is not None
        }
        for name, declared in options.items():
            if declared.required and parsed.get(name) in (None, ()):
                raise ArgumentError(f"{name} is required")
        return cls(**parsed)


def unknown(
    kind: str, name: str, known: Iterable[str], hints: Mapping[str, str] = {}, prefix: str = ""
) -> ArgumentError:
    if hint := hints.get(name.lstrip("-").replace("-", "_")):
        return ArgumentError(f"unknown {kind} '{name}'; {hint}")
    from difflib import get_close_matches

    by_lower_case = {each.lower(): each for each in known}
    nearest = by_lower_case[get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0)[0]]
    return ArgumentError(f"unknown {kind} '{prefix}{name}'; did you mean '{nearest}'?")
