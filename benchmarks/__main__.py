"""`make bench`, or `python -m benchmarks [--rounds N] [--earlier PYTHON] [NAME...]`."""

import argparse
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import calls, cluster, growth, peers, scale, text
from benchmarks.measure import Bench

BENCHMARKS = {
    each.__name__: each
    for each in (
        peers.docs_over_http,
        peers.docs_from_disk,
        scale.audit,
        scale.rust_docs,
        scale.style_sheet,
        peers.websearch,
        peers.small_pages_from_disk,
        peers.markdown,
        peers.mirror,
        peers.browsable,
        peers.rurls,
        text.text,
        text.large_search,
        scale.probe,
        scale.many_hosts,
        growth.growth,
        growth.million_pages,
        growth.ten_million_lines,
        cluster.cluster,
        cluster.two_nodes,
        calls.calls,
        scale.managers,
        scale.start_up,
        scale.caps,
        scale.archive,
        scale.scanner,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--earlier", metavar="PYTHON", help="also run the release installed there")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    given = parser.parse_args()
    if unknown := set(given.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark {unknown.pop()}")
    folders = [str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"]
    os.environ["PATH"] = os.pathsep.join(folders)
    if not (
        peers.DOCS.exists()
        and scale.RUST_DOCS.exists()
        and all(map(shutil.which, ("nginx", "wget", "wget2", "time")))
    ):
        sys.exit("first run: apt-get install nginx-light wget wget2 python3.11-doc rust-doc time")
    with TemporaryDirectory(prefix="crawlerproj-bench-") as work:
        bench = Bench(Path(work), given.rounds, given.earlier)
        for name in given.names or BENCHMARKS:
            for line in BENCHMARKS[name](bench):
                print(line, flush=True)


if __name__ == "__main__":
    main()
