"""Runs the real commands in a process of their own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

PROJECT = Path(__file__).parents[2]
STUB_DNS = ("-s", "DNS_LOOKUP=tests.support.dns.lookup")
SHORT_PAUSES = ("-s", "BACK_OFF_SECONDS=0.02", "-s", "GIVE_UP_SECONDS=4")
NO_RETRIES = ("-s", "RETRY_ENABLED=0")
TIMEOUT = 120


def environment(**more):
    inherited = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    return {**inherited, "PYTHONPATH": str(PROJECT), **{k: str(v) for k, v in more.items()}}


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    rows: list | None = None
    summary: dict | None = None

    @property
    def lines(self):
        return self.stdout.split("\n")[:-1]

    def column(self, name, key="url"):
        return {row[key]: row[name] for row in self.rows}


class Runner:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = count()

    def __call__(self, spider, *arguments, **options):
        """The console command, with a feed and a summary that are read back and must add up."""
        number = next(self._numbers)
        feed, summary = (self.folder / f".run{number}.{kind}" for kind in ("jsonl", "json"))
        result = self.plain(spider, "-O", feed, "--summary", summary, *arguments, **options)
        if summary.exists():
            result.rows = read_rows(feed)
            result.summary = json.loads(summary.read_text())
            assert result.summary["exit_status"] == result.status
            assert sum(result.summary["outcomes"].values()) == result.summary["accepted"]
        return result

    def plain(self, spider, *arguments, **options):
        return self.program("crawlerproj", spider, *STUB_DNS, *SHORT_PAUSES, *arguments, **options)

    def scrapy(self, spider, *arguments, **options):
        arguments = ("crawl", spider, *STUB_DNS, *SHORT_PAUSES, *arguments)
        return self.program("scrapy", *arguments, cwd=PROJECT, **options)

    def program(self, module, *arguments, stdin="", env=None, cwd=None, crashes=False, **options):
        done = subprocess.run(
            [sys.executable, "-m", module, *map(str, arguments)],
            input=stdin.encode(),
            capture_output=True,
            cwd=cwd or self.folder,
            env=environment(**env or {}),
            timeout=TIMEOUT,
            check=False,
            **options,
        )
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert crashes or "Traceback" not in result.stderr, result.stderr
        return result

    def start(self, spider, *arguments, env=None, **options):
        """The console command, left running."""
        return subprocess.Popen(
            [
                sys.executable,
                "-m",
                "crawlerproj",
                spider,
                *STUB_DNS,
                *SHORT_PAUSES,
                *map(str, arguments),
            ],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            cwd=self.folder,
            env=environment(**env or {}),
        )
