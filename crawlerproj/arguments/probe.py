from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.arguments.declare import option, path_option
from crawlerproj.arguments.shared import Arguments
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.urls import has_scheme


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class ProbeArguments(Arguments):
    """docs/probe.md explains these."""

    spider = "probe"
    purpose = "take a URL list through unique-host, DNS, unique-IP, robots and page stages"
    usage = "[THREADS] FILE | URL"
    examples = ("https://example.com/", "200 urls.txt -O results.csv")
    positional = alternatives = ("file", "url")

    file: Path | None = path_option("the list of URLs; - is standard input")
    url: str | None = option(str, None, "one URL, instead of a list")

    robots: str = Arguments.changed("robots", default="head")
    unique: frozenset[str] = Arguments.changed("unique", default="host,ip")
    max_bytes: int = Arguments.changed("max_bytes", default="2MB")
    max_seconds: float = Arguments.changed("max_seconds", default="10")
    max_pages: int | None = Arguments.changed("max_pages", default=None, help="most lines to probe")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.file is None) == (self.url is None):
            raise ArgumentError("give either a file or a url")

    @classmethod
    def from_words(cls, words: Sequence[str]) -> dict[str, str]:
        if len(words) > 2:
            raise ArgumentError(f"unexpected argument '{words[2]}'")
        named = {"concurrency": words[0]} if len(words) == 2 else {}
        if words:
            named["url" if has_scheme(words[-1]) else "file"] = words[-1]
        return named

    @property
    def start_urls(self) -> tuple[str, ...]:
        return () if self.url is None else (self.url,)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (str(self.file.resolve()),) if self.file else self.start_urls

    @property
    def subject(self) -> str:
        if self.file is None:
            return super().subject
        return "standard input" if str(self.file) == "-" else str(self.file)
