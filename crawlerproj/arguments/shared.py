"""The arguments that every spider takes, and those of every spider that follows links."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import option, path_option, switch
from crawlerproj.arguments.guards import GuardArguments
from crawlerproj.errors import ArgumentError, Exit, RunError
from crawlerproj.rules.credential_names import is_password_name, is_user_name
from crawlerproj.rules.urls import redacted_url

if TYPE_CHECKING:
    from crawlerproj.rules.cookies import Cookie

_NEEDS_A_FRAGMENT = re.compile(r"[^\[|(#]*#(?![?*{])(?:[^|(]|\([^()]*\))*")
_SCOPES = {
    "web": "to any site",
    "site": "within the site",
    "directory": "within the start's folder",
}


class Comparison(NamedTuple):
    """How `watch` compares a spider's rows between nights. By default, by URL and error."""

    uses_baseline: bool = False
    """The rows are findings, and the spider itself marks those that its baseline lacks."""
    text_column: str = ""
    """Rows are compared by URL and this column. A page that cannot be read keeps its rows."""
    first_row: str = ""
    """What to call the first row, if an error in it means that the run has failed."""
    compares_text: bool = False
    """The text of each page is compared, or the part that `select` names."""
    findings_setting: str = ""
    """The setting that names a file for the findings, as `LinkRow`s, if the feed has other rows."""


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class Arguments(GuardArguments):
    """What all our spiders take. A subclass must supply `spider` and `start_urls`."""

    spider: ClassVar[str]
    purpose: ClassVar[str] = ""
    usage: ClassVar[str] = ""
    examples: ClassVar[tuple[str, ...]] = ()
    positional: ClassVar[tuple[str, ...] | None] = None
    alternatives: ClassVar[tuple[str, ...]] = ()
    """They say what to crawl, so one on the command line replaces them all in the config file."""
    bad_argument_status: ClassVar[int] = Exit.FAILED
    comparison: ClassVar[Comparison] = Comparison()

    max_pages: int | None = option(
        values.positive_count, "100000", "most URLs to fetch; what ends a crawler trap"
    )
    include: tuple[str, ...] = option(
        values.patterns, "", "fetch only URLs that match one of these regular expressions"
    )
    exclude: tuple[str, ...] = option(
        values.patterns,
        "",
        "fetch no URL that matches one of these regular expressions, or of those in @FILE",
    )
    archive: Path | None = path_option(
        "keep every response in this folder; the same command then resumes or refreshes",
        metavar="DIR",
    )
    keep: int | None = option(
        values.positive_count, None, "keep only so many of the archive's last crawls"
    )
    resume: bool | None = option(
        values.boolean,
        None,
        "go on with the archive's unfinished crawl; by default, unless it is idle for 12 hours",
    )
    cluster: str | None = option(
        values.cluster_address,
        None,
        "fetch, parse and render on this Ray cluster: HOST:PORT, or auto for the local one",
        metavar="ADDRESS",
    )
    summary: Path | None = path_option("write a JSON summary")
    report: Path | None = path_option("write an HTML report")

    config: str | None = option(
        str,
        None,
        "a TOML file of arguments, or none; by default crawlerproj.toml or pyproject.toml",
        metavar="FILE",
    )

    def __post_init__(self) -> None:
        for name in self.options():
            if isinstance(template := getattr(self, name), Path):
                self.override(name, values.expand_path(template, self.spider))
        for pattern in (*self.include, *self.exclude):
            if _NEEDS_A_FRAGMENT.fullmatch(pattern):
                raise ArgumentError(
                    f"include and exclude see no #fragment, so '{pattern}' can never match; "
                    "linkcheck's ignore does see it"
                )
        for name in ("resume", "keep"):
            if getattr(self, name) and self.archive is None:
                raise ArgumentError(f"{name} needs archive=DIR")

    def override(self, name: str, value: object) -> None:
        """Replaces a value that depends on other arguments or on settings, or that is steered."""
        object.__setattr__(self, name, value)

    @classmethod
    def positional_names(cls) -> tuple[str, ...]:
        """The console command's bare words: `positional`, or else the required arguments."""
        required = tuple(name for name, each in cls.options().items() if each.required)
        return required if cls.positional is None else cls.positional

    @classmethod
    def from_words(cls, words: Sequence[str]) -> dict[str, str]:
        """Names the bare words. If the last name is a list of URLs, it takes all that remain."""
        names = cls.positional_names()
        given, rest = dict(zip(names, words, strict=False)), words[len(names) - 1 :]
        if names and rest and cls.options()[names[-1]].parse is values.web_urls:
            given[names[-1]] = " ".join(word.strip().replace(" ", "%20") for word in rest)
        elif len(words) > len(names):
            raise ArgumentError(f"unexpected argument '{words[len(names)]}'")
        return given

    @classmethod
    def ask_for_missing(cls, given: dict[str, str]) -> dict[str, str]:
        """The console command may prompt for what was left out."""
        return given

    @property
    def start_urls(self) -> tuple[str, ...]:
        """The URLs that the user named, with any credentials still in them."""
        raise NotImplementedError

    @property
    def inputs(self) -> tuple[str, ...]:
        """What the job starts from. Runs with the same inputs are runs of the same job."""
        return self.start_urls

    @property
    def subject(self) -> str:
        """What was crawled, in a few words."""
        first, *others = self.start_urls
        return redacted_url(first) + (f" and {len(others):,} more" if others else "")

    @property
    def limits_all_hosts_as_one(self) -> bool:
        return False

    @property
    def starts_on_disk(self) -> bool:
        return False

    def implied_settings(self) -> dict[str, object]:
        """The Scrapy settings that follow from a spider's own arguments."""
        return {}

    def bounds(self) -> Iterator[str]:
        """Sentences for the report that say what these arguments left out of the crawl."""
        yield from self._link_bounds()
        is_rendered = getattr(self, "render", "none") != "none"
        yield "Pages were read after their scripts ran." if is_rendered else "Scripts were not run."
        if self.robots == "ignore":
            yield "robots.txt was ignored."
        if not self.verify_tls:
            yield "Certificates were not checked."

    def _link_bounds(self) -> Iterator[str]:
        yield "No link or redirect was followed."


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class CrawlArguments(Arguments):
    """The further arguments of the spiders that follow links."""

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
    replay: Path | None = path_option(
        "crawl this archive folder or WARC file instead of the network", metavar="PATH"
    )
    cookies: Path | None = path_option("a cookies.txt, as browsers and curl export it")
    login: str | None = option(
        values.web_url, None, "the page whose form is filled in before the crawl", metavar="URL"
    )
    login_data: tuple[tuple[str, str], ...] = option(
        values.form_fields,
        "",
        "the name=value lines for that form",
        metavar="@FILE",
        separator="\n",
    )
    strip_params: tuple[str, ...] = option(
        values.parameter_names,
        "default",
        "parameters to remove from URLs, or none; default stands for session and tracking ones",
        metavar="NAME",
        separator=",",
    )
    interactive: bool = switch("watch and steer the crawl in a full-screen window")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.archive and self.replay:
            raise ArgumentError("give either archive or replay")
        if bool(self.login) != bool(self.login_data):
            raise ArgumentError("login and login_data need each other")

    @property
    def max_depth(self) -> int:
        """The deepest level that is fetched."""
        depth: int | None = getattr(self, "depth", None)
        return sys.maxsize if depth is None else depth

    @property
    def stripped_params(self) -> tuple[str, ...] | None:
        """The parameters to remove from URLs, or None if the spider never changes a URL."""
        return self.strip_params

    @cached_property
    def session_cookies(self) -> "tuple[Cookie, ...]":
        """Raises RunError. The cookies are kept, since a cluster's nodes do not have the file."""
        if self.cookies is None:
            return ()
        from crawlerproj.rules.cookies import read_cookies

        try:
            return read_cookies(values.lines_of(values.file_text(str(self.cookies))))
        except ValueError as error:
            named = "" if str(error).startswith("file ") else f"{self.cookies} "
            raise RunError(f"cookies {named}{error}") from None

    def named_secrets(self) -> list[tuple[str, str]]:
        """Passwords are found by name here. The login adds those in its form's password fields."""
        passwords = [value for name, value in self.login_data if is_password_name(name)]
        return [*super().named_secrets(), *(("password", value) for value in passwords)]

    def user_names(self) -> list[str]:
        names = [value for name, value in self.login_data if is_user_name(name)]
        return [*super().user_names(), *names]

    def _link_bounds(self) -> Iterator[str]:
        depth = getattr(self, "depth", None)
        reach = "" if depth is None else f", to depth {depth}"
        followed = f"Links were followed {_SCOPES[self.scope]}{reach}."
        yield "No link was followed." if depth == 0 else followed
