"""How an argument is declared, and how text from a user becomes a checked dataclass."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from crawlerproj.errors import ArgumentError

SCRAPYD_NAMES = ("_job", "_version")


@dataclass(frozen=True)
class Option:
    """One argument: how it is read, and how it is shown."""

    parse: Callable[[str], Any]
    """Raises ValueError with the words that follow the argument's name in the message."""
    default: str | None
    """As a user would type it."""
    help: str
    metavar: str = ""
    flags: tuple[str, ...] = ()
    """Console spellings besides `--the-name`."""
    separator: str | None = None
    """Joins the values of a repeated console flag."""
    required: bool = False

    def value_of(self, given: object) -> Any:
        return self.parse(self.text_of(given))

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
    return Option(parse, default, help, **more).field()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Declared:
    """A set of arguments. Each field is made by `option`.

    Subclasses have a docstring and no `eq` or `repr`, since making those slows every start.
    """

    hints: ClassVar[Mapping[str, str]] = {}
    """What to use in place of the names that other tools have."""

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
            if name not in cls.options() and name not in SCRAPYD_NAMES:
                raise unknown("argument", name, cls.options(), cls.hints)

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        cls.check_names(given)
        options = cls.options()
        values = {
            name: _parse_argument(name, options[name], value)
            for name, value in given.items()
            if name in options and value is not None
        }
        for name, declared in options.items():
            if declared.required and values.get(name) in (None, ()):
                raise ArgumentError(f"{name} is required")
        return cls(**values)


def unknown(
    kind: str, name: str, known: Iterable[str], hints: Mapping[str, str] | None = None
) -> ArgumentError:
    if hint := (hints or {}).get(name.lstrip("-").replace("-", "_")):
        return ArgumentError(f"unknown {kind} '{name}'; {hint}")
    from difflib import get_close_matches

    by_lower_case = {each.lower(): each for each in known}
    nearest = by_lower_case[get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0)[0]]
    return ArgumentError(f"unknown {kind} '{name}'; did you mean '{nearest}'?")


def _parse_argument(name: str, declared: Option, given: object) -> Any:
    try:
        return declared.value_of(given)
    except ValueError as error:
        raise ArgumentError(f"{name} {error}") from None
