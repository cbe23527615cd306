"""A copy that works from disk."""

import json
import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.jobs.mirror.browsable.names import Names
from tests.support.server import Reply, page, redirect

START = """<!doctype html><BASE HREF="/docs/" target=_top>
<link rel=stylesheet href="{cdn}/s.css?v=1" integrity="sha256-x" crossorigin>
<img srcset="i.png 1x,  /big.png 2x" src='lost.png' title="i.png"><p style="background:url(i.png)">
<a href="a#x">a</a> <a href=a/b>b</a> <a href="/old?a=1&amp;b#y">old</a> <a href="notes.txt">n</a>
<a href="../out?a&amp;b">out</a> <a href="//other.test/">o</a> <a href="mailto:a@b.test">m</a>
<script src="//unknown.test/j.js" integrity=y></script>"""
COPIED = """<!doctype html><BASE target=_top>
<link rel=stylesheet href="../_hosts/{host}/s@v=1.css">
<img srcset="i.png 1x,  ../big.png 2x" src='{site}/docs/lost.png' title="i.png"><p style="background:url(i.png)">
<a href="a.html#x">a</a> <a href=a/b.html>b</a> <a href="{site}/old?a=1&amp;b#y">old</a> <a href="notes.txt">n</a>
<a href="{site}/out?a&amp;b">out</a> <a href="http://other.test/">o</a> <a href="mailto:a@b.test">m</a>
<script src="http://unknown.test/j.js" integrity=y></script>"""


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != "index.jsonl")
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.fixture
def sites(serve):
    image = Reply(b"\x89PNG", type="image/png")
    styles = {"/s.css?v=1": "@import '/more';", "/more": "a { b: url( /f.woff2#x ) }"}
    cdn = serve(
        {path: Reply(css, type="text/css") for path, css in styles.items()} | {"/f.woff2": image}
    )
    site = serve(
        {
            "/docs/start": START.format(cdn=cdn.url),
            "/docs/a": page("/docs/moved#z", "./a/b"),
            "/docs/a/b": Reply("é".encode("latin-1"), type="text/html; charset=iso-8859-1"),
            "/docs/moved": redirect("/docs/start"),
            "/docs/notes.txt": Reply("n", type="text/plain"),
            **dict.fromkeys(("/docs/i.png", "/big.png"), image),
        }
    )
    return site, cdn


def test_links_lead_to_the_copy_or_to_the_web_and_all_else_stays(sites, crawl, tmp_path):
    (site, cdn), host = sites, f"127.0.0.1_{sites[1].port}"
    command = ("mirror", "-k", "-u", f"{site.url}/docs/start", "--scope=directory")
    result = crawl(*command, "-d", "copy", "--archive=a")
    copy = files_in(tmp_path / "copy")
    assert copy["docs/start.html"].decode() == COPIED.format(host=host, site=site.url)
    assert copy["docs/a.html"] == page("start.html#z", "a/b.html").body.encode()
    assert copy["docs/a/b.html"] == b'<meta charset="cp1252">\xe9'
    assert copy[f"_hosts/{host}/s@v=1.css"] == b"@import 'more.css';"
    assert copy[f"_hosts/{host}/more.css"] == b"a { b: url( f.woff2#x ) }"
    assert b'url=docs/start.html"' in copy["index.html"]
    errors = {row["url"]: row["error"] for row in result.rows if row["error"]}
    assert (result.status, errors) == (
        0,
        {f"{site.url}/docs/lost.png": "http-404", "http://unknown.test/j.js": "dns"},
    )
    assert len(site.paths + cdn.paths) == len({*site.paths, *cdn.paths})
    assert "broken" not in crawl("linkcheck", "copy").summary["findings"]

    assert crawl(*command, "-d", "copy", "--archive=a").rows == result.rows
    crawl(*command, "-d", "replayed", "--replay=a")
    site.routes["/big.png"] = Reply(status=503)
    assert crawl(*command, "-d", "copy", "--archive=a").status == 3
    assert files_in(tmp_path / "replayed") == files_in(tmp_path / "copy") == copy


def test_the_files_are_the_same_at_any_concurrency(serve, crawl, tmp_path):
    chance, paths = (
        random.Random(3),
        ["/", "/a", "/A", "/a/", "/a/b", "/A/b", "/a.html", "/a?b", "/a/index.html"],
    )
    site = serve(
        {
            path: page(*chance.sample(paths, 9), text=path, delay=chance.random() / 20)
            for path in paths
        }
    )
    for concurrency in (1, 16):
        crawl("mirror", "-k", "-u", site.url, "-d", f"c{concurrency}", "--concurrency", concurrency)
    assert files_in(tmp_path / "c1") == files_in(tmp_path / "c16")
    assert crawl("linkcheck", "c1").summary["pages"] == len(paths)


def test_overwrite_removes_only_what_the_index_lists(serve, crawl, tmp_path):
    site = serve({"/": page("/a/b", "/c/d"), "/a/b": "", "/c/d": ""})
    command = ("mirror", "-k", "-u", site.url, "-d", "copy")
    crawl(*command)
    (tmp_path / "copy/a/mine.txt").write_text("mine")
    site.routes["/"] = "alone"
    assert [crawl(*command, *more).status for more in ([], ["--overwrite"])] == [2, 0]
    assert sorted(files_in(tmp_path / "copy")) == ["a/mine.txt", "index.html"]
    (tmp_path / "copy/index.jsonl").write_text(json.dumps({"url": "u", "file": "../outside"}))
    assert crawl(*command, "--overwrite").status == 2


SEGMENTS = [
    "a",
    "A",
    "a.html",
    "a~2.html",
    "",
    "%2e%2e%2f",
    "%2E",
    "%5c",
    "%00",
    "CON",
    "a.",
    "index.jsonl",
]
SEGMENTS += [
    "%C3%A9",
    "e%CC%81",
    "x" * 300,
    "x" * 299 + "y",
    "_hosts",
    "%ff",
    "index.html",
    "a?b=/c",
]
PATHS = st.lists(st.sampled_from(SEGMENTS), min_size=1, max_size=12).map("/".join)


@given(st.lists(st.tuples(PATHS, st.sampled_from(["text/html", "image/png"])), max_size=30))
def test_names_never_collide_or_leave_the_directory(wanted):
    names = Names("http://a.test/start")
    given_names = [
        names.give(f"http://a.test/{path}", kind, b"%d" % n)[0]
        for n, (path, kind) in enumerate(wanted)
    ]
    files = [
        unicodedata.normalize("NFC", name).lower()
        for name in [*given_names, "index.html", "index.jsonl"]
    ]
    assert len(set(files)) == len(files)
    assert not any(other.startswith(f"{name}/") for name in files for other in files)
    for name in given_names:
        assert len(name.encode()) < 800
        for part in name.split("/"):
            assert (part == part.strip(". "), 0 < len(part.encode()) < 140) == (True, True)
            assert not set(part) & set('<>:"\\|?*\0') and part.partition(".")[0] != "CON"


def test_lazy_images_and_embedded_pages_are_saved_with_their_files(serve, crawl, tmp_path):
    image = Reply(b"\x89PNG", type="image/png")
    endless = "<img src=/f.png><a href=/link>a</a><iframe src=in/></iframe>"
    other = serve({"*": endless, "/f.png": image})
    start = f"""<img data-src=/a.png data-srcset="/b.png 2x"><img src=/soft.png>
    <iframe src={other.url}/></iframe><link rel=alternate href=/feed/>"""
    feed = Reply("<rss/>", type="application/rss+xml")
    site = serve({"/": start, "/soft.png": "<img src=/never.png>", "/feed/": feed, "*": image})
    assert crawl("mirror", "-k", "-u", site.url, "-d", "copy").status == 0
    files, host = files_in(tmp_path / "copy"), f"_hosts/127.0.0.1_{other.port}"
    frames = {f"{host}/{name}" for name in ("index.html", "in/index.html", "in/in/index.html")}
    own = {"index.html", "a.png", "b.png", "soft.png.html", "feed/index.xml"}
    assert files.keys() == own | frames | {f"{host}/f.png"}
    assert files["index.html"].startswith(b'<img data-src=a.png data-srcset="b.png 2x">')
    assert files[f"{host}/in/index.html"].startswith(b"<img src=../f.png>")


def test_another_sites_frame_takes_no_action_in_the_users_name(serve, crawl):
    site = serve({"*": Reply("", type="image/png")})
    other = serve({"/": f"<img src={site.url}/items/1/delete><img src={site.url}/logo.png>"})
    site.routes["/"] = f"<iframe src={other.url}></iframe>"
    crawl("mirror", "-k", "-u", site.url, "-d", "copy", "--headers=Authorization: Bearer t0ken-1")
    assert site.paths == ["/", "/logo.png"]
