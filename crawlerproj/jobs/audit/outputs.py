"""audit's row, its text, and the sitemap that it writes."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from string import punctuation
from urllib.parse import quote
from xml.sax.saxutils import escape

from crawlerproj.files import write_whole
from crawlerproj.findings.printer import Check, FindingPrinter, Rule, printer_class
from crawlerproj.items import Row
from crawlerproj.reports.printer import Printer
from crawlerproj.reports.summary import counted
from crawlerproj.rules import audit
from crawlerproj.run.status import Run

RULES = {name: Rule(name, *rule) for name, rule in audit.RULES.items()}
_FIRST_FEW = 5
_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
_URLS_OF_A_SITEMAP = 50_000


@dataclass(slots=True)
class PageRow(Row):
    url: str
    status: int | None
    type: str | None
    bytes: int | None
    seconds: float | None
    depth: int | None
    title: str | None
    description: str | None
    h1: str | None
    lang: str | None
    canonical: str | None
    indexable: bool
    words: int | None
    links_in: int
    links_out: int | None
    problems: str

    def identity(self) -> Hashable:
        return self.url


class ProblemPrinter(Printer[PageRow]):
    """The rows are the inventory. The text is about the findings, which go to another printer."""

    def __init__(self, run: Run, format: str, file_of: Callable[[str], str]) -> None:
        super().__init__(run.console)
        printer = TextPrinter if format == "text" else printer_class(format)
        self.findings = printer(run, Check("audit", "Site audit", RULES, file_of))

    def add(self, row: PageRow) -> None:
        pass

    def finish(self) -> None:
        self.findings.finish()


class TextPrinter(FindingPrinter):
    def finish(self) -> None:
        say = self.console.result
        counts, shown = Counter(row.verdict for row in self.new), Counter[str]()
        for row in self.new:
            shown[name := row.verdict] += 1
            if shown[name] == 1:
                say(f"{name}: {counts[name]:,}{' (fails the run)' * row.is_failing}")
                say(f"  {RULES[name].meaning}. {RULES[name].advice}")
            if shown[name] <= _FIRST_FEW:
                say(f"  {row.url}" + (f" ({row.reason})" if row.reason else ""))
            elif shown[name] == counts[name]:
                say(f"  and {counts[name] - _FIRST_FEW:,} more")
        for row in self.fixed:
            say(f"fixed: {row.url} ({row.reason})")
        known = f", {len(self.known):,} known" if self.known else ""
        say(f"{counted(len(self.pages), 'page')}, {counted(len(self.new), 'problem')}{known}")


def write_sitemap(path: Path, urls: Iterator[str], folder_url: str) -> None:
    """Beyond 50,000 URLs, `path` is the index of parts that will be served from `folder_url`."""
    batches = iter(lambda: [*islice(urls, _URLS_OF_A_SITEMAP)], [])
    first, second = next(batches, []), next(batches, [])
    if not second:
        write_whole(path, _xml("urlset", "url", first), "sitemap")
        return
    parts = []
    for number, batch in enumerate(chain([first, second], batches), 1):
        part = path.with_stem(f"{path.stem}-{number}")
        write_whole(part, _xml("urlset", "url", batch), "sitemap")
        parts.append(folder_url + quote(part.name))
    write_whole(path, _xml("sitemapindex", "sitemap", parts), "sitemap")


def size_of_sitemap(path: Path) -> int:
    """How many URLs it has at least."""
    with suppress(OSError):
        data = path.read_bytes() if path.is_file() else b""
        return max(data.count(b"<url>"), (data.count(b"<sitemap>") - 1) * _URLS_OF_A_SITEMAP)
    return 0


def _xml(root: str, tag: str, urls: Iterable[str]) -> bytes:
    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns="{_NAMESPACE}">\n'
    entries = (f"<{tag}><loc>{escape(quote(url, punctuation))}</loc></{tag}>\n" for url in urls)
    return "".join([head, *entries, f"</{root}>\n"]).encode()
