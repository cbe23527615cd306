"""A refresh never costs the good copy."""

import os
import resource
import signal

import pytest

from crawlerproj.jobs.mirror.store import PageStore
from tests.archive.support import warc_files
from tests.support.files import snapshot
from tests.support.server import Reply, page, redirect, silence

PATHS = [f"/p{number}" for number in range(19)]


@pytest.fixture
def site(serve):
    sheet = {"/s.css": redirect("/v1/s.css"), "/v1/s.css": Reply("a {}", type="text/css")}
    cdn = serve(sheet, "127.0.0.2")
    start = page(*PATHS, text=f'<link rel=stylesheet href="{cdn.url}/s.css">')
    site = serve({"/": start, **{path: f"old {path}" for path in PATHS}})
    site.cdn = cdn
    return site


@pytest.fixture(params=["--archive=a", "--archive=a -k", "--overwrite", "--overwrite -k"])
def command(request, site, crawl):
    """It has made a copy, and the site has changed since."""
    words = ("mirror", "-u", site.url, "-d", "out", *request.param.split())
    words += ("--keep=1",) * ("--archive=a" in words)
    assert crawl(*words).status == 0
    site.routes |= {path: f"new {path}" for path in PATHS}
    return words


@pytest.mark.parametrize(
    "fault", [Reply(status=403), redirect("/"), "<p>Access denied"], ids=["403", "redirect", "200"]
)
def test_a_night_on_which_most_pages_are_refused(site, command, crawl, tmp_path, fault):
    copy, good = snapshot(tmp_path / "out"), dict(site.routes)
    site.routes |= dict.fromkeys(PATHS, fault)
    for _ in range(3):
        result = crawl(*command)
        assert (result.status, result.stdout, snapshot(tmp_path / "out")) == (3, "", copy)
    if "--keep=1" in command:
        assert [path.name[6:11] for path in warc_files(tmp_path / "a")] == ["00001", "00004"]
    site.routes |= good
    assert crawl(*command).status == 0
    assert sum(b"new /p" in data for data in snapshot(tmp_path / "out").values()) == len(PATHS)
    assert len([*tmp_path.glob("a/crawl-*")]) == 2 * ("--keep=1" in command)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_ended(site, command, crawl, tmp_path, number):
    copy = snapshot(tmp_path / "out")
    site.routes["/p9"] = silence
    site.asked.clear()
    process = crawl.start(*command, "--concurrency=1")
    site.wait_until_asked("/p9")
    process.send_signal(number)
    process.communicate()
    assert snapshot(tmp_path / "out") == copy


def test_a_full_disk(site, command, crawl, tmp_path):
    copy = snapshot(tmp_path / "out")
    site.routes["/p9"] = "x" * 900_000  # It is small in the archive.
    limit = (500_000, 500_000)
    result = crawl(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert (result.status, snapshot(tmp_path / "out")) == (2, copy)


def test_a_file_on_another_host_that_meets_a_passing_fault_stays(site, crawl, tmp_path):
    command = ("mirror", "-k", "-u", site.url, "-d", "out", "--archive=a")
    crawl(*command)
    copy = snapshot(tmp_path / "out")
    site.cdn.routes["/s.css"] = Reply(status=503)
    result = crawl(*command)
    assert (result.status, "s.css (http-503)" in result.stderr) == (3, True)
    assert snapshot(tmp_path / "out") == copy
    site.cdn.routes["/s.css"] = Reply(status=404)
    assert (crawl(*command).status, len(snapshot(tmp_path / "out"))) == (0, len(copy) - 1)


@pytest.mark.parametrize("start", ["Down for maintenance", redirect("/notice")])
def test_a_site_that_has_shrunk(site, command, crawl, tmp_path, start):
    copy = snapshot(tmp_path / "out")
    site.routes |= {"/": start, "/notice": "Back soon"}
    assert (crawl(*command).status, snapshot(tmp_path / "out")) == (3, copy)
    if "--overwrite" not in command:
        assert crawl(*command, "--overwrite").status == 0
        assert len(snapshot(tmp_path / "out")) < 4


@pytest.mark.parametrize("options", [(), ("-k",)])
def test_pages_that_were_alike_may_stay_alike(site, crawl, tmp_path, options):
    for text in ("Draft", "Final"):
        site.routes |= dict.fromkeys(PATHS, page("/", text=text))
        assert crawl("mirror", "-u", site.url, "-d", "out", "--overwrite", *options).status == 0
    assert sum(b"Final" in data for data in snapshot(tmp_path / "out").values()) == len(PATHS)


def test_a_lasting_fault_holds_up_no_refresh_and_costs_no_crawl(site, crawl, tmp_path):
    command = ("mirror", "-u", site.url, "-d", "out", "--archive=a", "--keep=1")
    site.routes["/p3"] = Reply(status=500)
    crawl(*command)
    site.routes |= {"/p0": "new", "/p1": Reply(status=404)}
    assert crawl(*command).status == 3
    assert (tmp_path / "out/P00002.html").read_text().endswith("new")
    copy = snapshot(tmp_path / "out")
    for hit in (PATHS[-1:], PATHS):
        site.routes |= dict.fromkeys(hit, Reply(status=403))
        assert (crawl(*command).status, snapshot(tmp_path / "out")) == (3, copy)
    assert [path.name[6:11] for path in warc_files(tmp_path / "a")] == ["00001", "00004"]


def test_a_kill_while_the_files_are_moved_in_is_made_good(tmp_path, monkeypatch):
    monkeypatch.setattr("crawlerproj.jobs.mirror.store.lock", lambda *_: None)
    old, new = {"a": b"1", "b/c": b"2", "d": b"3"}, {"a/x": b"4", "b": b"5", "d": b"6"}
    for survived in range(30):
        (folder := tmp_path / str(survived)).mkdir()
        for files in (old, new):
            store = PageStore(folder, None, overwrite=True, archive=None)
            for name, data in files.items():
                store.save(f"http://a.test/{name}", data, name)
        steps, move = iter(range(survived)), os.replace
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", lambda *paths, s=steps, m=move: (next(s), m(*paths)))
            try:
                store.replace_earlier()
                break
            except (StopIteration, RuntimeError):
                pass
        urls = PageStore(folder, None, overwrite=True, archive=None).earlier_urls
        found = {str(path.relative_to(folder)): data for path, data in snapshot(folder).items()}
        del found["index.jsonl"]
        assert (found, [url[14:] for url in urls]) in [(old, [*old]), (new, [*new])]
    assert 3 < survived < 29


@pytest.mark.parametrize("content", ["noindex,nofollow", "nofollow"])
def test_a_start_that_keeps_the_copy_empty_names_the_cure(serve, crawl, content):
    site = serve({"/": page("/a", text=f"<meta name=robots content={content}>"), "/a": ""})
    command = ("mirror", "-u", site.url, "-d", "out", "--overwrite")
    result = crawl(*command)
    assert (result.status, "robots=ignore" in result.stderr) == (3, True)
    assert len(crawl(*command, "--robots=ignore").lines) == 2
