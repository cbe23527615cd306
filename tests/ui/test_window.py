"""Real runs on a pseudo-terminal of 80 by 24."""

import asyncio
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest

from crawlerproj.arguments import values
from crawlerproj.rules.patterns import UrlFilter
from crawlerproj.ui import branches
from tests.support.files import write_site
from tests.support.running import PROJECT, STUB_DNS, environment, read_rows
from tests.support.server import MADE_UP, Reply, page, redirect, silence

ENTER, LEAVE = "\x1b[?1049h", "\x1b[?1049l"


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Terminal:
    def __init__(self, folder, *words, piloted=False, stdout=None):
        self._ours, self._theirs = pty.openpty()
        termios.tcsetwinsize(self._theirs, (24, 80))
        self._modes, self._output = termios.tcgetattr(self._theirs), bytearray()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._pilot = ours.makefile("rw")
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    *["tests.ui.piloted"] * piloted,
                    *map(str, words),
                    *STUB_DNS,
                ],
                stdin=self._theirs,
                stdout=stdout or self._theirs,
                stderr=self._theirs,
                pass_fds=[theirs.fileno()],
                cwd=folder,
                env=environment(PILOT=theirs.fileno(), TERM="xterm-256color", COLUMNS="", LINES=""),
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._ours, 65536):
                self._output += data

    @property
    def output(self):
        return self._output.decode(errors="replace")

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def press(self, keys=""):
        print(keys, file=self._pilot, flush=True)
        return json.loads(self._pilot.readline() or '""')

    def hang_up(self):
        """The reader lets go of the terminal after its next read."""
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), self._ours)

    def end(self):
        """The exit status, and the lines that stay on the terminal, which is as it was before."""
        self._pilot.close()
        status = self.process.wait(60)
        assert termios.tcgetattr(self._theirs) == self._modes
        os.close(self._theirs)
        self._reader.join()
        os.close(self._ours)
        assert self.output.count(ENTER) == self.output.count(LEAVE)
        return status, self.output.rpartition(LEAVE)[2].splitlines()


@pytest.fixture
def terminal(tmp_path):
    opened = []

    def start(*words, folder=tmp_path, **options):
        opened.append(Terminal(folder, *words, **options))
        return opened[-1]

    yield start
    for each in opened:
        each.process.kill()


def when(event, reply):
    async def route(asked):
        while not event.is_set():
            await asyncio.sleep(0.01)
        return reply

    return route


def in_a_shell(command, folder):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment(PATH=path),
        capture_output=True,
        text=True,
    )


def test_the_server_sees_the_pause_the_slowing_and_the_branch_left_out(serve, terminal, tmp_path):
    paused, may_end = threading.Event(), threading.Event()
    docs, junk = [f"/docs/{n}" for n in range(60)], [f"/it's(old)/{n}" for n in range(300)]
    other = serve({"/": "x"}, address="127.0.0.2")
    site = serve({
        "/": page("/gone/[bold]", "/to-junk", *docs, *junk, "/last", other.url),
        "/gone/[bold]": Reply(status=404),
        MADE_UP: Reply(status=404),
        "/to-junk": when(paused, redirect(junk[0])),
        "/last": when(may_end, page()),
        "*": when(paused, page(delay=0.05)),
    })  # fmt: skip
    options = [
        "--per-host",
        2,
        "--exclude",
        "never",
        "-O",
        "rows.jsonl",
        "--summary",
        "summary.json",
    ]
    run = terminal("crawlerproj", "linkcheck", site.url, "--interactive", *options, piloted=True)
    until(lambda: "http-404" in run.press() and site.in_flight == 2)
    screen = run.press("p")
    assert "PAUSED" in screen
    assert "2 done  363 waiting" in screen
    assert f"{other.url}/ (remote)" in screen
    assert f"http-404 {site.url}/gone/[bold] on / " in screen
    assert "2 in flight" in screen

    before = len(site.asked)
    paused.set()
    assert "holds a start" in until_shown(run, "x", "holds a start")
    assert "it's(old)/ (left out)" in run.press("down down down x")
    assert "delay=0.2" in run.press("plus minus minus")
    assert len(site.asked) == before

    run.press("p")
    until(lambda: len(site.asked) >= before + 4)
    assert all(b.time - a.time >= 0.2 for a, b in pairwise(site.asked[before : before + 4]))
    site.most_in_flight = 0
    assert "delay=" not in run.press("plus plus plus plus")
    site.wait_until_asked("/last")
    assert site.most_in_flight == 2
    may_end.set()
    status, lines = run.end()

    assert status == 1
    assert not {*junk} & {*site.paths}
    assert "Broken links:" in lines
    rows, summary = (
        read_rows(tmp_path / "rows.jsonl"),
        json.loads((tmp_path / "summary.json").read_text()),
    )
    assert summary["reasons"] == {"excluded": 301, "http-404": 1}
    site.routes["*"] = page()
    assert in_a_shell(lines[-1], tmp_path).returncode == 1
    assert read_rows(tmp_path / "rows.jsonl") == rows
    assert "--exclude=never ^" in lines[-1]


def until_shown(run, keys, text):
    run.press(keys)
    until(lambda: text in run.press())
    return run.press()


def test_a_pause_is_no_timeout_and_crawl_delay_holds(serve, terminal, tmp_path):
    robots = Reply("User-agent: *\nCrawl-delay: 0.3\n", type="text/plain")
    line = "word [red]x[/] \x1b]0;title\x07 hunter2-secret"
    site = serve({"/robots.txt": robots, "/": page(*"abcdefgh", text=line), "*": "x"})
    given = [
        "pattern=word",
        f"urls={site.url}",
        "depth=1",
        "interactive=true",
        "max_seconds=1",
        "headers=X-Key: hunter2-secret\nX-Pin: 4x21",
    ]
    words = [word for each in given for word in ("-a", each)]
    with (tmp_path / "out").open("w") as out:
        run = terminal(
            "scrapy",
            "crawl",
            "websearch",
            *words,
            "-s",
            "RETRY_ENABLED=0",
            folder=PROJECT,
            stdout=out,
            piloted=True,
        )
    run.press("p")
    time.sleep(1.5)
    run.press("plus plus p")
    screen = until_shown(run, "minus", r"word [red]x[/] \x1b]0;title\x07 •••")
    assert "0.3 s apart" in screen
    status, lines = run.end()
    assert status == 0
    assert all(b.time - a.time >= 0.3 for a, b in pairwise(site.asked))
    assert (tmp_path / "out").read_text() == f"{site.url}/: word [red]x[/] \\x1b]0;title\\x07 •••\n"
    assert "9 fetched, 0 failed" in lines[-3]
    assert lines[-1].startswith("scrapy crawl websearch -a pattern=word")
    assert "-a delay=0.1" in lines[-1]
    assert "interactive" not in lines[-1]
    assert not any(text in run.output for text in ("hunter2", "4x21", "\x1b]0;title"))


def test_q_writes_every_output_and_can_be_resumed(serve, terminal, crawl, tmp_path):
    site = serve({"/": page("/a", "/b"), "/a": "a", "/b": silence})
    words = ["mirror", "-u", site.url, "-d", "copy", "--archive", "archive"]
    run = terminal(
        "crawlerproj",
        *words,
        "--interactive",
        "-O",
        "rows.jsonl",
        "--report",
        "report.html",
        "-L",
        "INFO",
    )
    until(lambda: "2 done" in run.output)
    run.type("q")
    status, lines = run.end()
    assert status == 3
    assert len([row for row in read_rows(tmp_path / "rows.jsonl") if row["file"]]) == 2
    assert "Of what was reached: 2 pages saved" in (tmp_path / "report.html").read_text()
    assert any(line.endswith(f" {site.url}/a") for line in lines)
    site.routes["/b"] = "b"
    again = in_a_shell(lines[-1], tmp_path)
    assert (again.returncode, len(again.stdout.splitlines())) == (0, 3)
    assert site.paths.count("/a") == 1


@pytest.mark.parametrize(("way", "expected"), [("ctrl-c", 130), ("signals", 130), ("crash", 2)])
def test_the_terminal_comes_back(serve, terminal, way, expected):
    site = serve({"*": silence})
    url = site.url.replace("//", "//me:pw@")
    run = terminal("crawlerproj", "websearch", "x", url, "--interactive", piloted=way == "crash")
    site.wait_until_asked("/")
    if way == "ctrl-c":
        run.type("\x03")
    elif way == "crash":
        run.press("crash")
    else:
        run.process.send_signal(signal.SIGTERM)
        time.sleep(0.02)
        run.process.send_signal(signal.SIGTERM)
    status, lines = run.end()
    assert (status, run.output.count(ENTER)) == (expected, 1)
    assert any("ZeroDivisionError" in line for line in lines) is (way == "crash")
    assert "me:pw" not in run.output


def test_a_run_outlives_its_terminal(serve, terminal, tmp_path):
    site = serve({"/": page(*range(30)), "*": Reply("word", delay=0.3)})
    with (tmp_path / "out").open("w") as out:
        words = ["websearch", "word", site.url, "--depth", 1, "--interactive"]
        run = terminal("crawlerproj", *words, stdout=out)
    site.wait_until_asked("/0")
    run.hang_up()
    assert run.process.wait(60) == 0
    assert len((tmp_path / "out").read_text().splitlines()) == 30


def test_a_folder_that_is_done_at_once(terminal, tmp_path):
    write_site(tmp_path, {"site/index.html": "<a href=gone.html>"})
    status, lines = terminal("crawlerproj", "linkcheck", "site", "--interactive").end()
    assert (status, lines[-1]) == (
        1,
        f"crawlerproj linkcheck --directory=site {' '.join(STUB_DNS)}",
    )


@pytest.mark.parametrize(
    ("before", "more", "why"),
    [
        ([], [], "needs a terminal"),
        ([], ["--cluster", "auto"], "cluster"),
        (["schedule"], [], "scrapyd"),
    ],
)
def test_where_it_cannot_work(serve, crawl, before, more, why):
    site = serve()
    result = crawl.program(
        "crawlerproj", *before, "rurls", site.url + "/", 1, "--interactive", *more
    )
    assert (result.status, result.stdout, site.asked) == (2, "", [])
    assert [why in line for line in result.stderr.splitlines()] == [True]


def test_without_the_extra(serve, terminal, tmp_path):
    site = serve({"/": "x"})
    (tmp_path / "plain.py").write_text(
        "import sys\nsys.modules['textual'] = sys.modules['crawlerproj.ui'] = None\nimport crawlerproj.cli.main as m\nsys.exit(m.main())"
    )
    status, lines = terminal("plain", "websearch", "x", site.url, "--interactive").end()
    assert (status, len(lines), "[ui]" in lines[0]) == (2, 1, True)
    assert terminal("plain", "websearch", "x", site.url).end()[0] == 0


def test_the_tree_is_bounded_and_still_counts_everything():
    tree, urls = (
        branches.Branches(),
        [f"http://h{n % 600}.test/{n}/a/b/?q=/" for n in range(12_000)],
    )
    for is_done in (False, True):
        for url in urls:
            tree.count(url, is_done=is_done)
    found = [tree.root]
    for branch in found:
        found += branch.children.values()
    assert len(found) == branches.MOST_BRANCHES + 1
    assert (tree.root.done, {branch.waiting for branch in found}) == (12_000, {0})


@pytest.mark.parametrize("prefix", ["/my notes/", "/c#/", "http://a.test/x.php?", "/ü[1]+\\/"])
def test_a_branch_is_one_exact_pattern(prefix):
    (pattern,) = values.patterns(branches.Branch(prefix).pattern)
    rejects = UrlFilter((), [pattern]).rejects
    assert [*map(rejects, (prefix + "a", prefix[:-1] + "a/", "/a" + prefix))] == [
        True,
        False,
        False,
    ]
