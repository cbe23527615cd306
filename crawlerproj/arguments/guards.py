"""The arguments that the guards read. They hold for any Scrapy spider, as settings."""

import json
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import Declared, option, path_option, switch
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.credential_names import is_user_name
from crawlerproj.rules.urls import split_url

_ROBOTS_MODE = values.choice("obey", "head", "ignore")


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class HostRules(Declared):
    """The rules for one host: an entry of `hosts`."""

    name: str = option(str, None, "")
    headers: tuple[tuple[str, str], ...] = option(values.headers, "", "")
    per_host: int | None = option(values.positive_count, None, "")
    delay: float | None = option(values.seconds, None, "")
    robots: str | None = option(_ROBOTS_MODE, None, "")
    accept: frozenset[int] = option(values.statuses, "", "")

    def __str__(self) -> str:
        return self.name


def host_name(text: str) -> str:
    try:
        if not set(text) & set("/*@?#") and ":" not in text.rpartition("]")[2]:
            return split_url(f"http://{text}/").origin.host
    except ValueError:
        pass
    raise ValueError("is not a host name; it takes no scheme, port or wildcard")


class Hosts(tuple[HostRules, ...]):
    text = ""
    """The JSON that it was read from."""


def hosts(text: str) -> Hosts:
    try:
        tables = json.loads(text or "{}")
        if not all(isinstance(each, dict) for each in (tables, *tables.values())):
            raise TypeError
        rules = Hosts(HostRules.parse({**tables[name], "name": host_name(name)}) for name in tables)
    except (json.JSONDecodeError, TypeError, AttributeError):
        raise ValueError("is not a JSON object with an object for each host") from None
    except ArgumentError as error:
        raise ValueError(f"has a mistake: {error}") from None
    rules.text = text
    return rules


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class GuardArguments(Declared):
    """The limits that the middlewares and the network enforce."""

    robots: str = option(
        _ROBOTS_MODE,
        "obey",
        "obey: follow robots.txt and its Crawl-delay; head: fetch only from hosts that have no "
        "robots.txt; ignore",
        metavar="MODE",
    )
    unique: frozenset[str] = option(
        values.uniqueness,
        "none",
        "contact each host name, each address or both for one URL only: none, host, ip or host,ip",
        metavar="WHAT",
        separator=",",
    )
    max_bytes: int = option(values.size, "64MB", "largest response, counted after decompression")
    max_seconds: float = option(
        values.positive_seconds, "60", "longest attempt, from connecting to the last byte"
    )
    concurrency: int = option(values.positive_count, "64", "most requests in flight")
    per_host: int = option(values.positive_count, "4", "most requests in flight to one host")
    delay: float = option(values.seconds, "0", "least seconds between two requests to a host")
    headers: tuple[tuple[str, str], ...] = option(
        values.headers,
        "",
        "'Name: value' lines, or @FILE that holds them, sent to the start URLs' origins only",
        flags=("-H",),
    )
    allow_private: bool = switch("let links lead to loopback, private and link-local addresses")
    allow_actions: tuple[str, ...] = option(
        values.patterns,
        "",
        "with credentials, also request the links that match one of these and may change something",
    )
    verify_tls: bool = option(
        values.boolean, "true", "check certificates; SSL_CERT_FILE names a private CA"
    )
    client_cert: Path | None = path_option("a PEM certificate to show to the start URLs' origins")
    client_key: Path | None = path_option("its private key, unless the same file holds that")
    hosts: Hosts = option(
        hosts, "", "the config file's [hosts] tables, as a JSON object", metavar="JSON"
    )

    def robots_for(self, host: str) -> str:
        return next((each.robots for each in self.hosts if each.name == host), None) or self.robots

    def named_secrets(self) -> list[tuple[str, str]]:
        """Each header, and each other value that may be a secret, with a name to judge it by."""
        of_environment = values.FROM_THE_ENVIRONMENT.difference(self.user_names())
        return [*_all_headers(self), *(("secret", value) for value in sorted(of_environment))]

    def user_names(self) -> list[str]:
        """User names are not masked, because they are no secrets and pages are full of them."""
        return [value for name, value in _all_headers(self) if is_user_name(name, value)]


def _all_headers(guards: GuardArguments) -> list[tuple[str, str]]:
    return [*guards.headers, *(header for host in guards.hosts for header in host.headers)]
