import gzip

from tests.support.files import findings
from tests.support.server import Reply, closed_port, in_turn, page, redirect, silence


def test_verdicts_by_status(serve, crawl):
    verdicts = dict.fromkeys((400, 404, 410, 500), "broken")
    verdicts |= dict.fromkeys((401, 403, 429, 503, 999), "unsure")
    site = serve({f"/{n}": Reply(status=n, headers={"Retry-After": 0}) for n in verdicts})
    site.routes["/"] = page(*verdicts, "recovers", "204")
    site.routes["/recovers"] = in_turn(Reply(status=429, headers={"Retry-After": 1}), "")
    site.routes["/204"] = Reply(status=204, type=None)
    result = crawl("linkcheck", site.url)
    assert findings(result, site.url) == {f"/{n}": verdict for n, verdict in verdicts.items()}


def test_redirects(serve, crawl):
    site = serve(
        {
            "/": page("old#a", "new", "old#no", "for-now", "both", "to-gone", "loop", "to-part#no"),
            "/old": redirect("/new", 301),
            "/new": "<p id=a>",
            "/for-now": redirect("/old"),
            "/both": redirect("/for-now", 308),
            "/to-gone": redirect("/gone", 301),
            "/loop": redirect("/loop"),
            "/to-part": redirect("/new#a"),
        }
    )
    result = crawl("linkcheck", site.url)
    assert findings(result, site.url) == {
        "/old#a": "redirected",
        "/old#no": "broken-anchor",
        "/both": "redirected",
        "/to-gone": "broken",
        "/loop": "broken",
    }
    suggestions = [row["suggestion"] for row in result.rows if row["suggestion"]]
    assert suggestions == [f"{site.url}/new#a", f"{site.url}/for-now"]
    assert (result.summary["pages"], site.paths.count("/new")) == (2, 1)


def test_a_server_that_refuses_head_is_not_broken(serve, crawl):
    def only_get(otherwise):
        return lambda asked: Reply(type="image/png") if asked.method == "GET" else otherwise

    ways = [Reply(status=403), Reply(status=404), Reply(status=405), silence]
    outside = serve({f"/{n}": only_get(way) for n, way in enumerate(ways)})
    site = serve({"/": page(*(f"{outside.url}/{n}" for n in range(4)))})
    assert (findings(crawl("linkcheck", site.url)), len(outside.paths)) == ({}, 4)


def test_outside_links_are_checked_once_and_not_followed(serve, crawl):
    outside = serve({"/": page("deeper", text="<p id=a>"), "/big": "x" * 2000})
    outside.routes["/robots.txt"] = "User-agent: *\nDisallow: /private"
    dead = [f"http://127.0.0.1:{closed_port()}/", "http://unknown.test/"]
    paths = ("/#a", "/#no", "/big", "/big#a", "/private")
    site = serve({"/": page(*(outside.url + path for path in paths), *dead)})

    result = crawl("linkcheck", site.url, "--max-bytes=1KB")

    assert findings(result, outside.url) == {
        "/#no": "unsure",
        "/big#a": "unsure",
        "/private": "skipped",
        **dict.fromkeys(dead, "broken"),
    }
    assert sorted(outside.paths) == ["/", "/big"]
    assert crawl("linkcheck", site.url, "--external=false").status == 0
    assert len(outside.paths) == 2


def test_a_start_that_cannot_be_read_exits_2(serve, crawl):
    site = serve({"/image": Reply(type="image/png")})
    result = crawl("linkcheck", site.url)
    assert (result.status, result.stdout) == (2, "")
    assert result.stderr == f"linkcheck: error: cannot read the start {site.url}/: http-404\n"
    assert crawl("linkcheck", f"{site.url}/image").status == 2


def test_all_pages_reads_the_sitemaps(serve, crawl):
    site = serve({"/": "", "/lost": page("gone")})
    urls = "".join(f"\n<url><loc> {site.url}/{name} </loc></url>" for name in ("lost", "stale"))
    site.routes |= {
        "/robots.txt": f"Sitemap: {site.url}/maps\nSitemap: {site.url}/list",
        "/list": Reply(f"{site.url}/stale2", type="text/plain"),
        "/maps": Reply(
            f"\n<?xml version='1.0'?><sitemapindex><sitemap><loc>{site.url}/1.xml.gz</loc>"
            "</sitemap></sitemapindex>",
            type="text/xml",
        ),
        "/1.xml.gz": Reply(gzip.compress(f"<urlset>{urls}</urlset>".encode()), type="x/gzip"),
    }
    result = crawl("linkcheck", site.url, "--all-pages", "--format=lines")
    assert [line.replace(site.url, "") for line in result.lines] == [
        "/list:1:1: broken link: /stale2 (http-404)",
        "/1.xml.gz:3:6: broken link: /stale (http-404)",
        "/lost:2:1: broken link: /gone (http-404)",
    ]


def test_all_pages_says_when_there_is_no_sitemap(serve, crawl):
    result = crawl("linkcheck", serve({"/": ""}).url, "--all-pages")
    assert (result.status, "found no sitemap" in result.stderr) == (0, True)


def test_sitemaps_on_another_host_or_linked_from_a_page(serve, crawl):
    site, other = serve({"/": page("list")}), serve()
    site.routes["/robots.txt"] = f"Sitemap: {other.url}/index\nSitemap: {site.url}/list"
    site.routes["/list"] = Reply(f"{site.url}/a", type="text/plain")
    index = f"<sitemapindex><sitemap><loc>{other.url}/1</loc></sitemap></sitemapindex>"
    other.routes["/index"] = Reply(index, type="text/xml")
    other.routes["/1"] = Reply(f"{site.url}/b", type="text/plain")
    result = crawl("linkcheck", site.url, "--all-pages", "--no-external")
    assert findings(result, site.url) == {"/a": "broken", "/b": "broken"}


def test_a_malformed_sitemap_is_a_finding(serve, crawl):
    site = serve({"/": "", "/sitemap.xml": Reply("<urlset>&", type="text/xml")})
    result = crawl("linkcheck", site.url, "--all-pages")
    assert findings(result, site.url) == {"/sitemap.xml": "unsure"}


def test_a_symbol_that_a_script_may_add_is_unsure_once(serve, crawl):
    icons = '<svg><use href="#icon-x"/><use xlink:href="#icon-x"/><use href="#here"/></svg>'
    scripted = f"<script></script>{icons}<p id=here>"
    site = serve({"/": page("a", "b", "plain", text=scripted), "/a": scripted})
    site.routes["/b"] = page("#gone", text=scripted)
    site.routes["/plain"] = '<svg><use href="#icon-x"/></svg>'
    rows = [row for row in crawl("linkcheck", site.url).rows if row["verdict"] != "ok"]
    assert [(row["url"].removeprefix(site.url), row["verdict"]) for row in rows] == [
        ("/#icon-x", "unsure"),
        ("/b#gone", "broken-anchor"),
        ("/plain#icon-x", "broken-anchor"),
    ]
