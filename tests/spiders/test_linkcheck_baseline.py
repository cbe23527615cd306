import pytest

from crawlerproj.errors import RunError
from crawlerproj.findings.baseline import read_baseline
from crawlerproj.findings.finding import LinkRow, Verdict
from tests.support.files import hrefs, write_site
from tests.support.server import Reply, page, redirect


def changes(result):
    return {row["url"]: row["change"] for row in result.rows if row["change"]}


@pytest.mark.parametrize("name", ["old.json", "old.jsonl", "old.csv"])
@pytest.mark.parametrize("made_by", ["feed", "update"])
def test_new_known_and_fixed(crawl, tmp_path, name, made_by):
    site = write_site(tmp_path / "site", {"index.html": hrefs("é,1", "#no", "mended", "#back")})
    making = ("-O", name) if made_by == "feed" else ("--baseline", name, "--update-baseline")
    assert crawl.plain("linkcheck", site, *making).status == 1
    moved_down = "\n<p id=back>" + hrefs("#no", "é,1#part", "mended", "#back")
    write_site(site, {"index.html": moved_down, "mended": ""})
    assert crawl("linkcheck", site, "--baseline", name).status == 0

    write_site(site, {"index.html": moved_down + hrefs("#new")})
    result = crawl("linkcheck", site, "--baseline", name, "-q")

    assert (result.status, result.summary["changes"]) == (1, {"known": 2, "new": 1, "fixed": 2})
    assert result.lines == [
        "Broken links:",
        "Broken anchors:",
        "  /index.html#new, linked from /index.html",
        "Known findings:",
        "  /index.html#no, linked from /index.html (broken-anchor)",
        "  /é,1, linked from /index.html (broken)",
        "Fixed:",
        "  /mended, linked from /index.html",
        "  /index.html#back, linked from /index.html",
    ]


def test_what_was_not_checked_is_not_fixed_and_stays_known(serve, crawl):
    routes = {"/": page("gone", "a#no", "b", "excluded"), "/a": "", "/b": page("lost")}
    site = serve(dict(routes))
    words = ("linkcheck", site.url, "--baseline=old.json", "--update-baseline")
    crawl(*words)
    site.routes |= dict.fromkeys(("/gone", "/a", "/b"), Reply(status=403))
    assert "fixed" not in changes(crawl(*words, "--exclude=excluded")).values()
    site.routes = routes
    result = crawl(*words)
    assert (result.status, result.summary["changes"]["known"]) == (0, 4)


def test_an_unread_sitemap_and_a_redirect_behind_a_missing_anchor_are_not_fixed(serve, crawl):
    site = serve(
        {"/": page("sitemap.xml", "old#a"), "/old": redirect("/new", 301), "/new": "<p id=a>"}
    )
    sitemap = f"<urlset><url><loc>{site.url}/gone</loc></url></urlset>"
    site.routes["/sitemap.xml"] = Reply(sitemap, type="text/xml")
    crawl("linkcheck", site.url, "--all-pages", "--baseline=old.json", "--update-baseline")
    site.routes["/new"] = ""
    assert crawl("linkcheck", site.url, "--baseline=old.json").summary["changes"] == {"new": 1}


def test_a_target_that_ends_in_a_space(crawl, tmp_path):
    site = write_site(tmp_path / "site", {"index.html": hrefs("a%20", "b&nbsp;")})
    crawl("linkcheck", site, "--baseline=old.csv", "--update-baseline")
    assert crawl("linkcheck", site, "--baseline=old.csv").summary["changes"] == {"known": 2}


def test_a_link_that_was_only_unsure_is_new_when_it_breaks(serve, crawl):
    site = serve({"/": page("x"), "/x": Reply(status=403)})
    crawl("linkcheck", site.url, "--baseline=old.csv", "--update-baseline")
    del site.routes["/x"]
    result = crawl("linkcheck", site.url, "--baseline=old.csv")
    assert (result.status, changes(result)) == (1, {f"{site.url}/x": "new"})


def test_only_a_complete_run_updates_and_a_missing_baseline_is_an_error(crawl, tmp_path):
    site = write_site(tmp_path / "site", {"index.html": hrefs("a.html"), "a.html": ""})
    result = crawl("linkcheck", site, "--baseline=old.json", "--update-baseline", "--max-pages=1")
    assert (result.status, (tmp_path / "old.json").exists()) == (3, False)
    result = crawl("linkcheck", site, "--baseline=old.json")
    assert (result.status, "update_baseline=true creates it" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "data",
    [
        "url,verdict,text,source\n'=é,broken,<meta charset=big5>,/\n".encode(),
        "sep=;\r\nFindings;;\r\n\r\nSource;URL;Verdict\r\n/;'=é;Broken\r\n;;\r\n".encode(
            "utf-8-sig"
        ),
        '"url"\t"verdict"\t"source"\r"\'=é"\t"broken"\t"/"\rTotal: 1'.encode("utf-16"),
        "url, verdict, source\n'=é, broken, /\nurl, verdict, source\n".encode("cp1252"),
    ],
)
def test_a_csv_as_spreadsheets_save_it(tmp_path, data):
    (path := tmp_path / "old.csv").write_bytes(data)
    assert read_baseline(path) == [LinkRow("=é", Verdict.BROKEN, source="/")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("url,depth\na,1", "columns url, verdict and source"),
        ("url,verdict,source\na,kaputt,/", "line 2 has the unknown verdict 'kaputt'"),
        ('[{"url": "a", "depth": 1}]', "row 1 lacks"),
        ('{"url": "a", "verdict": "ok", "source": null}\n{"url', "line 2 is not JSON"),
    ],
)
def test_a_file_that_is_no_baseline_says_why(tmp_path, content, message):
    (path := tmp_path / "old").write_text(content)
    with pytest.raises(RunError, match=message):
        read_baseline(path)


def test_an_update_for_named_files_keeps_the_number_of_pages(crawl, tmp_path):
    write_site(tmp_path, {"a.md": "", "b.md": "", "c.md": ""})
    for subject in (".", "a.md"):
        crawl("linkcheck", subject, "--baseline=old.json", "--update-baseline")
    assert [row.text for row in read_baseline(tmp_path / "old.json")] == ["3"]
