"""How well and how fast a site becomes Markdown, and how well and how fast it is searched."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from time import perf_counter

import pyromark

from benchmarks import peers, scale, servers, sites
from benchmarks.measure import Bench, ours, require
from crawlerproj.jobs.websearch.readers import visible_text
from crawlerproj.rules.links import parse_html
from crawlerproj.search.index import search


def _shingles(html: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", visible_text(parse_html(html).root))
    return Counter(tuple(words[at : at + 4]) for at in range(max(1, len(words) - 3)))


def _f1(markdown: str, html: str) -> float:
    found = _shingles(pyromark.html(markdown, options=pyromark.Options.ENABLE_TABLES))
    true = _shingles(html)
    return 2 * (found & true).total() / (found.total() + true.total())


def _without_main_marks(source: Path, root: Path) -> dict[str, str]:
    """Returns each page's real main element."""
    mains = {}
    for path in source.rglob("*.html"):
        html, name = path.read_text(), str(path.relative_to(source))
        if main := parse_html(html).css_first("main, [role=main]"):
            mains[name] = main.html
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(re.sub(r'(?<=<)main\b|(?<=</)main\b|role="main"', "div", html))
    return mains


def text(bench: Bench) -> Iterator[str]:
    from trafilatura import extract

    for title, source in (
        ("the Python docs", peers.DOCS),
        ("the Rust book", scale.RUST_DOCS / "book"),
    ):
        root, copy = bench.work / f"bare-{source.name}", bench.work / f"text-{source.name}"
        mains = _without_main_marks(source, root)
        with servers.nginx(root, bench.work) as url:
            command = ours("mirror", "-u", f"{url}/index.html", "-d", copy, "--markdown")
            (mine,) = bench.in_turn(command, fresh=(copy,))
        files = {line.split()[1].removeprefix(f"{url}/"): line.split()[0] for line in mine.lines}
        names = sorted(files.keys() & mains.keys())
        require(len(names) > 100, "most pages")
        texts = [(copy / files[name]).read_text().split("---\n", 2)[2] for name in names]
        started, options = perf_counter(), {"output_format": "markdown", "include_links": True}
        theirs = [extract((root / name).read_text(), **options) or "" for name in names]
        seconds, truths = perf_counter() - started, [mains[name] for name in names]
        yield (
            f"{title} as Markdown, {len(names)} pages: F1 {fmean(map(_f1, texts, truths)):.3f}, "
            f"{mine}; trafilatura: F1 {fmean(map(_f1, theirs, truths)):.3f}, {seconds:.3g} s"
        )
    yield _module_search(bench.work / f"text-{peers.DOCS.name}")


def _module_search(copy: Path) -> str:
    index = (peers.DOCS / "py-modindex.html").read_text()
    modules = re.findall(r'href="([^"#]+)#module-([\w.]+)"', index)
    found = sum(
        any(hit.url.endswith(f"/{page}") for hit in search(copy, [name], 3))
        for page, name in modules
    )
    return f"search finds {found} of {len(modules)} modules' pages among the first three"


def large_search(bench: Bench) -> Iterator[str]:
    for pages in (10_000, 100_000):
        copy, root = bench.work / f"large{pages}", peers.generated(bench, pages)
        with servers.nginx(root, bench.work) as url:
            command = ours(
                "mirror", "-u", f"{url}/index.html", "-d", copy, "--markdown", "-c", pages
            )
            (saved,) = bench.in_turn(command, rounds=1)
        with (copy / "index.jsonl").open() as index:
            require(sum(1 for _ in map(json.loads, index)) == pages, "all pages")
        common = Counter(re.findall(r"[a-z]{4,}", (copy / "index.md").read_text())).most_common(1)
        (indexed,) = bench.in_turn(ours("search", copy, sites.NEEDLE), rounds=1)
        rare, usual = bench.in_turn(
            *(ours("search", copy, each) for each in (sites.NEEDLE, common[0][0]))
        )
        require(len(rare.lines) == len(usual.lines) == 10, "ten pages")
        yield (
            f"{pages:,} pages: as Markdown {saved}; indexed {indexed}; "
            f"a rare word {rare}; the commonest word {usual}"
        )
