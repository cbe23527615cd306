import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import option
from crawlerproj.arguments.shared import CrawlArguments
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.urls import has_scheme, resolve_start


@dataclass(frozen=True, kw_only=True)
class LinkcheckArguments(CrawlArguments):
    spider = "linkcheck"
    purpose = "find broken links and anchors in a directory or on a live site"
    usage = "DIRECTORY [START] | URL"
    examples = (
        "build/html",
        "https://example.com/ --quiet -O findings.csv",
        "build/html /start.html --all-pages --format lines",
    )
    positional = ("directory", "start")

    directory: Path | None = option(values.path, None, "the folder that holds the site")
    start: str | None = option(
        str, None, "the URL of a live site, or a page in the directory (/index.html if left out)"
    )
    external: bool | None = option(
        values.boolean,
        None,
        "check links that leave the site; on by default for a URL, off for a directory",
    )
    all_pages: bool = option(
        values.boolean,
        "false",
        "also start from every HTML file in the directory, or every URL of the site's sitemaps",
    )
    format: str = option(
        values.choice("text", "lines", "junit", "sarif"),
        "text",
        "what is printed: text, lines, junit or sarif",
    )
    quiet: bool = option(values.boolean, "false", "leave out the visited pages", flags=("-q",))
    baseline: Path | None = option(
        values.path,
        None,
        "an earlier feed; only findings that it lacks fail the run",
        metavar="FILE",
    )
    update_baseline: bool = option(
        values.boolean, "false", "create or replace the baseline after a complete run"
    )

    scope: str = CrawlArguments.changed("scope", default="site")
    max_pages: int | None = CrawlArguments.changed(
        "max_pages", help="most pages and style sheets to read; what ends a crawler trap"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.directory is None:
            if not self.start:
                raise ArgumentError("give a directory, or a URL as start")
            try:
                self.settle("start", resolve_start(self.start))
            except ValueError as error:
                raise ArgumentError(f"start {error}") from None
        elif self.start and has_scheme(self.start):
            raise ArgumentError("start is a URL; give it without a directory")
        if self.update_baseline and self.baseline is None:
            raise ArgumentError("update_baseline needs baseline=FILE")
        if self.external is None:
            self.settle("external", self.directory is None)

    @classmethod
    def from_words(cls, words: Sequence[str]) -> dict[str, str]:
        if words and has_scheme(words[0]):
            if words[1:]:
                raise ArgumentError(f"unexpected argument '{words[1]}'")
            return {"start": words[0]}
        return super().from_words(words)

    @classmethod
    def ask_for_missing(cls, given: dict[str, str]) -> dict[str, str]:
        if "directory" in given or "start" in given:
            return given
        if not (directory := _ask("Enter directory: ")):
            return given
        if has_scheme(directory):
            return {**given, "start": directory}
        return {**given, "directory": directory, "start": _ask("Enter starting web page URI: ")}

    @property
    def start_urls(self) -> tuple[str, ...]:
        return (self.start,) if self.start and self.directory is None else ()

    @property
    def sources(self) -> tuple[str, ...]:
        return (str(self.directory.resolve()),) if self.directory else self.start_urls

    @property
    def starts_on_disk(self) -> bool:
        return self.directory is not None

    @property
    def subject(self) -> str:
        return str(self.directory) if self.directory else super().subject

    def _link_bounds(self) -> Iterator[str]:
        yield from super()._link_bounds()
        yield f"Links that leave it were {'checked once' if self.external else 'not checked'}."
        if not self.all_pages:
            yield "Pages that no link reaches were not read."


def _ask(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (sys.stdin.isatty() and answer.endswith("\n")):
        print(file=sys.stderr)  # No echo has ended the line.
    return answer.strip().removeprefix("\ufeff")
