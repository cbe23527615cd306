"""What a page costs the coordinator and a worker of a cluster, and what a second node gains."""

import os
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from benchmarks import servers, sites
from benchmarks.measure import Bench, Command, ours, require
from benchmarks.peers import DOCS
from tests.support.ray_cluster import RayCluster, descendants

_TICK = 1 / os.sysconf("SC_CLK_TCK")


def cluster(bench: Bench) -> Iterator[str]:
    """The costs are those of 90,000 further pages, so that start-up drops out."""
    with closing(RayCluster(0, 1)) as ray:
        for job in ("linkcheck",), ("websearch", "-d99", sites.NEEDLE):
            costs = []
            for digits in (4, 5):
                with servers.nginx(
                    bench.work, bench.work, rules=sites.numbered_pages(digits)
                ) as url:
                    command = ours(*job, f"{url}/index.html", "--cluster", ray.address)
                    costs.append(_seconds_by_part(command, ray))
            each = {part: (costs[1][part] - costs[0][part]) / 90_000 * 1e6 for part in costs[1]}
            figures = ", ".join(f"{part} {cost:.0f}" for part, cost in each.items())
            yield f"{job[0]} on a cluster, in µs of processor time for each page: {figures}"


def two_nodes(bench: Bench) -> Iterator[str]:
    """Each node is pinned to a core. The coordinator and the server may run on any."""
    port, hosts, runs = servers.free_port(), [f"127.0.0.{n}" for n in range(2, 34)], []
    listen = " ".join(f"listen {host}:{port};" for host in hosts)
    urls = [f"http://{host}:{port}/library/stdtypes.html?{n}" for n in range(20) for host in hosts]
    for nodes in (1, 2):
        with (
            closing(RayCluster(0, *[1] * nodes)) as ray,
            servers.nginx(DOCS, bench.work, port, listen),
        ):
            for raylet, core in zip(ray.raylets[1:], sorted(os.sched_getaffinity(0)), strict=False):
                for pid in (raylet, *descendants(raylet)):
                    for thread in Path(f"/proc/{pid}/task").glob("*"):
                        os.sched_setaffinity(int(thread.name), {core})
            search = ours("websearch", "-l", "--text", "bytearray", *urls, "--cluster", ray.address)
            runs += bench.in_turn(("env", *(f"{k}={v}" for k, v in ray.env.items()), *search))
        require(len(runs[-1].lines) == len(urls), "all pages")
    one, two = (each.seconds for each in runs)
    times = f"one node {one:.3g} s, two {two:.3g} s"
    yield f"websearch of {len(urls)} large pages: {times}; {one / two:.2f} times as fast"


def _seconds_by_part(command: Command, ray: RayCluster) -> Counter[str]:
    last: dict[int, tuple[str, float]] = {}
    arguments = [*map(str, command)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=os.environ | ray.env) as crawl:
        while crawl.poll() is None:
            parts = {"coordinator": [crawl.pid], "its relay": descendants(crawl.pid)}
            parts["worker"] = [
                pid
                for actor, _ in ray.workers(ray.raylets[1])
                for pid in (actor, *descendants(actor))
            ]
            for part, pids in parts.items():
                for pid in pids:
                    with suppress(OSError):
                        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                        last[pid] = part, (int(fields[11]) + int(fields[12])) * _TICK
            time.sleep(0.1)
    require(crawl.returncode in (0, 1), "the crawl is complete")
    ray.wait_until_idle()
    seconds: Counter[str] = Counter()
    for part, spent in last.values():
        seconds[part] += spent
    return seconds
