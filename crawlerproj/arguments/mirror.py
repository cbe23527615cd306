from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import option, path_option, switch
from crawlerproj.arguments.shared import Comparison, CrawlArguments
from crawlerproj.errors import ArgumentError


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class MirrorArguments(CrawlArguments):
    """docs/mirror.md explains these."""

    spider = "mirror"
    purpose = "save a site's HTML pages, breadth first"
    usage = "-u URL -d DIRECTORY [-c COUNT] [-safe] [-slow]"
    examples = (
        "-u https://example.com/ -d pages -c 100",
        "-u https://example.com/docs/ -d copy --scope directory --browsable",
        "-u https://example.com/ -d text --markdown --documents",
    )
    positional = ()
    comparison = Comparison(compares_text=True)

    start: tuple[str, ...] = option(
        values.web_urls, None, "the URLs to start from", flags=("-u",), required=True
    )
    directory: Path = path_option("where the pages go", metavar="DIR", flags=("-d",), required=True)
    browsable: bool = switch(
        "make a copy that works from disk, with the files that its pages load", "-k"
    )
    markdown: bool = switch("save each page's main content as Markdown")
    select: str | None = option(
        values.selector, None, "with markdown, save only this part of each page", metavar="CSS"
    )
    documents: bool = switch("also save PDF, Office and text files, and follow their links")
    depth: int | None = option(values.count, None, "most links from a start URL")
    follow_traps: bool = switch("follow every sort order, calendar and other view of a page")
    safe: bool = switch("insist on robots=obey, which is the default", "-safe")
    slow: bool = switch("one request at a time, a second apart", "-slow")
    overwrite: bool = switch("replace the pages that the directory's index lists")

    scope: str = CrawlArguments.changed("scope", default="site")
    max_pages: int = CrawlArguments.changed(
        "max_pages", default="10000", help="how many pages to save", flags=("-c",)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.safe and self.robots == "ignore":
            raise ArgumentError("safe and robots=ignore contradict each other")
        if self.archive and self.archive.resolve() == self.directory.resolve():
            raise ArgumentError("archive and directory must be different folders")
        if self.markdown and self.browsable:
            raise ArgumentError("give either markdown or browsable")
        if self.select and not self.markdown:
            raise ArgumentError("select needs markdown=true")
        if self.slow:
            self.override("concurrency", 1)
            self.override("delay", max(self.delay, 1.0))

    @property
    def limits_all_hosts_as_one(self) -> bool:
        return self.slow

    @property
    def start_urls(self) -> tuple[str, ...]:
        return self.start

    def paths(self) -> Iterator[tuple[str, Path]]:
        yield from super().paths()
        yield "mirror's index", self.directory / "index.jsonl"
