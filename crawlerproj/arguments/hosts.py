"""The rules that hold for one host alone."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import Declared, option
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.urls import split_url


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HostRules(Declared):
    """One entry of `hosts`."""

    name: str = option(str, None, "")
    headers: tuple[tuple[str, str], ...] = option(values.headers, "", "", separator="\n")
    per_host: int | None = option(values.integer(1), None, "", metavar="N")
    delay: float | None = option(values.seconds, None, "", metavar="SECONDS")
    robots: str | None = option(values.choice("obey", "head", "ignore"), None, "")
    accept: frozenset[int] = option(values.statuses, "", "", metavar="STATUS", separator=",")

    def __str__(self) -> str:
        return self.name


def host_name(text: str) -> str:
    try:
        if not set(text) & set("/*@?#") and ":" not in text.rpartition("]")[2]:
            return split_url(f"http://{text}/")[0].host
    except ValueError:
        pass
    raise ValueError("is not a host name; it takes no scheme, port or wildcard")


class Hosts(tuple[HostRules, ...]):
    text = ""
    """The JSON that it was read from."""


def hosts(text: str) -> Hosts:
    try:
        tables = json.loads(text or "{}")
        if not all(isinstance(each, Mapping) for each in (tables, *tables.values())):
            raise TypeError
        rules = Hosts(
            HostRules.parse({**each, "name": host_name(name)}) for name, each in tables.items()
        )
    except (json.JSONDecodeError, TypeError, AttributeError):
        raise ValueError("is not a JSON object with an object for each host") from None
    except ArgumentError as error:
        raise ValueError(f"has a mistake: {error}") from None
    rules.text = text
    return rules
