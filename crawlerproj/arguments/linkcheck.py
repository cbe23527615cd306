import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.arguments.check import CheckArguments
from crawlerproj.arguments.declare import option, path_option, switch
from crawlerproj.arguments.file_lists import Listed, listed_files
from crawlerproj.errors import ArgumentError
from crawlerproj.inputs.dialects import DIALECTS
from crawlerproj.inputs.formats import BY_MEDIA_TYPE, SOURCE_TYPES, UNKNOWN, type_by_name
from crawlerproj.rules.urls import has_scheme

_OFFLINE_HINT = "use --no-external (external=false), which is the default for files on disk"
_HINTS = {
    **dict.fromkeys(("base", "base_url", "remap", "swap_urls"), "use --site-url (site_url)"),
    **dict.fromkeys(("offline", "disable_external"), _OFFLINE_HINT),
    **dict.fromkeys(("include_fragments", "check_internal_hash"), "anchors are always checked"),
    **dict.fromkeys(("fallback_extensions", "assume_extension"), "use --clean-urls"),
    **dict.fromkeys(("exclude_path", "ignore_files"), "use --ignore-in"),
    **dict.fromkeys(("cache", "max_cache_age"), "use --archive DIR --max-age 1d"),
    "root_dir": "name the directory itself; for files, / is the repository's root",
    "ignore_urls": "use --ignore",
    "ignore_status_codes": "use --accept",
    "max_concurrency": "use --concurrency",
    "timeout": "use --max-seconds",
    "insecure": "use --no-verify-tls",
}


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class LinkcheckArguments(CheckArguments):
    """docs/linkcheck.md explains these."""

    spider = "linkcheck"
    purpose = "find broken links and anchors on a live site, in a directory or in Markdown files"
    usage = "DIRECTORY [START] | URL | FILE..."
    examples = (
        "build/html",
        "https://example.com/ --quiet -O findings.csv",
        "README.md docs --external --fix",
        "build/html --against old/html --format lines",
    )
    positional = alternatives = ("directory", "start", "files")
    hints = _HINTS

    files: tuple[Listed, ...] | None = option(
        listed_files,
        None,
        "Markdown, notebook or HTML files, or URLs; @FILE and - read a list of them",
        separator=" ",
    )
    sources: Path | None = path_option(
        "place findings in this folder's Markdown, reST or AsciiDoc files",
        metavar="DIR",
    )
    dialect: str = option(
        values.choice("auto", "github", *DIALECTS),
        "auto",
        f"whose rules source files follow: auto, github, {', '.join(DIALECTS)}",
        metavar="NAME",
    )
    external: bool | None = option(
        values.boolean,
        None,
        "check links that leave the site; on by default for a URL, off for files on disk",
    )
    all_pages: bool = switch(
        "also start from every HTML file in the directory, or every URL of the site's sitemaps"
    )
    documents: bool = switch("also check the links in and into PDF, Office and plain text files")
    quiet: bool = switch("leave out the visited pages", "-q")
    ignore_in: tuple[str, ...] = option(
        values.patterns, "", "skip the links on the pages that match one of these"
    )
    accept: frozenset[int] = option(
        values.statuses, "", "statuses that count as fine, such as 403,500-504"
    )
    fail_on: frozenset[str] = option(
        values.names("broken", "broken-anchor", "unsure", "redirected", "orphan", "skipped"),
        "broken,broken-anchor",
        "the verdicts that fail the run, or none",
        metavar="VERDICT",
        separator=",",
    )
    warn_external: bool = switch("report findings outside the site, but never fail on them")
    max_age: float | None = option(
        values.duration,
        None,
        "with archive, do not ask for an outside URL that was fine this recently, such as 1d",
        metavar="AGE",
    )
    fix: bool = switch("apply the safe suggestions to the files")
    diff: bool = switch("print what fix would do, as a patch")
    against: Path | None = path_option(
        "an earlier folder, archive, sitemap or list of URLs, whose pages and anchors must remain",
        metavar="OLD",
    )
    redirect_map: Path | None = path_option(
        "write the moves that against finds as _redirects lines"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.files:
            if self.directory or self.start:
                raise ArgumentError("give either files, or a directory or a start")
            for each in () if self.documents else self.files:
                is_read = type_by_name(each.name) in (UNKNOWN, *BY_MEDIA_TYPE)
                if not (is_read or each.is_url) and Path(each.name).is_file():
                    advice = "leave it out, or give documents=true"
                    raise ArgumentError(f"files holds {each}, whose format is not read; {advice}")
        for name, needed, is_there in (
            ("max_age", "archive=DIR", self.archive),
            ("redirect_map", "against=OLD", self.against),
            ("fix", "files on disk, or sources=DIR", self.starts_on_disk or self.sources),
            ("diff", "files on disk, or sources=DIR", self.starts_on_disk or self.sources),
        ):
            if getattr(self, name) and not is_there:
                raise ArgumentError(f"{name} needs {needed}")
        if self.against and re.match("https?:/", str(self.against)):
            advice = "crawl that site with archive=DIR first"
            raise ArgumentError(f"against takes a file or folder; {advice}")
        if (self.fix or self.diff) and self.render != "none" and not self.sources:
            raise ArgumentError("fix and diff cannot change rendered pages; give sources=DIR")
        if self.files:
            self.override("sources", None)  # Findings already point into these files.
        if self.external is None:
            self.override("external", not self.starts_on_disk)

    @classmethod
    def from_words(cls, words: Sequence[str]) -> dict[str, str]:
        if words and not (len(words) == 1 and has_scheme(words[0])) and _are_files(words):
            return {"files": cls.options()["files"].text_of(words)}
        return super().from_words(words)

    @classmethod
    def ask_for_missing(cls, given: dict[str, str]) -> dict[str, str]:
        if given.keys() & set(cls.alternatives):
            return given
        if not (directory := _ask("Enter directory: ")):
            return given
        if has_scheme(directory):
            return {**given, "start": directory}
        return {**given, "directory": directory, "start": _ask("Enter starting web page URI: ")}

    @property
    def start_urls(self) -> tuple[str, ...]:
        if self.files:
            return tuple(each.name for each in self.files if each.is_url)
        return super().start_urls

    @property
    def inputs(self) -> tuple[str, ...]:
        if self.files:
            return tuple(each.name for each in self.files)
        return super().inputs

    @property
    def starts_on_disk(self) -> bool:
        return super().starts_on_disk or not all(each.is_url for each in self.files or ())

    @property
    def subject(self) -> str:
        if self.files:
            first, *others = self.files
            return f"{Listed(first.name)}" + (f" and {len(others):,} more" if others else "")
        return super().subject

    def paths(self) -> Iterator[tuple[str, Path]]:
        yield from super().paths()
        for each in self.files or ():
            if not each.is_url:
                yield "file to check", Path(each.name)

    def _link_bounds(self) -> Iterator[str]:
        yield from super()._link_bounds()
        yield f"Links that leave it were {'checked once' if self.external else 'not checked'}."
        if not (self.all_pages or self.files):
            yield "Pages that no link reaches were not read."


def _are_files(words: Sequence[str]) -> bool:
    """Whether the words are files to check, and not a directory and its start page."""
    if any(type_by_name(word) in SOURCE_TYPES and not Path(word).is_dir() for word in words):
        return True
    is_second_folder = len(words) == 2 and Path(words[1]).is_dir()
    if len(words) > 2 or (is_second_folder and not Path("/".join(words)).exists()):
        return True
    first = Path(words[0])
    is_list = words[0] == "-" or words[0].startswith("@")
    return not first.is_dir() and (is_list or has_scheme(words[0]) or first.is_file())


def _ask(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (sys.stdin.isatty() and answer.endswith("\n")):
        print(file=sys.stderr)  # No terminal has echoed a line break.
    return answer.strip().removeprefix("\ufeff")
