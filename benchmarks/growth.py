"""How time and memory grow with the size of a job."""

import json
from collections.abc import Iterator
from itertools import cycle, islice

from benchmarks import servers, sites
from benchmarks.measure import Bench, Measured, ours, require
from benchmarks.peers import generated, section


def _bytes_for_each(small: Measured, large: Measured, more: int) -> str:
    return f"{(large.largest_process - small.largest_process) * 1024**2 / more:.0f} bytes"


def growth(bench: Bench) -> Iterator[str]:
    runs = []
    for pages in (10_000, 100_000):
        with servers.nginx(generated(bench, pages), bench.work) as url:
            command = ours("linkcheck", f"{url}/index.html")
            runs += bench.in_turn(command, rounds=0 if pages == 10_000 else 1)
        require(len(section(runs[-1], "Visited web pages:")) == pages, "all pages")
    small, large = runs
    ratio = large.seconds / small.seconds
    yield f"linkcheck of 100,000 pages: {large}; of 10,000: {small}; {ratio:.1f} times the time"


def million_pages(bench: Bench) -> Iterator[str]:
    runs = []
    for digits in (5, 6):
        with servers.nginx(bench.work, bench.work, rules=sites.numbered_pages(digits)) as url:
            command = ours("linkcheck", f"{url}/index.html", "--max-pages=2000000")
            runs += bench.in_turn(command, rounds=1, is_compared=False)
        require(len(section(runs[-1], "Visited web pages:")) == 10**digits, "all pages")
    small, large = runs
    yield (
        f"linkcheck of 1,000,000 pages: {large}; of 100,000: {small}; "
        f"{large.seconds / small.seconds:.1f} times the time; the main process takes "
        f"{_bytes_for_each(small, large, 900_000)} for each further page"
    )


def ten_million_lines(bench: Bench) -> Iterator[str]:
    listing, summary = bench.work / "urls.txt", bench.work / "summary.json"
    command = ours("probe", listing, "--summary", summary, "-O", bench.work / "rows.csv")
    with servers.scripted(generated(bench, 2000)) as url:
        lines = [f"{url.replace('127.0.0.1', host)}/\n" for host in sites.loopback_hosts(1000)]
        with listing.open("w") as file:
            file.writelines(islice(cycle(lines), 10_000_000))
        (run,) = bench.in_turn(command, rounds=1, is_compared=False)
    require(json.loads(summary.read_text())["rows"] == 10_000_000, "every line")
    yield f"probe of 10,000,000 lines on 1,000 hosts: {run}"
