import pytest

from tests.support.misbehaving import OK, endless, raw
from tests.support.server import Reply, closed_port, page, redirect

FORBID_ALL = "User-agent: *\nDisallow: /\n"


@pytest.mark.parametrize(
    ("robots", "fetched"),
    [
        (Reply("\ufeff" + FORBID_ALL), False),
        (Reply(FORBID_ALL.encode("utf-16")), False),
        (Reply(FORBID_ALL, 404), True),
        (Reply(status=403), True),
        (Reply(status=500), False),
        (Reply(status=503, headers={"Retry-After": 0}), False),
        (raw(b""), False),
        (raw(OK + b"Content-Length: 99\r\n\r\nUser-agent: *"), False),
        (redirect("/rules"), False),
        (redirect("/robots.txt"), True),
        (Reply("#" * 500_000 + "\n" + FORBID_ALL), False),
        (Reply("#" * 530_000 + "\n" + FORBID_ALL), True),
        (endless(OK + b"\r\n" + FORBID_ALL.encode(), b"# more\n" * 9000), False),
        (Reply(FORBID_ALL.replace("\n", "\r") + "# pad\r" * 100_000), False),
        (Reply("User-agent: *\nCrawl-delay: 86400"), False),
    ],
)
def test_what_each_robots_reply_allows(serve, crawl, robots, fetched):
    site = serve({"/robots.txt": robots, "/rules": FORBID_ALL, "/": "x"})
    result = crawl("websearch", "x", site.url)
    assert ("/" in site.paths) is fetched
    if not fetched:
        assert (result.status, result.rows[0]["error"]) == (2, "robots")
        assert "robots=ignore" in result.stderr


def test_rules_are_read_once_and_hold_for_redirect_targets(serve, crawl):
    routes = {"/": page("a", "private/b", "c"), "/c": redirect("/private/d"), "*": "x"}
    site = serve({"/robots.txt": "User-agent: crawlerproj\nDisallow: /private", **routes})
    result = crawl("websearch", "-d1", "x", site.url)
    assert sorted(asked.path for asked in site.asked) == ["/", "/a", "/c", "/robots.txt"]
    assert result.summary["reasons"] == {"robots": 2}


def test_ignore_asks_for_no_robots_txt(serve, crawl):
    site = serve({"/robots.txt": FORBID_ALL, "/": "x"})
    assert crawl("websearch", "x", site.url, "--robots=ignore").status == 0
    assert len(site.asked) == 1


def test_any_spider_can_ask_by_head(serve, crawl):
    with_file, without = serve({"/robots.txt": "", "/": "x"}), serve({"/": "x"})
    result = crawl("websearch", "x", with_file.url, without.url, "--robots=head")
    assert [row["error"] for row in result.rows] == ["robots", None]
    assert [asked.method for asked in with_file.asked] == ["HEAD"]


def test_a_dead_host_behind_a_redirected_robots_txt_is_not_blamed_on_the_live_one(serve, crawl):
    dead = f"http://127.0.0.2:{closed_port()}"
    site = serve({"/robots.txt": redirect(f"{dead}/robots.txt")})
    result = crawl("websearch", "x", dead, site.url)
    assert [row["error"] for row in result.rows] == ["refused", "robots"]


def test_dot_segments_get_round_neither_robots_nor_scope(serve, crawl):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /a/private", "*": ""})
    paths = ("/a/./private", "/a/x/%2e%2e/private", "/a/../b", "/a/./fine")
    site.routes["/a/"] = " ".join(site.url + path for path in paths)
    crawl("rurls", f"{site.url}/a/", 2, "--scope=directory")
    assert site.paths == ["/a/", "/a/./fine"]


def test_what_was_downloaded_as_robots_txt_is_not_downloaded_again(serve, crawl):
    rules = Reply("User-agent: *\nDisallow: /word", type="text/plain")
    linked = serve({"/robots.txt": rules, "/": page("robots.txt")})
    moved = serve({"/robots.txt": redirect("/"), "/": "word"})
    words = ("websearch", "-ld1", "word", linked.url, moved.url)
    for option in ("--archive=a", "--replay=a"):
        assert crawl(*words, option).lines == [f"{moved.url}/", f"{linked.url}/robots.txt"]
    for site in (linked, moved):
        assert [asked.path for asked in site.asked] == ["/robots.txt", "/"]


def test_a_page_that_robots_txt_redirects_to_keeps_a_pages_rules(serve, crawl):
    site = serve({"/robots.txt": redirect("/"), "/": "x" * 600_000 + "word"})
    assert crawl("websearch", "-l", "word", site.url).lines == [f"{site.url}/"]
    site.routes["/"] = "word" * 500
    assert crawl("websearch", "word", site.url, "--max-bytes=1KB").rows[0]["error"] == "too-large"
    site.routes["/"] = FORBID_ALL
    assert crawl("websearch", "User", site.url).rows[0]["error"] == "robots"
