"""Verdicts that a person would agree with, and a green run only where the site was checked."""

import gzip
from base64 import b64encode
from random import randbytes

import pytest

from tests.support.files import findings, hrefs, write_site
from tests.support.misbehaving import encoded
from tests.support.server import MADE_UP, Reply, closed_port, page, redirect

LOGIN_FORM = '<form><input name=user><input type="password" name=p></form>'
COOKIE = ("-H", "Cookie: session=abcdef123456")


def test_an_outside_link_is_broken_on_firm_evidence_only(serve, crawl):
    statuses = {404: "broken", 410: "broken"} | dict.fromkeys((400, 405, 451, 500, 502), "unsure")
    other = serve({f"/{status}": Reply(status=status) for status in statuses} | {"/": "x"})
    expected = {f"{other.url}/{status}": verdict for status, verdict in statuses.items()}
    expected |= {f"http://127.0.0.1:{closed_port()}/": "broken", "http://user@/host": "broken"}
    site = serve({"/": page(other.url, "/500", *expected), "/500": Reply(status=500)})
    assert findings(crawl("linkcheck", site.url)) == {f"{site.url}/500": "broken", **expected}


def test_a_site_that_refuses_what_is_missing(serve, crawl):
    def denied(asked):
        body = (
            f"<Error><Code>AccessDenied</Code><Id>{b64encode(randbytes(57)).decode()}</Id></Error>"
        )
        return Reply(body, 403, type="application/xml")

    site = serve({"/admin": Reply("Staff only", 403), "*": denied})
    site.routes["/"] = page(*(gone := [f"/gone{n}" for n in range(20)]), "/admin")
    assert findings(crawl("linkcheck", site.url), site.url) == {
        **dict.fromkeys(gone, "broken"),
        "/admin": "unsure",
    }


def test_a_site_that_answers_200_for_what_is_missing(serve, crawl):
    site = serve(
        {
            "/": page("/gone", "/deep/gone.png", "/about-404"),
            "/about-404": "<h1>Page not found</h1> is what a server says when it lacks a file.",
            "*": lambda asked: f"<h1>Page not found</h1> There is no {asked.path} here.",
        }
    )
    result = crawl("linkcheck", site.url)
    assert findings(result, site.url) == {"/gone": "broken", "/deep/gone.png": "broken"}
    assert result.column("reason")[f"{site.url}/gone"] == "soft-404"
    assert sum(asked.path == MADE_UP for asked in site.asked) == 1


def test_the_routes_of_a_single_page_app_are_not_condemned(serve, crawl):
    site = serve({"*": page("/a", "/b", text="<script>const text = 'Page not found'</script>")})
    result = crawl("linkcheck", site.url)
    assert (result.status, findings(result)) == (0, {})


def test_an_empty_shell_names_the_browser(serve, crawl):
    site = serve({"*": '<div id=app></div><script src="/app.js"></script>'})
    assert "render=browser" in crawl("linkcheck", site.url).stderr


@pytest.mark.parametrize(("hosts", "status", "verdict"), [(4, 1, "broken"), (5, 3, "unsure")])
def test_when_no_outside_host_answers_the_network_is_blamed(serve, crawl, hosts, status, verdict):
    site = serve({"/": page(*(f"http://h{number}.test/" for number in range(hosts)))})
    result = crawl("linkcheck", site.url)
    assert (result.status, set(findings(result).values())) == (status, {verdict})
    assert result.stderr.count("check the network") == (status == 3)


def test_a_deep_link_that_ends_nowhere_gets_no_suggestion(serve, crawl):
    ends = {"/": "home", "/login": "x", "/sale": "This domain is for sale", "/new": "the guide"}
    other = serve(ends | {f"/old/{n}": redirect(end, 301) for n, end in enumerate(ends)})
    site = serve({"/": page(*(f"{other.url}/old/{n}" for n in range(len(ends))))})
    rows = crawl("linkcheck", site.url).rows[1:]
    assert [(row["verdict"], row["suggestion"]) for row in rows] == [
        *[("unsure", None)] * 3,
        ("redirected", f"{other.url}/new"),
    ]


def test_an_endpoint_is_not_a_link(serve, crawl):
    site = serve({"/": "<link rel=pingback href=/xmlrpc.php><link rel=webmention href=/w>"})
    assert crawl("linkcheck", site.url).status == 0


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<!doctype html>" + hrefs("/gone"), type=None),
        encoded("none", hrefs("/gone")),
        encoded("gzip", gzip.compress(hrefs("/gone").encode())[:-8]),
        Reply("moved", headers={"Refresh": "0; url=/gone"}),
    ],
)
def test_what_a_browser_reads_is_read(serve, crawl, reply):
    site = serve({"/": page("/odd"), "/odd": reply})
    assert findings(crawl("linkcheck", site.url), site.url) == {"/gone": "broken"}


def test_plain_text_that_mentions_a_charset_stays_plain(serve, crawl):
    text = "café <meta charset=koi8-r>"
    site = serve({"/": Reply(text, type="text/plain; format=flowed")})
    assert crawl("websearch", "caf", site.url).lines[0].endswith(text)


def test_a_sitemap_in_rss_on_another_origin(serve, crawl):
    site = serve({"/": "home", "/unlinked": page("/gone")})
    feed = f"<rss><channel><item><link>{site.url}/unlinked</link></item></channel></rss>"
    other = serve({"/feed": Reply(feed, type="application/rss+xml")})
    site.routes["/sitemap.xml"] = redirect(f"{other.url}/feed")
    assert findings(crawl("linkcheck", site.url, "--all-pages"), site.url) == {"/gone": "broken"}


def test_a_site_that_has_shrunk_is_incomplete_until_that_is_accepted(serve, crawl):
    site = serve({"/": page("/a", "/b"), "/a": "a", "/b": "b"})
    command = ("linkcheck", site.url, "--baseline=known.csv")
    assert crawl(*command, "--update-baseline").status == 0
    site.routes["/"] = "Down for maintenance"
    result = crawl(*command)
    assert (result.status, "the pages read fell from 3 to 1" in result.stderr) == (3, True)
    assert [crawl(*command, *more).status for more in (["--update-baseline"], [])] == [0, 0]


def test_with_credentials_a_link_that_logs_out_is_skipped(serve, crawl):
    paths = ["/logout", "/index.php?title=Special:UserLogout", "/docs/how-to-log-out-of-the-app"]
    site = serve({"/": page(*paths), **dict.fromkeys(paths, "x")})
    reasons = crawl("linkcheck", site.url, *COOKIE).column("reason")
    assert [reasons[site.url + path] for path in paths] == ["logout", "logout", None]
    assert not set(paths[:2]) & set(site.paths)
    assert findings(crawl("linkcheck", site.url)) == {}


@pytest.mark.parametrize(
    "start",
    [
        redirect("/login?next=/"),
        Reply(LOGIN_FORM * 2),
        Reply("<meta http-equiv=refresh content='0;/login?next=/'>"),
    ],
)
def test_with_credentials_a_login_page_is_no_pass(serve, crawl, start, tmp_path):
    site = serve({"/": start, "/login?next=/": LOGIN_FORM})
    result = crawl("linkcheck", site.url, *COOKIE)
    assert (result.status, "gave a login page" in result.stderr) == (3, True)
    assert crawl("linkcheck", site.url).status == 0
    (tmp_path / "old.json").write_text("[1]")
    assert crawl.plain("mirror", "-u", site.url, "-d", "m", "-O", "old.json", *COOKIE).status == 3
    assert ((tmp_path / "old.json").read_text(), [*tmp_path.glob("m/P*")]) == ("[1]", [])


def test_a_page_that_asks_a_member_for_a_password_is_no_login(serve, crawl):
    site = serve({"/": page("/register", "/account/delete"), "*": LOGIN_FORM})
    assert crawl("linkcheck", site.url, *COOKIE).status == 0


def test_what_was_left_unchecked_is_the_last_line(crawl, tmp_path):
    links = hrefs("http://a.test/", "http://b.test/", "/drafts/a.html")
    write_site(tmp_path / "site", {"index.html": links, "lost.html": ""})
    assert crawl.plain("linkcheck", "site", "--exclude=drafts").stderr.endswith(
        "left unchecked: 2 out-of-scope (external=true), 1 excluded (include, exclude), "
        "1 orphan (all_pages=true)\n"
    )
