"""The arguments of the spiders that check a live site or a built folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import option, path_option, switch
from crawlerproj.arguments.shared import Comparison, CrawlArguments
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.urls import has_scheme, resolve_start


def _format(text: str) -> str:
    if (name := text.strip().lower()) in ("json", "jsonl", "csv", "xml"):
        advice = f"use -O FILE.{name}, or -o -:{name} for standard output"
        raise ValueError(f"{name} is a feed; {advice}")
    return values.choice("text", "lines", "github", "markdown", "junit", "sarif")(text)


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class CheckArguments(CrawlArguments):
    comparison = Comparison(uses_baseline=True)
    # Only linkcheck offers these as arguments.
    external = all_pages = documents = files = cast(Any, None)

    directory: Path | None = path_option("the folder that holds the site")
    start: str | None = option(
        str, None, "the URL of a live site, or a page in the directory (/index.html if left out)"
    )
    site_url: str | None = option(
        values.site_url,
        None,
        "where the directory will be served, or none; by default, what its own pages say",
        metavar="URL",
    )
    clean_urls: bool | None = option(
        values.boolean,
        None,
        "serve /about from about.html; by default, if its host or own URLs do",
    )
    depth: int | None = option(
        values.count, None, "check only the pages within so many links of the start"
    )
    format: str = option(
        _format, "text", "what is printed: text, lines, github, markdown, junit or sarif"
    )
    follow_traps: bool = switch("follow every sort order, calendar and other view of a page")
    ignore: tuple[str, ...] = option(
        values.patterns, "", "skip the links whose target, with its fragment, matches one of these"
    )
    baseline: Path | None = path_option("an earlier feed; only findings that it lacks fail the run")
    update_baseline: bool = switch("create or replace the baseline after a complete run")

    scope: str = CrawlArguments.changed("scope", default="site")
    max_pages: int | None = CrawlArguments.changed(
        "max_pages", help="most pages and style sheets to read; what ends a crawler trap"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.directory and self.start and has_scheme(self.start) and not self.files:
            raise ArgumentError("start is a URL; give it without a directory")
        if not (self.directory or self.files):
            if not self.start:
                others = ", files," if "files" in self.options() else ""
                raise ArgumentError(f"give a directory{others} or a URL as start")
            try:
                self.override("start", resolve_start(self.start))
            except ValueError as error:
                raise ArgumentError(f"start {error}") from None
        if self.update_baseline and not self.baseline:
            raise ArgumentError("update_baseline needs baseline=FILE")
        if self.starts_on_disk:
            self.override("follow_traps", True)  # Files are never endless.

    @classmethod
    def from_words(cls, words: Sequence[str]) -> dict[str, str]:
        is_url = len(words) == 1 and has_scheme(words[0])
        return {"start": words[0]} if is_url else super().from_words(words)

    @property
    def max_depth(self) -> int:
        return super().max_depth + 1  # The links of the last pages are checked too.

    @property
    def start_urls(self) -> tuple[str, ...]:
        return (self.start,) if self.start and self.directory is None else ()

    @property
    def inputs(self) -> tuple[str, ...]:
        return (str(self.directory.resolve()),) if self.directory else self.start_urls

    @property
    def starts_on_disk(self) -> bool:
        return self.directory is not None

    @property
    def subject(self) -> str:
        return str(self.directory) if self.directory else super().subject

    def paths(self) -> Iterator[tuple[str, Path]]:
        yield from super().paths()
        if self.directory:
            yield "start page", self.directory / (self.start or "index.html").lstrip("/")
