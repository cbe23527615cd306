"""The arguments that the guards read. They hold for any Scrapy spider, as settings."""

from dataclasses import dataclass
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import Declared, option
from crawlerproj.arguments.hosts import Hosts, hosts
from crawlerproj.rules.credential_names import is_user_name


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GuardArguments(Declared):
    """The limits that the middlewares and the network keep."""

    robots: str = option(
        values.choice("obey", "head", "ignore"),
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
    max_bytes: int = option(
        values.size, "64MB", "largest response, counted after decompression", metavar="SIZE"
    )
    max_seconds: float = option(
        values.positive_seconds,
        "60",
        "longest attempt, from connecting to the last byte",
        metavar="SECONDS",
    )
    concurrency: int = option(values.integer(1), "64", "most requests in flight", metavar="N")
    per_host: int = option(
        values.integer(1), "4", "most requests in flight to one host", metavar="N"
    )
    delay: float = option(
        values.seconds, "0", "least seconds between two requests to a host", metavar="SECONDS"
    )
    headers: tuple[tuple[str, str], ...] = option(
        values.headers,
        "",
        "'Name: value' lines, or @FILE that holds them, sent to the start URLs' origins only",
        metavar="LINE",
        flags=("-H",),
        separator="\n",
    )
    allow_private: bool = option(
        values.boolean, "false", "let links lead to loopback, private and link-local addresses"
    )
    allow_actions: tuple[str, ...] = option(
        values.patterns,
        "",
        "with credentials, also request the links that match one of these and may change something",
        metavar="REGEX",
        separator=" ",
    )
    verify_tls: bool = option(
        values.boolean, "true", "check certificates; SSL_CERT_FILE names a private CA"
    )
    client_cert: Path | None = option(
        values.path, None, "a PEM certificate to show to the start URLs' origins", metavar="FILE"
    )
    client_key: Path | None = option(
        values.path, None, "its private key, unless the same file holds that", metavar="FILE"
    )
    hosts: Hosts = option(
        hosts, "", "the config file's [hosts] tables, as a JSON object", metavar="JSON"
    )

    def robots_for(self, host: str) -> str:
        return next((each.robots for each in self.hosts if each.name == host), None) or self.robots

    def named_secrets(self) -> list[tuple[str, str]]:
        """Each header, and each other value that may be a secret, with a name to judge it by."""
        of_hosts = [header for host in self.hosts for header in host.headers]
        of_environment = values.FROM_THE_ENVIRONMENT.difference(self.user_names())
        return [*self.headers, *of_hosts, *(("secret", value) for value in sorted(of_environment))]

    def user_names(self) -> list[str]:
        """They are no secrets, and pages are full of them."""
        of_hosts = [header for host in self.hosts for header in host.headers]
        return [value for name, value in (*self.headers, *of_hosts) if is_user_name(name, value)]
