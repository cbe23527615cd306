import json
import random
import re
import resource
import shutil
import subprocess
from itertools import pairwise

import pytest

from tests.support.running import PROJECT, read_rows
from tests.support.server import Reply, page, redirect


@pytest.fixture
def mirror(crawl):
    return lambda start, *options, **more: crawl(
        "mirror", "-u", start, "-d", "out", *options, **more
    )


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def saved(out, site):
    index = read_rows(out / "index.jsonl")
    assert {path.name for path in out.glob("P*")} == {entry["file"] for entry in index}
    return [entry["url"].removeprefix(site.url) for entry in index]


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_first_pages_in_breadth_first_order(serve, mirror, out, seed):
    chance = random.Random(seed)
    site = serve(
        {f"/{n}": page(*range(3 * n + 1, 3 * n + 4), delay=chance.random() / 10) for n in range(40)}
    )
    del site.routes["/2"]
    result = mirror(f"{site.url}/0", "-c", 10)
    assert saved(out, site) == [f"/{n}" for n in (0, 1, 3, 4, 5, 6, 10, 11, 12, 13)]
    assert (result.status, result.lines[-1]) == (0, f"P10.html {site.url}/13")
    assert len(site.paths) == 11


def test_what_is_saved_and_its_row(serve, mirror, out):
    site = serve({"/": redirect("/d/"), "/d/": "<!DOCTYPE html>\r\n<a href=x>"})
    result = mirror(site.url)
    data = f'<!DOCTYPE html><base href="{site.url}/d/">\r\n<a href=x>'.encode()
    assert (out / "P00001.html").read_bytes() == data
    assert [list(row.values()) for row in result.rows] == [
        [f"{site.url}/d/", "P00001.html", 0, 200, len(data), None],
        [f"{site.url}/d/x", None, 1, 404, None, "http-404"],
    ]


def test_the_type_decides_and_plain_non_pages_are_not_requested(serve, mirror, out):
    links = page("a.PNG", "b.zip?x", "fake.html", "wiki/Node.js", "old", "new")
    routes = {"/fake.html": Reply(type="image/png"), "/old": redirect("/new"), "*": ""}
    site = serve({"/": links, **routes})
    mirror(site.url)
    assert saved(out, site) == ["/", "/wiki/Node.js", "/new"]
    assert sorted(site.paths) == ["/", "/fake.html", "/new", "/old", "/wiki/Node.js"]


@pytest.mark.parametrize(("scope", "count"), [("directory", 2), ("site", 3), ("web", 4)])
def test_scopes(serve, mirror, scope, count):
    site = serve({"/a/": page("x", "/ab/", serve({"/": ""}).url), "*": ""})
    assert len(mirror(f"{site.url}/a/", "--scope", scope).lines) == count


def test_robots_meta_and_header(serve, mirror, out):
    def meta(content, name="ROBOTS"):
        return lambda asked: page(
            f"{asked.path}/child", text=f"<meta name={name} content='{content}'>"
        )

    def header(value):
        return lambda asked: page(f"{asked.path}/child", headers={"X-Robots-Tag": value})

    routes = {
        "/noindex": meta("NoIndex, follow"),
        "/nofollow": meta("nofollow", "crawlerproj"),
        "/none": header("none"),
        "/others": header("otherbot: noindex, nofollow"),
        "/preview": meta("max-image-preview: none"),
    }
    site = serve({"/": page(*routes), **routes, "*": ""})
    mirror(site.url, "-safe", "-c", 7)
    children = ["/noindex/child", "/others/child", "/preview/child"]
    assert saved(out, site) == ["/", "/nofollow", "/others", "/preview", *children]
    assert len(mirror(site.url, "--robots=ignore", "--overwrite").lines) == 11


def test_slow_is_one_request_a_second_whatever_the_host(serve, mirror):
    site = serve({"*": ""})
    mirror(site.named("a"), "-u", site.named("b"), "-slow", "--robots=ignore")
    assert [b.time - a.time >= 1 for a, b in pairwise(site.asked)] == [True]


def test_another_crawls_pages_are_replaced_only_on_request(serve, mirror, out):
    site = serve({"/": page("a"), "/a": ""})
    mirror(site.url)
    (out / "notes.txt").write_text("mine")
    refused = mirror(site.url)
    assert (refused.status, "overwrite=true" in refused.stderr, len(site.paths)) == (2, True, 2)
    assert mirror(f"{site.url}/gone", "--overwrite").status == 2
    assert saved(out, site) == ["/", "/a"]
    mirror(f"{site.url}/a", "--overwrite")
    assert (saved(out, site), (out / "notes.txt").read_text()) == (["/a"], "mine")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("P00002.html", "mine"),
        ("index.jsonl", "mine"),
        ("index.jsonl", json.dumps({"url": "x", "file": "../victim"})),
    ],
)
def test_a_file_that_mirror_did_not_write_is_never_touched(serve, mirror, out, name, content):
    out.mkdir()
    (out / name).write_text(content)
    site = serve({"/": page("a"), "/a": ""})
    assert (mirror(site.url, "--overwrite").status, site.connections) == (2, 0)
    assert [path.read_text() for path in out.iterdir()] == [content]


def test_a_full_disk_leaves_no_half_written_page(serve, mirror, out):
    site = serve({"/": page("big"), "/big": "x" * 9000})
    result = mirror(
        site.url, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
    )
    assert result.stderr == "mirror: error: cannot write out/P00002.html: File too large\n"
    assert (result.status, saved(out, site), len(list(out.iterdir()))) == (2, ["/"], 2)


def test_the_subclass_in_the_docs(serve, crawl, tmp_path, out):
    example = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/spiders.md").read_text(), re.S)[1]
    (tmp_path / "titles.py").write_text(example)
    site = serve({"/": page("a?sort=up", *"abcdefghijkl"), "*": "<title>Leaf</title>"})
    arguments = ("-a", f"start={site.url}", "-a", "directory=out")
    result = crawl.program(
        "scrapy",
        "runspider",
        "titles.py",
        *arguments,
        env={"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings"},
    )
    assert (result.stderr, saved(out, site)) == ("", ["/", *(f"/{name}" for name in "abcdefghi")])
    assert (tmp_path / "titles.txt").read_text().splitlines()[1] == "P00002.html Leaf"


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("charset", ["big5", "utf-16le"])
def test_a_saved_page_opens_from_disk_in_chromium(serve, mirror, out, tmp_path, charset):
    script = "<script>document.title = document.links[0].href</script>"
    html = f"<!doctype html><html><head></head><body><a href=next>中文</a>{script}"
    site = serve({"/d/": Reply(html.encode(charset), type=f"text/html; charset={charset}")})
    mirror(f"{site.url}/d/")
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    quiet = ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    command = ["chromium", *flags.split(), *quiet, (out / "P00001.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    assert ">中文</a>" in dom
    assert f"<title>{site.url}/d/next</title>" in dom


def test_a_trap_of_noindex_pages_ends_and_says_so(serve, mirror):
    noindex = {"X-Robots-Tag": "noindex"}
    site = serve({"*": lambda asked: page(int(asked.path[1:]) + 1, headers=noindex)})
    result = mirror(f"{site.url}/0", "-c", 5)
    assert (result.status, len(site.paths), "limit on noindex" in result.stderr) == (3, 1001, True)


def test_an_archived_mirror_renews_its_own_pages_but_not_an_edited_one(serve, mirror, out):
    site = serve({"/": "old"})
    mirror(site.url, "--archive=a")
    site.routes["/"] = "new"
    assert mirror(site.url, "--archive=a").status == 0
    assert (out / "P00001.html").read_text().endswith("new")
    (out / "P00001.html").write_text("mine")
    assert "has been edited" in mirror(site.url, "--archive=a").stderr
    assert (out / "P00001.html").read_text() == "mine"


EDITING_SPIDER = """
from crawlerproj.spiders import mirror

class Editing(mirror.MirrorSpider):
    name = "editing"

    def {hook}(self, page):
        page.body = b"<!-- new -->" + page.body
        return super().{hook}(page)
"""


@pytest.mark.parametrize("hook", ["new_links", "index_page"])
@pytest.mark.parametrize(
    ("browsable", "file", "expected"),
    [
        ("false", "P00001.html", '<base href="{}/d/"><a href=/>'),
        ("true", "index.html", "<base><a href=index.html>"),
    ],
)
def test_a_hook_may_change_the_body(serve, crawl, tmp_path, out, hook, browsable, file, expected):
    (tmp_path / "editing.py").write_text(EDITING_SPIDER.format(hook=hook))
    site = serve({"/": "<base href=/d/><a href=/>"})
    arguments = ("-a", f"start={site.url}", "-a", "directory=out", "-a", f"browsable={browsable}")
    settings = {"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings"}
    crawl.program("scrapy", "runspider", "editing.py", *arguments, env=settings)
    assert (out / file).read_text() == "<!-- new -->" + expected.format(site.url)
