"""A new build has lost no old URL."""

import pytest

from tests.archive.support import interrupted
from tests.support.files import hrefs, write_site
from tests.support.server import folder

STUB = '<meta http-equiv=refresh content="0;url=kept.html"><script>go(location.hash)</script>'
NAMES = ("kept.html", "gone.html", "stub.html", "rule.html", "old/index.html")
OLD = {
    "index.html": hrefs(*NAMES),
    "kept.html": "<h2 id=a></h2><h2 id=Big_One></h2><h2 id=lost></h2><h2 id=travels></h2>"
    "<li id=fn:1><span id=L12></span><nav><input id=search></nav>",
    "gone.html": "<h1>Gone</h1><h2 id=x></h2>",
    "stub.html": "<h2 id=a></h2>",
    "rule.html": "<h2 id=a></h2><h2 id=b></h2>",
    "old/index.html": "<h1>Moving</h1>",
}
NEW = {
    "index.html": hrefs("kept.html"),
    "kept.html": "<h2 id=a></h2><h2 id=big-one></h2>",
    "stub.html": STUB,
    "_redirects": "/rule.html /kept.html",
    "new/index.html": "<h1>Moving</h1><h2 id=travels></h2>",
}
PAGES = {"/gone.html": None, "/old/index.html": "/new/index.html"}
ANCHORS = {
    "/kept.html#Big_One": "/kept.html#big-one",
    "/kept.html#lost": None,
    "/kept.html#travels": "/new/index.html#travels",
    "/rule.html#b": None,
}


def removed(result):
    return {row["url"]: row["suggestion"] for row in result.rows if row["reason"] == "removed"}


@pytest.mark.parametrize("old", ["old", "archive", "sitemap.xml", "urls.txt"])
def test_what_was_removed_and_where_it_went(serve, crawl, tmp_path, old):
    site = serve({"*": folder(write_site(tmp_path / "old", OLD))})
    urls = [f"{site.url}/{name}" for name in NAMES]
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    write_site(
        tmp_path,
        {
            "urls.txt": "\r\n".join(["\ufeffAddress", *urls]),
            "sitemap.xml": f"<urlset>{entries}</urlset>",
        },
    )
    if old == "archive":
        crawl("linkcheck", site.url, "--archive=archive")
    result = crawl(
        "linkcheck", write_site(tmp_path / "new", NEW), "--against", old, "--redirect-map=map"
    )
    has_content = old in ("old", "archive")
    assert (result.status, removed(result)) == (
        1,
        PAGES | ANCHORS if has_content else dict.fromkeys(PAGES),
    )
    assert (tmp_path / "map").read_text() == "/old/ /new/ 301\n" * has_content


def test_a_live_site_against_its_own_folder_and_then_without_a_page(serve, crawl, tmp_path):
    write_site(tmp_path / "old", OLD)
    site = serve({"*": folder(tmp_path / "root")})
    served = write_site(tmp_path / "root/proj", OLD | {"index.html": ""})
    assert crawl("linkcheck", f"{site.url}/proj/", "--against=old").status == 0
    (served / "gone.html").unlink()
    result = crawl("linkcheck", f"{site.url}/proj/", "--against=old")
    assert removed(result) == {f"{site.url}/proj/gone.html": None}


def test_a_stub_that_leads_nowhere_and_paths_as_people_list_them(crawl, tmp_path):
    files = {"new/index.html": "", "new/stub.html": STUB, "new/a,b.html": ""}
    write_site(
        tmp_path, {**files, "old.csv": 'Page,Views\nstub.html,3\n"/a,b.html",2\nx.test/c/,1'}
    )
    assert [*removed(crawl("linkcheck", "new", "--against=old.csv"))] == ["/stub.html", "/c/"]


def test_an_old_site_without_pages_is_refused(crawl, tmp_path):
    write_site(tmp_path, {"new/index.html": "", "empty.txt": "\n"})
    result = crawl("linkcheck", "new", "--against=empty.txt")
    assert (result.status, "holds no page" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "listed", "gone"),
    [
        ("a.txt", "/pricing/\n/jobs/\n/team.html", ["/pricing/", "/jobs/", "/team.html"]),
        ("a.txt", "/docs/\n/docs/a.html", ["/docs/", "/docs/a.html"]),
        ("a.txt", "pricing\n# a note\nmanual.pdf\n/a.html", ["/pricing", "/manual.pdf"]),
        ("a.txt", "Our old pages\nURL\npricing\nmy manual.pdf", ["/pricing", "/my manual.pdf"]),
        ("a.csv", "Views;Page\n3;pricing\n2;/a.html\n5;Total", ["/pricing"]),
    ],
)
def test_every_listed_url_is_checked_where_it_was(crawl, tmp_path, name, listed, gone):
    write_site(tmp_path, {"new/index.html": hrefs("a.html"), "new/a.html": "", name: listed})
    result = crawl("linkcheck", "new", "--against", name)
    assert (result.status, [*removed(result)]) == (1, gone)
    if "/docs/" in gone:
        assert "site_url=/docs/" in result.stderr
        assert crawl("linkcheck", "new", "--against", name, "--site-url=/docs/").status == 0


def test_an_archive_gives_its_last_whole_crawl(serve, crawl, tmp_path):
    site = serve({"/": hrefs("/stalls", "/b", "/c"), "/b": "b", "/c": "c"})
    write_site(tmp_path, {"new/index.html": "", "new/stalls": ""})
    interrupted(crawl, site, "linkcheck", site.url)
    assert crawl("linkcheck", "new", "--against=a").status == 3
    crawl("linkcheck", site.url, "--archive=a")
    for _ in range(2):
        site.asked.clear()
        interrupted(crawl, site, "linkcheck", site.url, "--resume=false")
        assert [*removed(crawl("linkcheck", "new", "--against=a"))] == ["/b", "/c"]


def test_an_old_page_that_only_a_catch_all_answers_is_named(crawl, tmp_path):
    files = {"new/index.html": "", "new/_redirects": "/* /index.html 200", "old.txt": "/gone/"}
    write_site(tmp_path, files)
    assert crawl("linkcheck", "new", "--against=old.txt").column("reason")["/gone/"] == "catch-all"
