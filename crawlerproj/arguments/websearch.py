from dataclasses import dataclass

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import option, switch
from crawlerproj.arguments.shared import Comparison, CrawlArguments
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.patterns import compile_pattern


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class WebsearchArguments(CrawlArguments):
    """docs/websearch.md explains these."""

    spider = "websearch"
    purpose = "print the lines of web pages that contain PATTERN"
    usage = "[-i] [-l] [-v] [-d=N] PATTERN URL [URL...]"
    examples = (
        "-i -d=2 'free software' https://example.com/",
        "-l -E --scope site -d 9 'TODO|FIXME' https://example.com/",
    )
    comparison = Comparison(text_column="line")

    pattern: str = option(str, None, "the fixed string to look for", required=True)
    urls: tuple[str, ...] = option(values.web_urls, None, "the pages to start from", required=True)
    depth: int = option(values.count, "0", "most links from a start URL", flags=("-d",))
    ignore_case: bool = switch("ignore letter case", "-i")
    list_urls: bool = switch("print each matching URL once, without its lines", "-l")
    invert: bool = switch(
        "print the lines that do not match; with -l, the URLs with no matching line", "-v"
    )
    regex: bool = switch("the pattern is an RE2 regular expression", "-E")
    line_numbers: bool = switch("print line numbers", "-n")
    text: bool = switch("search what a reader sees, without tags, comments and scripts")
    select: str | None = option(
        values.selector, None, "search only this part of each HTML page", metavar="CSS"
    )
    documents: bool = switch("also search PDF, Office, OpenDocument and plain text files")
    encoded: str = option(
        values.choice("decode", "skip"),
        "decode",
        "decode compressed replies, or ask for none and skip those that come",
        metavar="MODE",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if "\n" in self.pattern or "\r" in self.pattern:
            raise ArgumentError("pattern holds a line break, which no line can match")
        if self.regex:
            try:
                compile_pattern(self.pattern)
            except ValueError as error:
                raise ArgumentError(f"pattern {error}") from None

    @property
    def start_urls(self) -> tuple[str, ...]:
        return self.urls

    def implied_settings(self) -> dict[str, object]:
        return {"COMPRESSION_ENABLED": False} if self.encoded == "skip" else {}
