"""Pages that a site gives in place of what it lacks."""

import pytest

from tests.support.files import findings, hrefs, write_site
from tests.support.server import Reply, page, redirect

APP = """<!doctype html><div id="app"></div><script src="/app.js"></script>
<img src="/lost.png"><img src="/images/7"><link rel=stylesheet href="/lost.css">
<p id=c style="background: url(/lost.jpg); clip-path: url(#c)"><a href="/route">r</a> <a href="/about.html">a</a>"""
LOST = dict.fromkeys(["/lost.png", "/images/7", "/lost.css", "/lost.jpg"], "broken")


@pytest.mark.parametrize("where", ["live", "folder"])
def test_a_catch_all_answers_for_no_file_and_its_links_are_counted(serve, crawl, tmp_path, where):
    if where == "live":
        script = Reply("1 < 2", type="text/javascript")
        start = origin = serve({"*": APP, "/app.js": script, "/about.html": "<p id=c>About"}).url
    else:
        files = {
            "index.html": APP,
            "app.js": "",
            "about.html": "",
            "_redirects": "/* /index.html 200",
        }
        start, origin = write_site(tmp_path / "site", files), ""
    result = crawl("linkcheck", start)
    assert (result.status, findings(result, origin)) == (1, LOST)
    assert not [row for row in result.rows if row["verdict"] == "ok" and "lost" in row["url"]]
    assert (result.summary["unchecked"]["catch-all"], f"{origin}/route" in result.stderr) == (
        1,
        True,
    )


def test_only_an_embedded_file_must_not_be_a_page(serve, crawl):
    other = serve({"/blob/a.png": "<html>A picture of it</html>"})
    markup = f"""<a href="/wiki/File:a.png">a</a><img src="/about"><a href="/about">b</a>
    <script src="/config.php"></script><img src="/pixel.gif"><img src="{other.url}/blob/a.png">
    <link rel=stylesheet href=/s.css><iframe src=/about></iframe><img src="#">"""
    routes = {"/config.php": "var a = 1;", "/pixel.gif": "", "/f.woff2": "<p>Sorry"}
    routes |= {"/s.css": Reply("@font-face { src: url(f.woff2) }", type="text/css")}
    site = serve({"/": markup, "/wiki/File:a.png": "<p>File", "/about": "<p>About", **routes})
    rows = [row for row in crawl("linkcheck", site.url).rows if row["verdict"] != "ok"]
    assert [(row["url"], row["verdict"], row["reason"]) for row in rows] == [
        (f"{site.url}/about", "broken", "wrong-type"),
        (f"{other.url}/blob/a.png", "unsure", "wrong-type"),
        (f"{site.url}/f.woff2", "broken", "wrong-type"),
    ]


@pytest.mark.parametrize("words", ["Hups! Sivua ei löytynyt", "Az oldal nem található", "ไม่พบหน้านี้"])
def test_a_soft_404_in_any_language(serve, crawl, words):
    def missing(asked):
        text = f"<title>{words}</title>{asked.path} ({len(site.asked)}ms)"
        return page("/", f"/login?next={asked.path.replace('/', '%2F')}", text=text)

    site = serve(
        {"/": page("/a", "/gone", "/deep/gone"), "/a": page("/", text="Hei"), "*": missing}
    )
    site.routes["/"].headers["Content-Type"] = "text/html; charset=utf-8"
    result = crawl("linkcheck", site.url)
    assert findings(result, site.url) == {"/gone": "broken", "/deep/gone": "broken"}
    assert result.column("reason")[f"{site.url}/gone"] == "soft-404"


@pytest.mark.parametrize(("landing", "verdict"), [("/404", "broken"), ("/haku", "unsure")])
def test_a_link_that_is_redirected_as_a_missing_one_is(serve, crawl, landing, verdict):
    site = serve(
        {"/": page("/gone", landing), landing: "Sivua ei löytynyt", "*": redirect(landing)}
    )
    assert findings(crawl("linkcheck", site.url), site.url) == {"/gone": verdict}


@pytest.mark.parametrize("is_named", [False, True])
def test_a_sitemap_that_is_served_as_html_is_read(serve, crawl, is_named):
    site = serve({"/": "home", "/unlinked": hrefs("/gone")})
    path = "/map" if is_named else "/sitemap.xml"
    site.routes[path] = (
        f"\n<?xml version='1.0'?><urlset><url><loc>{site.url}/unlinked</loc></url></urlset>"
    )
    site.routes["/robots.txt"] = Reply(f"Sitemap: {site.url}/map" * is_named, type="text/plain")
    assert findings(crawl("linkcheck", site.url, "--all-pages"), site.url) == {"/gone": "broken"}


def test_a_sitemap_that_the_site_names_must_be_one(serve, crawl):
    site = serve({"/": "home", "/map.xml": Reply("<error/>", type="text/xml")})
    site.routes["/robots.txt"] = Reply(f"Sitemap: {site.url}/map.xml", type="text/plain")
    assert crawl("linkcheck", site.url, "--all-pages").status == 3


def test_only_a_folders_index_may_be_the_page_that_stands_in(serve, crawl):
    gone = ["/?p=99", "/de/", "/my-work"]
    site = serve({"/docs/a": page("/docs/", *gone), "*": "Tervetuloa ohjeisiin"})
    assert findings(crawl("linkcheck", f"{site.url}/docs/a"), site.url) == dict.fromkeys(
        gone, "broken"
    )
