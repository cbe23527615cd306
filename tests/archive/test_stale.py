"""A resume says so, and never passes old answers off as new."""

import os
import time

import pytest

from tests.archive.support import interrupted, warc_files
from tests.support.files import findings
from tests.support.server import Reply, page


@pytest.fixture
def site(serve):
    tagged = Reply("word", headers={"ETag": '"1"'})
    return serve({"/": page("/a", "/stalls"), "/a": tagged})


def leave_idle(folder, hours):
    for path in warc_files(folder):
        os.utime(path, (then := time.time() - hours * 3600, then))


@pytest.mark.parametrize(
    ("hours", "options", "resumes"),
    [(11, [], True), (13, [], False), (720, ["--resume"], True), (0, ["--no-resume"], False)],
)
def test_an_idle_crawl_starts_afresh(site, crawl, tmp_path, hours, options, resumes):
    interrupted(crawl, site, "linkcheck", site.url)
    leave_idle(tmp_path / "a", hours)
    site.routes["/a"] = Reply(status=404)
    result = crawl("linkcheck", site.url, "--archive=a", *options)
    assert ("starting afresh" in result.stderr) != resumes
    assert "the crawl that stopped on 20" in result.stderr
    assert findings(result, site.url) == ({} if resumes else {"/a": "broken"})
    conditions = [asked.headers.get("if-none-match") for asked in site.asked if asked.path == "/a"]
    assert conditions == ([] if resumes else ['"1"'])


def test_a_late_resume_obeys_the_present_robots_txt(site, crawl, tmp_path):
    interrupted(crawl, site, "linkcheck", site.url)
    leave_idle(tmp_path / "a", 720)
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /stalls"
    crawl("linkcheck", site.url, "--archive=a", "--resume")
    assert [asked.path for asked in site.asked] == ["/robots.txt"]


def test_a_stored_500_is_asked_again(site, crawl):
    site.routes["/a"] = Reply(status=500)
    interrupted(crawl, site, "linkcheck", site.url, "-s", "RETRY_TIMES=0")
    site.routes["/a"] = "word"
    assert crawl("linkcheck", site.url, "--archive=a").status == 0


def test_each_resume_under_a_page_count_gets_further(serve, crawl):
    site = serve({f"/{number}": page(f"/{number + 1}") for number in range(12)} | {"/12": "end"})
    command = ("linkcheck", f"{site.url}/0", "--archive=a", "-s", "CLOSESPIDER_PAGECOUNT=8")
    assert [crawl(*command).status for _ in range(2)] == [3, 0]
