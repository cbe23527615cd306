"""A build folder gives the findings that it would give where it is served."""

import json

import pytest

from tests.support.files import findings, hrefs, write_site
from tests.support.server import folder

SITE = "https://x.test/proj/"
CANONICAL = f'<link rel="canonical" href="{SITE}">'
STUB = '<meta http-equiv="refresh" content="0; url={}">'
FORWARDS = "<script>location.replace(document.links[0] + location.hash)</script>"


def sitemap(*urls):
    return "<urlset>\n" + "".join(f"<url><loc>{url}</loc></url>\n" for url in urls) + "</urlset>"


@pytest.fixture
def check(crawl, tmp_path):
    return lambda files, *options: crawl(
        "linkcheck", write_site(tmp_path / "site", files), *options
    )


@pytest.mark.parametrize(
    ("head", "files", "options"),
    [
        (CANONICAL, {}, []),
        (f'<meta property="og:url" content="{SITE}index.html">', {}, []),
        ("", {"sitemap.xml": sitemap(SITE, f"{SITE}a.html")}, []),
        ("", {}, ["--site-url", SITE.removesuffix("/")]),
    ],
)
def test_a_site_under_a_sub_path(check, head, files, options):
    links = hrefs(
        "/proj/a.html#x", "/a.html", f"{SITE}gone", f"{SITE}a.html#y", "/other/", "https://x.test/"
    )
    result = check({"index.html": head + links, "a.html": "<p id=x>", **files}, *options)
    assert findings(result) == {
        "https://x.test/a.html": "broken",
        "/gone": "broken",
        "/a.html#y": "broken-anchor",
        "https://x.test/other/": "skipped",
        "https://x.test/": "skipped",
    }
    assert result.column("suggestion")["https://x.test/a.html"] == "/proj/a.html"
    assert result.stderr.count(f"site_url={SITE}") == (not options)


def test_the_prefix_of_the_files_that_the_start_loads(check):
    start = '<script src="/proj/a.js"></script><link rel=stylesheet href="/proj/a.css">'
    files = {
        "index.html": start + hrefs("/proj/b.html", "/b.html"),
        "a.js": "",
        "a.css": "",
        "b.html": "",
    }
    assert findings(check(files)) == {"/../b.html": "broken"}


@pytest.mark.parametrize(
    ("head", "options"),
    [(CANONICAL, ["--site-url=none"]), (f'<link rel=canonical href="{SITE}b/c.html">', [])],
)
def test_a_site_url_that_is_turned_off_or_disagrees_is_not_used(check, head, options):
    result = check({"index.html": head + hrefs("/a.html", "/proj/a.html"), "a.html": ""}, *options)
    assert [url for url, verdict in findings(result).items() if verdict == "broken"] == [
        "/proj/a.html"
    ]
    assert "site_url" not in result.stderr


def test_the_deployed_site_is_never_asked_about_its_own_pages(serve, check):
    deployed = serve({"/beside": "x", "/proj/gone": "still there"})
    links = hrefs(f"{deployed.url}/proj/gone", "/beside", "/index.html")
    result = check({"index.html": links}, "--site-url", f"{deployed.url}/proj/", "--external")
    assert findings(result) == {"/gone": "broken", f"{deployed.url}/index.html": "broken"}
    assert sorted(deployed.paths) == ["/beside", "/index.html"]


def test_clean_urls_are_named_where_they_would_help_and_learnt_where_they_show(check):
    files = {"index.html": CANONICAL + hrefs("about#x", "About"), "about.html": "<p id=x>"}
    assert "clean_urls=true would mend 1 target" in check(files).stderr
    assert findings(check(files, "--clean-urls")) == {"/About": "broken"}
    result = check({"about.html": f'<link rel=canonical href="{SITE}about"><p id=x>'})
    assert (findings(result), result.rows[-1]["suggestion"]) == ({"/About": "broken"}, "/about")


def test_a_redirects_file(check):
    rules = [
        "\ufeff# Moves",
        "/old /new.html 302",
        "/lost   /nowhere.html",
        "/blog/:year/* /news/:year/:splat 302",
        "nonsense",
        "/shadowed.html /nowhere.html 302 Country=nz",
        "/forced.html /new.html 301!",
        "/* /404.html 404",
    ]
    links = hrefs(
        "/old/#x",
        "/old#y",
        "/blog/2020/a.html",
        "/blog/2020/b.html",
        "shadowed.html",
        "forced.html",
    )
    pages = dict.fromkeys(("news/2020/a.html", "shadowed.html", "404.html", "new.html"), "<p id=x>")
    result = check({"index.html": links, "_redirects": "\r\n".join(rules), **pages})
    assert findings(result) == {
        "/old#y": "broken-anchor",
        "/blog/2020/b.html": "broken",
        "/forced.html": "redirected",
        "/nowhere.html": "broken",
    }
    assert [
        (row["line"], row["column"]) for row in result.rows if row["source"] == "/_redirects"
    ] == [(3, 9), (6, 16)]
    assert "site/_redirects:5: this line is no rule" in result.stderr


CONVENTIONS = {
    "index.html": hrefs("old/#sec", "old/#no", "plain.html#sec", "src.html#88-90", "src.html#88-91")
    + hrefs("/cdn-cgi/l/email-protection#1f2e")
    + '<meta property="og:image" content="og.png"><link rel=manifest href="app.webmanifest">'
    + '<img src=a.svg usemap="#there"><map name=there></map><img src=a.svg usemap="#lost">'
    + '<table background="back.png"></table><template><a href=inert></a></template>'
    + '<div><template shadowrootmode="open"><a href="shadow.html"></a></template></div>',
    "old/index.html": STUB.format("../older.html") + FORWARDS,
    "older.html": STUB.format("new.html") + FORWARDS,
    "plain.html": STUB.format("new.html"),
    "new.html": "<h2 id=sec>",
    "src.html": "<i id=88></i><i id=90></i>",
    "app.webmanifest": json.dumps({"icons": [{"src": "icon.png"}]}),
    "a.svg": '<svg><a xlink:href="from-svg.html"><use href="#shape"/></a></svg>',
    "404.html": "",
    "google0123456789abcdef.html": "",
    "unlinked-stub.html": STUB.format("new.html"),
}


@pytest.mark.parametrize("is_live", [False, True])
def test_the_conventions_of_hosts_and_generators(serve, crawl, tmp_path, is_live):
    root = write_site(tmp_path / "site", CONVENTIONS)
    origin = serve({"*": folder(root)}).url if is_live else ""
    missing = ("og.png", "back.png", "shadow.html", "icon.png", "from-svg.html")
    unmet = ("old/#no", "plain.html#sec", "src.html#88-91", "index.html#lost")
    result = crawl("linkcheck", f"{origin}/index.html" if is_live else root)
    assert findings(result, origin) == {
        **{f"/{name}": "broken" for name in missing},
        **{f"/{name}": "broken-anchor" for name in unmet},
    }
    assert all(row["line"] for row in result.rows if row["source"])


def test_the_sitemap_is_checked_but_makes_no_page_reachable(check):
    listed = sitemap(SITE, f"{SITE}lone.html", f"{SITE}gone.html")
    result = check({"index.html": "", "lone.html": hrefs("x"), "sitemap.xml": listed, "a.md": ""})
    assert findings(result) == {"/gone.html": "broken", "/lone.html": "orphan"}
    assert "1 in Markdown (name those files to check them)" in result.stderr


def test_a_projects_own_sitemap_and_githubs_anchors(serve, crawl, tmp_path):
    other = serve({"/": '<h2 id="user-content-install">'})
    site = serve({"*": folder(tmp_path)})
    files = {"index.html": "", "b.html": hrefs(f"{other.url}/#install", "gone")}
    write_site(tmp_path / "proj", {**files, "sitemap.xml": sitemap(f"{site.url}/proj/b.html")})
    result = crawl("linkcheck", f"{site.url}/proj/", "--all-pages")
    assert (findings(result, site.url), result.stderr) == ({"/proj/gone": "broken"}, "")


def test_findings_are_placed_in_their_sources(check, tmp_path):
    theme = '<a href="../gone/">Next</a>'
    write_site(
        tmp_path / "docs",
        {"index.md": "", "guide.md": "# G\n\nSee [it](gone.md) and [x](index.md#x).\n"},
    )
    guide = theme + '<a href="../gone/">it</a> <a href="../#x">x</a>'
    result = check(
        {"index.html": hrefs("guide/"), "guide/index.html": guide},
        "--sources=docs",
        "--format=lines",
    )
    assert [line.split(": ")[0].removeprefix(f"{tmp_path}/") for line in result.lines] == [
        "site/guide/index.html:1:1",
        "docs/guide.md:3:5",
        "docs/guide.md:3:23",
    ]


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["--base-url", "x"], "--site-url"),
        (["--offline"], "--no-external"),
        (["--format", "json"], "-O FILE.json"),
        (["--exclude", "#L[0-9]+"], "ignore"),
    ],
)
def test_hints_for_the_options_of_other_tools(crawl, words, hint):
    result = crawl.plain("linkcheck", ".", *words)
    assert (result.status, hint in result.stderr, result.stderr.count("\n")) == (2, True, 1)


def test_patterns_from_a_file(check, tmp_path):
    (tmp_path / "skip.txt").write_text("\ufeff# Drafts\r\n\r\nmy draft\r\n")
    result = check({"index.html": hrefs("my draft.html", "my.html")}, "--exclude=@skip.txt")
    assert findings(result) == {"/my draft.html": "skipped", "/my.html": "broken"}
