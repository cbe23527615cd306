import json
import os
from xml.etree import ElementTree

import pytest

from tests.support.files import findings, hrefs, write_site


@pytest.fixture
def site(tmp_path):
    files = {"index.html": hrefs("a b.html"), "a b.html": "\n " + hrefs("gone<&.html")}
    return write_site(tmp_path / "site", files | {"lost.html": hrefs("also-gone")})


def test_the_prompts_take_answers_from_a_pipe(crawl, site):
    result = crawl("linkcheck", stdin="site\r\na b.html\r\n")
    assert result.stderr.startswith("Enter directory: \nEnter starting web page URI: \n")
    assert result.lines[:3] == ["Visited web pages:", "  /a b.html", "Broken links:"]


def test_orphans_and_all_pages(crawl, site):
    assert crawl("linkcheck", site).lines[-2:] == ["Orphan pages:", "  /lost.html"]
    assert findings(crawl("linkcheck", site, "--all-pages")) == {
        "/gone<&.html": "broken",
        "/also-gone": "broken",
        "/lost.html": "orphan",
    }


def test_all_pages_needs_no_index_page(crawl, site):
    (site / "index.html").unlink()
    assert list(findings(crawl("linkcheck", site, "--all-pages"))) == ["/gone<&.html", "/also-gone"]


@pytest.mark.parametrize(
    ("words", "named"),
    [(["nowhere"], "nowhere"), (["site", "/no.html"], "/no.html"), (["site/no.html"], "site/")],
)
def test_a_missing_directory_or_start_exits_2_and_is_named(crawl, site, words, named):
    result = crawl("linkcheck", *words)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert named in result.stderr


def test_no_link_climbs_out_of_the_directory(crawl, tmp_path):
    (tmp_path / "secret.html").write_text("")
    links = hrefs(
        "../secret.html", "%2e%2e/secret.html", "..%2Fsecret.html", "..\\secret.html", "%00"
    )
    result = crawl("linkcheck", write_site(tmp_path / "site", {"index.html": links}))
    assert [row["reason"] for row in result.rows] == [None] + ["missing-file"] * 5


def test_symbolic_links_and_special_files(crawl, tmp_path):
    links = hrefs("latest/p.html", "loop", "dangling", "pipe.html", "self/index.html", "out/o.html")
    site = write_site(tmp_path / "site", {"index.html": links, "v2/p.html": ""})
    write_site(tmp_path / "elsewhere", {"o.html": ""})
    targets = {"latest": "v2", "loop": "loop", "dangling": "no", "self": ".", "out": "../elsewhere"}
    for name, target in targets.items():
        (site / name).symlink_to(target)
    os.mkfifo(site / "pipe.html")
    assert crawl("linkcheck", site).column("reason") == {
        "/index.html": None,
        "/latest/p.html": None,
        "/out/o.html": None,
        "/loop": "symlink-loop",
        "/dangling": "missing-file",
        "/pipe.html": "unreadable-file",
    }


def test_a_file_name_that_is_not_utf8(crawl, tmp_path):
    files = {"index.html": hrefs("%E9.html"), os.fsdecode(b"\xe9.html"): ""}
    result = crawl("linkcheck", write_site(tmp_path / "site", files))
    assert (result.status, result.lines[2]) == (0, "  /%E9.html")


def test_the_network_is_touched_only_with_external(serve, crawl, tmp_path):
    outside = serve({"/": hrefs("deeper")})
    site = write_site(tmp_path / "site", {"index.html": hrefs(outside.url, f"{outside.url}/gone")})
    result = crawl("linkcheck", site, "--scope=web")
    assert (result.status, outside.connections) == (0, 0)
    assert findings(result, outside.url) == {"/": "skipped", "/gone": "skipped"}
    assert findings(crawl("linkcheck", site, "--external"), outside.url) == {"/gone": "broken"}
    assert sorted(outside.paths) == ["/", "/gone"]


def test_the_lines_format(crawl, site):
    assert crawl("linkcheck", "site", "--format=lines").lines == [
        "site/a b.html:2:2: broken link: /gone<&.html (missing-file)",
        "site/lost.html:1:1: orphan page: /lost.html",
    ]


def test_the_junit_format(crawl, site):
    suite = ElementTree.fromstring(crawl("linkcheck", "site", "--format=junit").stdout)[0]
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    failure = suite.find("testcase[@name='/a b.html']/failure")
    assert failure.text.startswith("site/a b.html:2:2: broken link: /gone<&.html")


def test_the_sarif_format(crawl, site):
    run = json.loads(crawl("linkcheck", "site", "--format=sarif").stdout)["runs"][0]
    broken, orphan = run["results"]
    assert (broken["ruleId"], broken["level"], orphan["level"]) == ("broken", "error", "note")
    assert broken["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "site/a%20b.html"},
        "region": {"startLine": 2, "startColumn": 2, "endLine": 2, "endColumn": 24},
    }


def test_what_lies_behind_an_unread_page_is_no_orphan(crawl, tmp_path):
    files = {"index.html": hrefs("big.html"), "big.html": hrefs("c.html") * 99, "c.html": ""}
    result = crawl("linkcheck", write_site(tmp_path / "site", files), "--max-bytes=1KB")
    assert findings(result) == {"/big.html": "unsure"}
