"""The arguments that every spider takes, and those of every spider that follows links."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import Declared, option
from crawlerproj.errors import ArgumentError, Exit


@dataclass(frozen=True, kw_only=True)
class Arguments(Declared):
    spider: ClassVar[str]
    purpose: ClassVar[str]
    usage: ClassVar[str]
    examples: ClassVar[tuple[str, ...]]
    positional: ClassVar[tuple[str, ...]]
    """The arguments that the console command takes as bare words."""
    bad_argument_status: ClassVar[int] = Exit.FAILED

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
    max_pages: int | None = option(
        values.integer(1), "100000", "most URLs to fetch; what ends a crawler trap", metavar="N"
    )
    concurrency: int = option(values.integer(1), "64", "most requests in flight", metavar="N")
    per_host: int = option(
        values.integer(1), "4", "most requests in flight to one host", metavar="N"
    )
    delay: float = option(
        values.seconds, "0", "least seconds between two requests to a host", metavar="SECONDS"
    )
    include: tuple[str, ...] = option(
        values.patterns,
        "",
        "fetch only URLs that match one of these regular expressions",
        metavar="REGEX",
        separator=" ",
    )
    exclude: tuple[str, ...] = option(
        values.patterns,
        "",
        "fetch no URL that matches one of these regular expressions",
        metavar="REGEX",
        separator=" ",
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
    verify_tls: bool = option(
        values.boolean, "true", "check certificates; SSL_CERT_FILE names a private CA"
    )
    archive: Path | None = option(
        values.path,
        None,
        "keep every response in this folder; the same command then resumes or refreshes",
        metavar="DIR",
    )
    summary: Path | None = option(values.path, None, "write a JSON summary", metavar="FILE")
    report: Path | None = option(values.path, None, "write an HTML report", metavar="FILE")

    def __post_init__(self) -> None:
        for name in self.options():
            if isinstance(template := getattr(self, name), Path):
                self._settle(name, values.expand_path(template, self.spider))

    def _settle(self, name: str, value: object) -> None:
        """Fix a value that depends on other arguments, while the instance is being made."""
        object.__setattr__(self, name, value)

    @classmethod
    def from_words(cls, words: Sequence[str]) -> dict[str, str]:
        """Name the console command's bare words."""
        if len(words) > len(cls.positional):
            raise ArgumentError(f"unexpected argument '{words[len(cls.positional)]}'")
        return dict(zip(cls.positional, words, strict=False))

    @classmethod
    def ask_for_missing(cls, given: dict[str, str]) -> dict[str, str]:
        """The console command may prompt for what was left out."""
        return given

    @property
    def start_urls(self) -> tuple[str, ...]:
        """The URLs that the user named, with any credentials still in them."""
        raise NotImplementedError

    @property
    def sources(self) -> tuple[str, ...]:
        """What the job starts from. Runs with the same sources are runs of the same job."""
        return self.start_urls

    @property
    def replay_path(self) -> Path | None:
        return None

    @property
    def starts_on_disk(self) -> bool:
        return False

    @property
    def accepts_compression(self) -> bool:
        return True

    @property
    def paces_all_hosts_as_one(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class CrawlArguments(Arguments):
    scope: str = option(
        values.choice("web", "site", "directory"),
        "web",
        "where links are followed: web, site or directory",
        metavar="SCOPE",
    )
    render: str = option(
        values.choice("none", "splash", "browser"),
        "none",
        "read HTML pages after their scripts ran: none, splash or browser",
        metavar="ENGINE",
    )
    replay: Path | None = option(
        values.path,
        None,
        "crawl this archive folder or WARC file instead of the network",
        metavar="PATH",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.archive and self.replay:
            raise ArgumentError("give either archive or replay")

    @property
    def replay_path(self) -> Path | None:
        return self.replay
