"""Runs commands in turn, and gives the median time and the peak memory of each."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.memory import Peaks

Command = tuple[object, ...]


@dataclass
class Measured:
    seconds: float
    megabytes: float
    largest_process: float
    output: Path
    status: int = 0
    earlier_seconds: float = 0

    @property
    def lines(self) -> list[str]:
        return self.output.read_text().splitlines()

    def __str__(self) -> str:
        text = f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"
        if earlier := self.earlier_seconds:
            text += f" (earlier {earlier:.3g} s: {earlier / self.seconds:.2f} times its speed)"
        return text


def ours(*words: object) -> Command:
    return sys.executable, "-m", "crawlerproj", *words


def stock(*words: object) -> Command:
    return sys.executable, "-m", "benchmarks.stock_spiders", *words


def require(condition: object, what: str) -> None:
    if not condition:
        sys.exit(f"the benchmark is void, because this does not hold: {what}")


class Bench:
    def __init__(self, work: Path, rounds: int, earlier: str | None) -> None:
        """`earlier` is the Python of another release, which then runs our commands too."""
        self.earlier = earlier
        self.work = work
        self.rounds = rounds

    def in_turn(
        self,
        *commands: Command,
        fresh: tuple[Path | None, ...] = (),
        rounds: int = 0,
        is_compared: bool = True,
    ) -> list[Measured]:
        """`fresh` names for each command a folder to remove before it runs."""
        runs: list[list[Measured]] = [[] for _ in commands]
        earlier: list[list[float]] = [[] for _ in commands]

        def run(index: int, command: Command) -> Measured:
            if fresh and (folder := fresh[index]):
                shutil.rmtree(folder, ignore_errors=True)
            return _run(command, self.work / f"output{index}")

        for _ in range(rounds or self.rounds):
            for index, command in enumerate(commands):
                old = None
                if self.earlier and is_compared and command[:3] == ours():
                    old = run(index, (self.earlier, "-P", *command[1:]))
                runs[index].append(new := run(index, command))
                if old and old.status == new.status:  # Or else that release lacks the feature.
                    earlier[index].append(old.seconds)
        return [
            Measured(
                median(run.seconds for run in each),
                max(run.megabytes for run in each),
                max(run.largest_process for run in each),
                each[-1].output,
                each[-1].status,
                median(before or [0]),
            )
            for each, before in zip(runs, earlier, strict=True)
        ]


def _run(command: Command, output: Path) -> Measured:
    # A child's peak starts from its parent's size, so GNU time stands between as a small parent.
    peak = output.with_suffix(".peak")
    timed = ["time", "--quiet", "--format=%M", f"--output={peak}", *map(str, command)]
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    with output.open("wb") as stdout:
        started = perf_counter()
        process = subprocess.Popen(timed, stdout=stdout, stderr=subprocess.DEVNULL, env=environment)
        with closing(Peaks(process.pid)) as peaks:
            process.wait()
            seconds = perf_counter() - started
    largest = int(peak.read_text().split()[-1])
    return Measured(
        seconds, peaks.total(largest) / 1024, largest / 1024, output, process.returncode
    )
