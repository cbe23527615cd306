"""The comparisons with other tools. Each checks that both sides did the same work."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import takewhile
from pathlib import Path

from benchmarks import servers, sites
from benchmarks.measure import Bench, Measured, ours, require, stock

DOCS = Path("/usr/share/doc/python3.11/html")


def generated(bench: Bench, pages: int) -> Path:
    root = bench.work / f"site{pages}"
    return root if root.exists() else sites.linked_site(root, pages)


def section(report: Measured, heading: str) -> list[str]:
    lines = report.lines
    after = lines[lines.index(heading) + 1 :] if heading in lines else []
    return [line.strip() for line in takewhile(lambda line: line.startswith(" "), after)]


def _versus(work: str, mine: Measured, name: str, peer: Measured) -> str:
    ratio = peer.seconds / mine.seconds
    verdict = f"{ratio:.1f} times as fast" if ratio > 1.1 else f"{1 / ratio:.2f} of its time"
    return f"{work}: {mine}; {name}: {peer}; {verdict}"


def _lychee(root: Path) -> tuple[object, ...]:
    options = ("--offline", "--include-fragments", "--no-progress", "--format=json")
    return "lychee", *options, "--root-dir", root, f"{root}/**/*.html"


def _lychee_errors(result: Measured, root: Path) -> set[str]:
    by_source = json.loads(result.output.read_text())["error_map"].values()
    return {error["url"].removeprefix(root.as_uri()) for errors in by_source for error in errors}


def docs_over_http(bench: Bench) -> Iterator[str]:
    with servers.nginx(DOCS, bench.work) as url:
        start = f"{url}/index.html"
        check = ours("linkcheck", start, "--no-external")
        mine, with_feed, peer = bench.in_turn(
            check, (*check, "-O", bench.work / "rows.json"), stock("walk", start)
        )
    require(set(section(mine, "Visited web pages:")) == set(peer.lines), "the same pages")
    yield _versus("linkcheck of the Python docs over HTTP", mine, "stock CrawlSpider", peer)
    yield _versus("the same with a JSON feed", with_feed, "stock CrawlSpider", peer)


def docs_from_disk(bench: Bench) -> Iterator[str]:
    mine, peer = bench.in_turn(ours("linkcheck", DOCS, "--all-pages"), _lychee(DOCS))
    findings = section(mine, "Broken links:") + section(mine, "Broken anchors:")
    found = {line.partition(",")[0] for line in findings}
    theirs = _lychee_errors(peer, DOCS)
    require(len(section(mine, "Visited web pages:")) == len([*DOCS.rglob("*.html")]), "all pages")
    require(found and found <= theirs, "lychee finds what we find")
    require(all(url in found or url.partition("#")[0] in found for url in theirs), "and no more")
    yield _versus("linkcheck of the Python docs from disk", mine, "lychee", peer)


def websearch(bench: Bench) -> Iterator[str]:
    summary = bench.work / "summary.json"
    with servers.nginx(generated(bench, 5000), bench.work) as url:
        start = f"{url}/index.html"
        search = ours("websearch", "-d99", sites.NEEDLE, start, "--summary", summary)
        mine, peer = bench.in_turn(search, stock("walk", start))
    fetched = json.loads(summary.read_text())["outcomes"]["fetched"]
    require((fetched, len(set(peer.lines)), len(mine.lines)) == (5000, 5000, 50), "all pages")
    yield _versus("websearch of 5,000 pages", mine, "stock CrawlSpider", peer)


def small_pages_from_disk(bench: Bench) -> Iterator[str]:
    root = generated(bench, 5000)
    mine, peer = bench.in_turn(ours("linkcheck", root), _lychee(root))
    require(len(section(mine, "Visited web pages:")) == 5000, "all pages")
    require(json.loads(peer.output.read_text())["total"] == 5000 * sites.LINKS, "all links")
    require(not section(mine, "Broken links:") and not _lychee_errors(peer, root), "no findings")
    yield _versus("linkcheck of 5,000 small pages from disk", mine, "lychee", peer)


def markdown(bench: Bench) -> Iterator[str]:
    root = sites.markdown_tree(bench.work / "markdown", 5000)
    lychee = "lychee", "--offline", "--include-fragments", "--no-progress", root
    mine, peer = bench.in_turn(ours("linkcheck", root), lychee)
    require(len(section(mine, "Visited web pages:")) == 5000, "every file")
    require(len(section(mine, "Broken anchors:")) == 1, "the one missing anchor")
    require(" 1 Error" in peer.output.read_text(), "lychee finds it too")
    yield _versus("linkcheck of 5,000 Markdown files", mine, "lychee", peer)


def mirror(bench: Bench) -> Iterator[str]:
    mine, peer = _mirror(bench, servers.scripted(generated(bench, 2000), 0.05), 2000)
    yield _versus("mirror of 2,000 pages of 50 ms each", mine, "wget2", peer)
    small, large = (
        _mirror(bench, servers.nginx(generated(bench, pages), bench.work), pages)
        for pages in (2000, 10_000)
    )
    yield _versus("mirror of 2,000 pages with no delay", small[0], "wget2", small[1])
    yield _versus("mirror of 10,000 pages with no delay", large[0], "wget2", large[1])
    costs = ((b.seconds - a.seconds) / 8000 * 1e6 for a, b in zip(small, large, strict=True))
    yield "each further page: {:.0f} µs; wget2: {:.0f} µs".format(*costs)


def _mirror(bench: Bench, server: AbstractContextManager[str], pages: int) -> list[Measured]:
    folders = bench.work / "ours", bench.work / "theirs"
    with server as url:
        start = f"{url}/index.html"
        runs = bench.in_turn(
            ours("mirror", "-u", start, "-d", folders[0], "--per-host=8"),
            ("wget2", "--no-config", "-qr", "-l0", "--max-threads=8", "-P", folders[1], start),
            fresh=folders,
        )
    require([len([*each.rglob("*.html")]) for each in folders] == [pages, pages], "all pages")
    return runs


def browsable(bench: Bench) -> Iterator[str]:
    mine, theirs = bench.work / "copy", bench.work / "their-copy"
    for title, server, peer in (
        ("from nginx", servers.nginx(DOCS, bench.work), ("wget",)),
        ("at 50 ms a request", servers.scripted(DOCS, 0.05), ("wget2", "--max-threads=8")),
    ):
        with server as url:
            job = ours("mirror", "-k", "-u", f"{url}/index.html", "-d", mine, "--per-host=8")
            other = *peer, "-q", "-mkpE", "-nH", "-P", theirs, f"{url}/index.html"
            runs = bench.in_turn(job, other, fresh=(mine, theirs))
        pages = [len([*folder.rglob("*.html")]) for folder in (mine, theirs)]
        require(pages[0] >= pages[1] > 500, "the same pages")
        yield _versus(f"a browsable copy of the Python docs {title}", runs[0], peer[0], runs[1])


def rurls(bench: Bench) -> Iterator[str]:
    port = servers.free_port()
    root = sites.rurl_site(bench.work / "rurls", f"http://127.0.0.1:{port}")
    with servers.nginx(root, bench.work, port) as url:
        mine, peer = bench.in_turn(ours("rurls", f"{url}/", 3), stock("rurls", f"{url}/", 3))
    require(len(mine.lines) == len(set(mine.lines)) == 9871, "each of the site's URLs once")
    # By timing, the peer loses a few URLs whose page it first met by a longer path.
    require(len(peer.lines) > 9800 and set(peer.lines) <= set(mine.lines), "nearly the same URLs")
    yield _versus("rurls at depth 3 over 4,971 resources", mine, "plain Scrapy", peer)
