import gzip
import zlib

import brotli
import pytest

from tests.support.misbehaving import encoded, endless, zstd_compress
from tests.support.server import Reply, page


@pytest.mark.parametrize(
    ("options", "lines", "status"),
    [
        (["cat"], ["/: a cat", "/: <b>cat</b>s.", "/t: cat"], 0),
        (["-i", "-n", "A CAT"], ["/:1: a cat"], 0),
        (["-v", "a"], ["/: Dog", "/t: ", "/none: nothing"], 0),
        (["-l", "cat"], ["/", "/t"], 0),
        (["-l", "-v", "cat"], ["/none"], 0),
        (["t."], [], 1),
        (["-E", "^(Dog|cat)$"], ["/: Dog", "/t: cat"], 0),
        (["--text", "cats"], ["/: a cat Dog cats."], 0),
        (["--", "-x"], [], 1),
    ],
)
def test_options(serve, crawl, options, lines, status):
    site = serve(
        {
            "/": "a cat\r\nDog\r<b>cat</b>s.\n<a href=t></a><a href=none></a>",
            "/t": Reply("cat\n\n<a href=no>", type="text/plain"),
            "/none": Reply("nothing", type="application/xhtml+xml"),
        }
    )
    result = crawl("websearch", "-d=2", *options, site.url)
    found = [line.removeprefix(site.url) for line in result.lines if "href" not in line]
    assert (found, result.status, result.stderr) == (lines, status, "")


def test_depth_0_is_the_default(serve, crawl):
    site = serve({"/": page("b")})
    crawl("websearch", "x", site.url)
    assert site.paths == ["/"]


def test_other_types_are_dropped_at_their_headers(serve, crawl):
    video = endless(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n", b"word\n", 0.1)
    site = serve({"/": page("video"), "/video": video})
    result = crawl("websearch", "-d1", "word", site.url)
    assert (result.summary["reasons"], result.rows, result.stderr) == ({"content-type": 1}, [], "")


def test_each_page_is_read_in_its_own_charset(serve, crawl):
    site = serve(
        {
            "/": page("big5", "meta", "utf16", text="中文"),
            "/big5": Reply("中文".encode("big5"), type="text/html; charset=Big5"),
            "/meta": Reply("<meta charset=big5>\n中文".encode("big5")),
            "/utf16": Reply("中文\n<a href=deep>".encode("utf-16")),
            "/deep": "中文",
        }
    )
    assert [row["line"] for row in crawl("websearch", "-d2", "中文", site.url).rows] == ["中文"] * 5


def test_compressed_pages(serve, crawl):
    packers = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress}
    packers |= {"zstd": zstd_compress, "rot13": bytes}
    site = serve({f"/{name}": encoded(name, pack(b"word")) for name, pack in packers.items()})
    site.routes["/"] = page(*packers)

    result = crawl("websearch", "-l", "-d1", "word", site.url)
    assert (result.lines, result.stderr) == ([f"{site.url}/{name}" for name in packers], "")

    skipping = crawl("websearch", "-d1", "word", site.url, "--encoded=skip")
    assert (skipping.status, skipping.summary["reasons"]) == (1, {"encoding": 5})
    assert site.asked[-1].headers["accept-encoding"] == "identity"


def test_a_failed_link_is_one_message_and_a_failed_start_is_status_2(serve, crawl):
    site = serve({"/": page("http://[x", "gone", "file:///etc/passwd", "good"), "/good": "root"})
    result = crawl("websearch", "-d1", "root", site.url)
    assert (result.status, result.lines) == (0, [f"{site.url}/good: root"])
    assert result.stderr.splitlines() == [
        "websearch: http://[x: bad-url",
        f"websearch: {site.url}/gone: http-404",
    ]
    assert crawl("websearch", "root", f"{site.url}/good", f"{site.url}/gone").status == 2


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        (["--select", "main, p"], ["/: <main><p>a <b>cat</b></p></main>"]),
        (["--select", "main", "--text"], ["/: a cat"]),
        (["--select", "code", "--text", "-n"], ["/b:2: cat"]),
        (["--select", "main", "-l", "-v"], ["/b"]),
    ],
)
def test_select(serve, crawl, options, lines):
    home = "<nav><a href=b>cat</a></nav><main><p>a <b>cat</b></p></main>cat"
    site = serve({"/": home, "/b": "<pre><code>dog\ncat</code>cat</pre>"})
    result = crawl("websearch", "-d1", *options, "cat", site.url)
    assert ([line.removeprefix(site.url) for line in result.lines], result.status) == (lines, 0)


def test_a_selector_that_is_bad_or_matches_nowhere(serve, crawl):
    site = serve({"/": "cat"})
    result = crawl("websearch", "--select", "a[", "cat", site.url)
    assert (result.status, result.stderr.count("\n"), site.paths) == (2, 1, [])
    result = crawl("websearch", "--select", "main", "cat", site.url)
    line = "websearch: incomplete: the selector 'main' matched on no page\n"
    assert (result.status, result.stdout, result.stderr) == (3, "", line)
