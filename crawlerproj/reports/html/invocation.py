"""What the run was asked to do."""

from crawlerproj.arguments.shared import Arguments
from crawlerproj.rules.urls import MASK, typed_url

_MOST_VALUES = 50
_CHANGE_NO_RESULT = ("report", "summary", "config", "cluster")


def chosen_arguments(given: Arguments) -> dict[str, str]:
    """Those that differ from their defaults."""
    chosen = {}
    for name, option in given.options().items():
        default = None if option.default is None else option.parse(option.default)
        if (value := getattr(given, name)) != default and name not in _CHANGE_NO_RESULT:
            if name == "headers":
                value = ", ".join(f"{header}: {MASK}" for header, _ in given.headers)
            elif name in ("login", "login_data"):
                value = MASK if name == "login_data" else typed_url(value)
            chosen[name] = _text(value, given)
    return chosen


def _text(value: object, given: Arguments) -> str:
    match value:
        case bool():
            return str(value).lower()
        case tuple() if not hasattr(value, "_fields"):
            return " ".join(_text(each, given) for each in value[:_MOST_VALUES]) + " …" * (
                len(value) > _MOST_VALUES
            )
        case frozenset():
            return ",".join(sorted(map(str, value))) or "none"
        case _:
            return typed_url(str(value)) if value in given.start_urls else str(value)
