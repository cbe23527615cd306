"""The measurements that have no peer: rates, memory and start-up."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from timeit import repeat

from benchmarks import servers, sites
from benchmarks.measure import Bench, ours, require
from benchmarks.peers import DOCS, generated, section
from crawlerproj.rules.rurl import scan

RUST_DOCS = Path("/usr/share/doc/rust-doc/html")


def probe(bench: Bench) -> Iterator[str]:
    listing, summary = bench.work / "urls.txt", bench.work / "summary.json"
    command = ours("probe", listing, "--summary", summary, "-O", bench.work / "rows.csv")
    with servers.scripted(generated(bench, 2000)) as url:
        for lines, hosts in ((20_000, 20_000), (1_000_000, 1000)):
            urls = [url.replace("127.0.0.1", host) for host in sites.loopback_hosts(hosts)]
            listing.write_text("".join(f"{urls[n % hosts]}/\n" for n in range(lines)))
            (run,) = bench.in_turn(command, rounds=0 if lines == hosts else 1)
            counts = json.loads(summary.read_text())
            require((counts["rows"], counts["passed"]["page"]) == (lines, hosts), "every line")
            rate = f"{lines / run.seconds:,.0f} URLs/s"
            yield f"probe of {lines:,} lines on {hosts:,} hosts: {run}; {rate}"


def many_hosts(bench: Bench) -> Iterator[str]:
    (root := bench.work / "large").mkdir()
    (root / "large.html").write_text("<p id=a>" + f"<p>{'Some words of it' * 16}\n" * 4096)
    listing, summary = bench.work / "urls.txt", bench.work / "summary.json"
    with servers.scripted(root) as url:
        hosts = sites.loopback_hosts(2500)
        urls = [f"{url.replace('127.0.0.1', host)}/large.html" for host in hosts]
        listing.write_text("\n".join(urls))
        (root / "index.html").write_text("".join(f'<a href="{each}#a">a</a>' for each in urls))
        for job in ("linkcheck", f"{url}/"), ("probe", listing):
            (run,) = bench.in_turn(ours(*job, "--summary", summary), rounds=1)
            require(json.loads(summary.read_text())["bytes"] > 2500 * 1024**2, "every page")
            largest = f"the largest process has {run.largest_process:.0f} MB"
            yield f"{job[0]} of 2,500 hosts with a page of 1 MB each: {run}; {largest}"


def audit(bench: Bench) -> Iterator[str]:
    with servers.nginx(DOCS, bench.work) as url:
        start = f"{url}/index.html"
        mine, check = bench.in_turn(ours("audit", start), ours("linkcheck", start, "--no-external"))
    ratio = mine.seconds / check.seconds
    yield f"audit of the Python docs: {mine}; {ratio:.2f} of linkcheck's time"
    with servers.nginx(generated(bench, 100_000), bench.work) as url:
        command = ours("audit", f"{url}/index.html", "--database", bench.work / "audit.db")
        (large,) = bench.in_turn(command, rounds=1, is_compared=False)
    require(large.lines[-1].startswith("100,000 pages"), "all pages")
    yield f"audit of 100,000 pages, with a database: {large}"


def rust_docs(bench: Bench) -> Iterator[str]:
    (run,) = bench.in_turn(ours("linkcheck", RUST_DOCS, "--all-pages"))
    pages = len(section(run, "Visited web pages:"))
    require(pages >= len([*RUST_DOCS.rglob("*.html")]), "all pages")
    yield f"linkcheck of rust-doc from disk, {pages:,} pages: {run}"


def style_sheet(bench: Bench) -> Iterator[str]:
    (run,) = bench.in_turn(ours("linkcheck", sites.large_style_sheet(bench.work / "styled")))
    require(section(run, "Broken links:") == ["/gone.png, linked from /s.css"], "the broken link")
    yield f"linkcheck of a 9 MB style sheet with one broken link: {run}"


def managers(bench: Bench) -> Iterator[str]:
    """What a user's component costs that has every hook, and does nothing in them."""
    with servers.nginx(generated(bench, 2000), bench.work) as url:
        (listing := bench.work / "urls.txt").write_text(f"{url}/index.html\n" * 30_000)
        for name, job in {
            "DOWNLOADER_MIDDLEWARES": ours("probe", listing),
            "ITEM_PIPELINES": ours("websearch", "-d99", "e", f"{url}/index.html"),
        }.items():
            own, theirs = bench.in_turn(job, (*job, "-s", f'{name}={{"benchmarks.idle.Idle": 1}}'))
            require(len(own.lines) == len(theirs.lines), "the same results")
            more = theirs.seconds / own.seconds - 1
            yield f"{job[3]} with one more of the {name}: {theirs}; without: {own}; {more:+.0%}"


def start_up(bench: Bench) -> Iterator[str]:
    commands = ours("--help"), ours("linkcheck", "--help"), ours("rurls", "nonsense")
    overview, spider, error = bench.in_turn(*commands, rounds=15)
    yield f"--help: {overview}; of a spider: {spider}; bad argument: {error}"


def caps(bench: Bench) -> Iterator[str]:
    with servers.scripted(generated(bench, 2000)) as url:
        paths = ("", "endless", "bomb")
        runs = bench.in_turn(*(ours("rurls", f"{url}/{path}", "-o", "-:csv") for path in paths))
    require(all(run.lines[1].endswith("too-large") for run in runs[1:]), "stopped at the cap")
    small, endless, bomb = (f"{run.megabytes:.0f} MB" for run in runs)
    yield f"peak at the 64 MB cap: endless body {endless}; 1 GB gzip bomb {bomb}; one page {small}"


def archive(bench: Bench) -> Iterator[str]:
    yield from _archive(bench, "nginx", servers.nginx(DOCS, bench.work))
    yield from _archive(bench, "http.server", servers.standard_library(DOCS))


def _archive(bench: Bench, title: str, server: AbstractContextManager[str]) -> Iterator[str]:
    folder, pages = bench.work / "archive", bench.work / "pages"
    with server as url:
        start = f"{url}/index.html"
        jobs = {
            "linkcheck": ours("linkcheck", start, "--no-external"),
            "websearch": ours("websearch", "-d99", "--scope=site", "asyncio.run", start),
            "mirror": ours("mirror", "-u", start, "-d", pages),
        }
        check = jobs["linkcheck"]
        live, kept = bench.in_turn(check, (*check, "--archive", folder), fresh=(None, folder))
        require(live.lines == kept.lines, "the same findings")
        more = kept.seconds / live.seconds - 1
        yield f"linkcheck of the docs on {title}, archived: {kept}; without: {live}; {more:+.0%}"
        for name, job in jobs.items():
            live, again = bench.in_turn(job, (*job, "--replay", folder), fresh=(pages, pages))
            require(live.lines and live.lines == again.lines, "the same results")
            yield f"{name} from that archive: {again}; live: {live}"


def scanner(bench: Bench) -> Iterator[str]:
    def seconds(*texts: bytes) -> float:
        return min(repeat(lambda: [scan(text) for text in texts], number=1, repeat=bench.rounds))

    pages = [path.read_bytes() for path in DOCS.rglob("*.html")]
    speed = sum(map(len, pages)) / seconds(*pages) / 1e6
    yield f"RURL scanner on the Python docs: {speed:,.0f} MB/s"
    line = b"".join(pages).replace(b"\n", b" ")[:5_000_000]
    label = b"a-" * 50_000
    growths = (
        seconds(line * 10) / seconds(line),
        seconds(b"http://" + label * 10) / seconds(b"http://" + label),
    )
    yield "ten times the input: a 50 MB line {:.1f}, 1 MB of a-a-a {:.1f} times the time".format(
        *growths
    )
