"""How a run behaves as a process: signals, pipes, terminals and its own errors."""

import json
import os
import pty
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.server import Reply, page, silence


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_while_a_server_stalls_leaves_a_valid_feed(serve, crawl, tmp_path, number):
    links = page("stalls", "http://wait999999.test/", "quick", text="word")
    site = serve({"/": links, "/stalls": silence, "/quick": page("deep", text="word")})
    site.routes["/deep"] = silence
    options = ("-O", "out.json", "--summary=s.json", "--max-seconds=999", "-s", "DNS_TIMEOUT=999")
    process = crawl.start("websearch", "-l", "-d2", "word", site.url, *options)
    site.wait_until_asked("/deep")

    process.send_signal(number)

    assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
    rows = json.loads((tmp_path / "out.json").read_text())
    assert [row["url"] for row in rows] == [f"{site.url}/", f"{site.url}/quick"]
    summary = json.loads((tmp_path / "s.json").read_text())
    assert (summary["accepted"], summary["reasons"]) == (5, {"interrupted": 3})


@pytest.mark.parametrize("options", [(), ("-o", "-:jsonl")])
def test_a_closed_pipe_ends_the_run_quietly(serve, crawl, options):
    site = serve({"*": lambda asked: page(asked.path + "x", text="word", delay=0.02)})
    process = crawl.start("websearch", "-d9999", "word", site.url, *options)
    assert b"word" in process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait(timeout=30)) == (b"", 0)
    assert len(site.paths) < 1000


@pytest.mark.parametrize("options", [(), ("-o", "-:csv"), ("-o", "/dev/stdout:csv")])
def test_a_terminal_gets_progress_a_summary_and_no_control_characters(serve, crawl, options):
    site = serve({"/": Reply("a word\x1b]0;title\x07\x9b".encode(), delay=0.5)})
    ours, theirs = pty.openpty()
    process = crawl.start("websearch", "word", site.url, *options, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            screen += data
    assert process.wait() == 0
    assert b"websearch: 0 of 1 URLs" in screen
    assert b"1 fetched, 0 failed, 0 skipped" in screen
    assert rb"\x1b]0;title\x07\x9b" in screen
    assert (b"a \x1b[1;31mword\x1b[0m" in screen) is not bool(options)


def test_scrapys_log_comes_back_on_request(serve, crawl):
    site = serve({"/": "x"})
    assert "Spider opened" in crawl("websearch", "x", site.url, "-L", "INFO").stderr


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="needs Linux's /proc")
def test_a_crawl_listens_on_no_socket(serve, crawl):
    site = serve({"/": silence})
    process = crawl.start("websearch", "x", site.url)
    site.wait_until_asked("/")
    ours = {str(each.readlink()) for each in Path(f"/proc/{process.pid}/fd").iterdir()}
    tables = {name: Path(f"/proc/net/{name}").read_text().splitlines() for name in ("tcp", "unix")}
    process.kill()
    process.communicate()
    tcp = [row for row in map(str.split, tables["tcp"][1:]) if f"socket:[{row[9]}]" in ours]
    unix = [row for row in map(str.split, tables["unix"][1:]) if f"socket:[{row[6]}]" in ours]
    assert {row[3] for row in tcp} == {"01"}  # Established; listening is 0A.
    assert not [row for row in unix if row[3] == "00010000"]


class Faulty:
    def process_item(self, item):
        raise ZeroDivisionError

    def process_request(self, request):
        raise ZeroDivisionError


class Shout:
    async def process_item(self, item):
        item.line = item.line.upper()
        return item

    def process_request(self, request):
        request.headers["X-Added"] = "yes"


class NeverCloses:
    def __init__(self):
        self.file = Path("lines.txt").open("w")  # noqa: SIM115

    def process_item(self, item):
        self.file.write(item.line)
        return item


def component(setting, name):
    return "-s", f"{setting}={json.dumps({f'tests.cli.test_process.{name}': 500})}"


@pytest.mark.parametrize("setting", ["ITEM_PIPELINES", "DOWNLOADER_MIDDLEWARES"])
def test_an_exception_in_our_own_process_exits_2(serve, crawl, setting):
    site = serve({"/": "x"})
    result = crawl("websearch", "x", site.url, *component(setting, "Faulty"), crashes=True)
    assert result.status == 2
    assert result.stderr.startswith("websearch: error: internal error: ZeroDivisionError")


def test_a_users_own_components_join_ours(serve, crawl):
    site = serve({"/": "x"})
    options = (*component("ITEM_PIPELINES", "Shout"), *component("DOWNLOADER_MIDDLEWARES", "Shout"))
    assert crawl("websearch", "x", site.url, *options).rows[0]["line"] == "X"
    assert site.pages[0].headers["x-added"] == "yes"


def test_a_pipeline_that_never_closes_its_file_loses_no_row(serve, crawl, tmp_path):
    site = serve({"/": "x"})
    crawl("websearch", "x", site.url, *component("ITEM_PIPELINES", "NeverCloses"), fork=False)
    assert (tmp_path / "lines.txt").read_text() == "x"


@pytest.mark.parametrize("setting", ["TIMEOUT=1", "ITEMCOUNT=3", "PAGECOUNT=3"])
def test_scrapys_own_limits_cut_the_run_short(serve, crawl, setting):
    site = serve({"*": lambda asked: page(asked.path + "x", delay=0.05)})
    result = crawl("websearch", "-d9999", "link", site.url, "-s", f"CLOSESPIDER_{setting}")
    assert (result.status, result.summary["reasons"]) == (3, {"interrupted": 1})


def test_ctrl_c_cuts_off_a_page_of_very_many_lines(serve, crawl, tmp_path):
    site = serve({"/": Reply("\n" * 30_000_000, type="text/plain")})
    process = crawl.start("websearch", "-v", "word", site.url, "-O", "out.json")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 130
    assert 0 < len(json.loads((tmp_path / "out.json").read_text())) < 1_000_000
