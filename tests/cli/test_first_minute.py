import os
import pty
import re
import subprocess
import sys

import pytest

from tests.support.files import hrefs, write_site
from tests.support.running import environment


@pytest.mark.parametrize("spider", ["linkcheck", "audit"])
def test_a_terminal_is_told_what_to_mend_first(crawl, tmp_path, spider):
    head = "<title>t</title>\n"
    pages = {
        "index.html": hrefs("a.html", "b.html", "gone"),
        "a.html": hrefs("gone"),
        "b.html": hrefs("x", "y", "z"),
    }
    write_site(tmp_path / "site", {name: head + links for name, links in pages.items()})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "crawlerproj", spider, "site"]
    subprocess.run(
        command,
        cwd=tmp_path,
        env=environment(),
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        check=False,
    )
    lines = re.findall(r"mend first: (.*)\r", os.read(ours, 100_000).decode())
    assert lines[0] == "2 links to /gone, as at site/index.html:4"
    assert lines[3] == "3 findings on one page, from site/b.html:2"
    assert "mend first" not in crawl(spider, "site").stderr


def test_help_shows_each_switch_once(crawl):
    flags = re.findall(
        r"(?m)^  (?:-\w+, )?--(?:no-)?([\w-]+)",
        crawl.program("crawlerproj", "linkcheck", "--help").stdout,
    )
    assert ("external" in flags, "verify-tls" in flags, len(flags)) == (True, True, len(set(flags)))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("au", "audit"),
        ("linkcheck --no-ex", "--no-external"),
        ("linkcheck si", "site/"),
        ("search si", "site/"),
    ],
)
def test_completion(crawl, tmp_path, typed, offered):
    (tmp_path / "site").mkdir()
    line, answer = f"crawlerproj {typed}", tmp_path / "answer"
    asked = {
        "_ARGCOMPLETE": 1,
        "COMP_LINE": line,
        "COMP_POINT": len(line),
        "_ARGCOMPLETE_STDOUT_FILENAME": answer,
    }
    crawl.program("crawlerproj", env=asked, fork=False)
    assert answer.read_text().strip() == offered
