"""probe's funnel and timings."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from crawlerproj.jobs.probe.funnel import Funnel
from crawlerproj.jobs.probe.rows import ProbeRow
from crawlerproj.store.queue import Queue

STEP_TIMES = {
    "dns_ms": "DNS",
    "robots_connect_ms": "robots connect",
    "robots_load_ms": "robots load",
    "connect_ms": "page connect",
    "load_ms": "page load",
    "parse_ms": "parse",
}


class Stage(NamedTuple):
    name: str
    passed: int
    dropped: list[tuple[str, int]]
    """By reason, the most common first."""


class Timing(NamedTuple):
    step: str
    samples: int
    median: int
    p95: int
    longest: int


class Stages(NamedTuple):
    listed: int
    funnel: list[Stage]
    timings: list[Timing]
    lines: list[str]


def stages_of(rows: Queue[ProbeRow], seconds: float, robots_mode: str) -> Stages:
    funnel = Funnel()
    dropped: defaultdict[str, Counter[str]] = defaultdict(Counter)
    times: dict[str, Counter[int]] = {column: Counter() for column in STEP_TIMES}
    for row in rows:
        funnel.add(row)
        if row.error:
            dropped[row.stage][row.error] += 1
        for column, counts in times.items():
            if (time := getattr(row, column)) is not None:
                counts[time] += 1
    stages = [Stage(name, n, dropped[name].most_common()) for name, n in funnel.passed().items()]
    _, *lines = funnel.lines(seconds, robots_mode)  # The first is the funnel in words.
    timings = [_timing(STEP_TIMES[column], counts) for column, counts in times.items() if counts]
    return Stages(len(rows), stages, timings, lines)


def _timing(step: str, counts: Counter[int]) -> Timing:
    times = sorted(counts)
    ranks = [*accumulate(counts[time] for time in times)]
    median, p95 = (times[bisect_left(ranks, ceil(ranks[-1] * share))] for share in (0.5, 0.95))
    return Timing(step, ranks[-1], median, p95, times[-1])
