"""One set of rules: every test here runs on a directory, and on that directory over HTTP."""

from collections import Counter

import pytest

from tests.support.files import findings, hrefs, write_site
from tests.support.server import folder


@pytest.fixture(params=["disk", "http"])
def check(request, serve, crawl, tmp_path):
    def run(files, *options):
        root = write_site(tmp_path / "site", files)
        if request.param == "disk":
            return crawl("linkcheck", root, *options)
        site = serve({"*": folder(root)})
        result = crawl("linkcheck", f"{site.url}/index.html", *options)
        assert set(Counter(site.paths).values()) == {1}
        for row in result.rows:
            row |= {k: v.removeprefix(site.url) for k, v in row.items() if isinstance(v, str)}
        result.stdout = result.stdout.replace(site.url, "")
        return result

    return run


def test_the_text_report(check):
    result = check(
        {
            "index.html": hrefs("info/books.html", "gone.html", "gone.html#a", "#nowhere"),
            "info/books.html": hrefs("../gone.html", "../../../index.html"),
        }
    )
    assert (result.status, result.stderr) == (1, "")
    assert result.lines == [
        "Visited web pages:",
        "  /index.html",
        "  /info/books.html",
        "Broken links:",
        "  /gone.html, linked from /index.html",
        "  /gone.html, linked from /info/books.html",
        "Broken anchors:",
        "  /index.html#nowhere, linked from /index.html",
    ]


def test_a_sound_site_has_both_headings_and_quiet_has_one(check):
    result = check({"index.html": hrefs("mailto:a@b.test", "file:///etc/passwd")})
    assert (result.status, result.lines) == (
        0,
        ["Visited web pages:", "  /index.html", "Broken links:"],
    )
    assert findings(result) == {"file:///etc/passwd": "skipped"}
    assert check({}, "--quiet").lines == ["Broken links:"]


def test_names_and_folders(check):
    files = {
        "index.html": hrefs("a&#45;b.html", "a%23.txt", "sub/p.html", "é x.html?q", "http://[x"),
        "sub/p.html": hrefs("/t", "/t/", "/empty/", "/a-b.html/x"),
        "t/index.html": hrefs("near.html"),
    }
    others = ["a-b.html", "a#.txt", "é x.html", "t/near.html", "empty/x.txt"]
    assert findings(check(files | dict.fromkeys(others, ""))) == {
        "http://[x": "broken",
        "/empty/": "broken",
        "/a-b.html/x": "broken",
    }


def test_anchors(check):
    fine = ["", "top", "TOP", "/route", "!route", ":~:text=a", "id:~:text=a", "name", "%C3%A9", "é"]
    links = [f"p.html#{fragment}" for fragment in [*fine, "ID", "field"]]
    result = check(
        {
            "index.html": hrefs(*links, "doc.pdf#page=2", "#own") + "<p id=own>",
            "p.html": "<p id=id><a name=name></a><p id=é><input name=field>",
            "doc.pdf": "",
        }
    )
    assert findings(result) == {"/p.html#ID": "broken-anchor", "/p.html#field": "broken-anchor"}


def test_300_links_to_the_anchors_of_one_page(check):
    files = {"index.html": hrefs(*(f"p.html#a{n}" for n in range(300)))}
    files["p.html"] = "".join(f"<p id=a{n}>" for n in range(299))
    assert findings(check(files)) == {"/p.html#a299": "broken-anchor"}


def test_suggestions_are_given_only_when_one_name_fits(check):
    wrong = ["Foo.html#x", "foo.html#Get_Started", "ab.html", "v11.0.html", "c++.html"]
    right = ["a-b.html", "a_b.html", "v1.10.html", "c.html"]
    files = {"index.html": hrefs(*wrong, *right), "foo.html": "<p id=get-started><p id=x>"}
    result = check(files | dict.fromkeys(right, ""))
    assert {row["url"]: row["suggestion"] for row in result.rows if row["source"]} == {
        "/Foo.html#x": "/foo.html#x",
        "/foo.html#Get_Started": "/foo.html#get-started",
        "/ab.html": None,
        "/v11.0.html": None,
        "/c++.html": None,
    }


def test_every_occurrence_has_its_place_and_text(check):
    result = check(
        {
            "index.html": "<link rel=stylesheet href=s.css>\r\né <a\nhref=x> one <b>two</b></a>"
            "<a href=x><img alt=Logo srcset='a,b.png 1x, c.png 2x'></a>\r<p style='top:url(y)'>",
            "s.css": "@import 'css/t.css';",
            "css/t.css": "\n  p { background: url(z.png) }",
            "a,b.png": "",
        }
    )
    columns = ("url", "source", "line", "column", "text")
    assert [tuple(row[name] for name in columns) for row in result.rows] == [
        ("/index.html", None, None, None, None),
        ("/x", "/index.html", 2, 3, "one two"),
        ("/x", "/index.html", 3, 27, "Logo"),
        ("/c.png", "/index.html", 3, 37, "Logo"),
        ("/y", "/index.html", 4, 1, None),
        ("/css/z.png", "/css/t.css", 2, 19, None),
    ]


def test_awkward_pages(check):
    pages = {
        "base.html": f"<!--{'x' * 5000}--><base href=/z/><a href=a>",
        "nul.html": "\0</html><a href=after>",
        "large.html": "<p>filler</p>\n" * 150_000 + "<a href=end>",
        "big5.html": "<meta charset=big5><a href=#中><p id=中><a href=big5.html#文>".encode("big5"),
        "utf16.html": "<a href=utf16>".encode("utf-16"),
    }
    result = check({"index.html": hrefs(*pages), **pages})
    assert list(findings(result)) == ["/z/a", "/after", "/end", "/big5.html#文", "/utf16"]
    assert result.column("line")["/end"] == 150_001


def test_a_file_over_the_cap_exists_and_a_page_over_it_is_not_passed_in_silence(check):
    files = {"index.html": hrefs("big.zip", "big.html"), "big.zip": "x" * 2000}
    result = check(files | {"big.html": "x" * 2000}, "--max-bytes=1KB")
    assert (result.status, findings(result)) == (3, {"/big.html": "unsure"})
    assert result.lines[-2:] == [
        "Could not check:",
        "  /big.html, linked from /index.html (too-large)",
    ]


def test_excluded_links_are_rows_and_no_failures(check):
    result = check({"index.html": hrefs("drafts/gone.html")}, "--exclude=/drafts/")
    assert (result.status, result.column("reason")["/drafts/gone.html"]) == (0, "excluded")


def test_max_pages(check):
    files = {"index.html": hrefs("a.html", "b.html"), "a.html": "", "b.html": ""}
    result = check(files, "--max-pages=2")
    assert (result.status, findings(result)) == (3, {"/b.html": "skipped"})


def test_self_closing_tags_in_xhtml(check):
    xhtml = '<head><script src="a.js"/><title/></head><h1 id="sec"/><a href="gone"/>'
    result = check({"index.html": hrefs("b.xhtml#sec"), "b.xhtml": xhtml, "a.js": ""})
    assert (findings(result), result.column("column")["/gone"]) == ({"/gone": "broken"}, 56)
