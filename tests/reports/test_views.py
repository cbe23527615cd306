"""The report says what to fix first, and what is wrong on one page."""

import csv
import shutil
from contextlib import closing

import pytest

from tests.support.files import hrefs, write_site
from tests.support.running import Runner
from tests.support.server import Server, page, redirect

REPORT = ("--report", "r.html")


@pytest.fixture(scope="module")
def report_file(tmp_path_factory):
    crawl = Runner(tmp_path_factory.mktemp("views"))
    worst = [f"/api/{number}" for number in range(40)]
    routes = {"/": page("/worst", "/whatsnew/"), "/worst": page(*worst), "/a": ""}
    routes |= {
        "/old": redirect("/b", 301),
        "/b": '<p id="sec">',
        "/%E8%AA%9E": page("/api/0", "/p?a|b"),
    }
    with closing(Server(routes)) as site:
        command = ("linkcheck", site.url, "--baseline=b.json")
        crawl(*command, "--update-baseline")
        site.routes["/"] = page(
            *("/worst", "/whatsnew/", "/worst#no", "/日本語", "/old#sec", "/old", "/%E8%AA%9E"),
            text='<a href="/x">=1+1</a>',
        )
        site.routes["/worst"] = page(*worst, *(f"/new/{number}" for number in range(19)))
        crawl(*command, *REPORT)
    return crawl.folder / "r.html"


@pytest.fixture
def report(report_file, open_report, tmp_path):
    shutil.copy(report_file, tmp_path)
    return open_report(viewport={"width": 900, "height": 500})


def test_the_worst_page_comes_first_and_one_click_lists_its_findings(report):
    assert report.lines("#state") == ["Failed"]
    assert report.lines("#first .url")[:4] == ["/worst", "/", "/語", "/new/"]
    report.page.click("#first >> text=/worst")
    for _ in ("as chosen", "after a reload"):
        assert report.findings == ["/worst 19 to mend 19 findings"]
        assert report.details[0] == "line 42:1 broken /new/0 new http-404 link"
        report.page.reload()
    report.page.click(".chip >> text=only")
    assert report.findings == ["/worst 19 to mend 59 findings"]
    assert report.details[0] == "line 2:1 broken /api/0 known http-404 link"
    report.page.emulate_media(media="print")
    assert report.lines("#choices")[0].endswith("/worst")


def test_labels_are_exact_and_what_is_shown_can_be_searched(report):
    def targets(query):
        report.filter(query)
        return report.lines(".finding .line .url")

    assert (targets("new whats"), targets('"new" whats')) == ([], ["/whatsnew/"])
    assert targets("broken-anchor") == ["/worst#no"]
    assert targets("日本語") == targets("not found %E6") == ["/日本語"]
    report.filter("api")
    report.page.click(".finding button.known")
    assert report.page.inner_text("#finding-count") == "40 of 67"


def test_the_view_can_be_saved(report):
    report.filter("/x")
    (row,) = csv.DictReader(report.saved("#save-csv"))
    assert (row["position"], row["text"], row["source"][-1]) == ("line 1:1", "'=1+1", "/")
    assert "` line 1:1 ` | ` =1+1 `" in report.saved("#save-markdown")[-1]
    report.filter("a|b")
    assert r"/p?a\|b ` |" in report.saved("#save-markdown")[-1]


def test_a_button_opens_what_it_counts_and_back_undoes_it(report):
    lines = report.page.locator("#first li").all()
    assert len(lines) == 7
    for line in lines:
        count, button = line.locator("b").inner_text(), line.locator("button")
        button.press("Enter")
        assert report.lines("#findings:focus #finding-count") == [f"{count} of 67"]
        assert len(report.column("target")) == int(count)
        report.page.go_back()
        assert report.lines("#finding-count") == ["67"]
        assert button.evaluate("e => e === document.activeElement")
    report.page.type("#filter", "api")
    report.page.go_back()
    assert report.page.input_value("#filter") == ""


def test_a_line_tells_of_the_links_that_are_shown(report):
    report.filter("known /api/0")
    assert report.findings == ["broken /api/0 known http-404 1 of 2 links on 2 pages"]
    report.filter("/old")
    assert [line.partition(" use ")[2] for line in report.details] == ["/b#sec", ""]
    assert [url.rpartition("/")[2] for url in report.column("suggestion")] == ["b#sec", "b"]
    report.filter("#sec")
    assert "use /b#sec" in report.findings[0]


def test_everything_is_big_enough_to_tap_on_a_phone(report):
    report.page.set_viewport_size({"width": 390, "height": 700})
    sides = "all => all.flatMap(e => [e.offsetWidth, e.offsetHeight])"
    assert min(report.page.locator("a, button >> visible=true").evaluate_all(sides)) >= 24


def test_focus_and_results_stay_in_view(report):
    is_in_view = "e => (({ top }) => top >= 40 && top < innerHeight)(e.getBoundingClientRect())"
    report.page.press("#finding-list > .more button", "Enter")
    for _ in range(45):
        assert report.page.eval_on_selector(":focus", is_in_view)
        report.page.keyboard.press("Shift+Tab")
    report.page.evaluate("scrollTo(0, 1e6)")
    report.filter("api")
    assert report.page.eval_on_selector(".finding", is_in_view)


def test_a_deep_tree_and_the_timings_fit_a_phone(serve, crawl, open_report, tmp_path):
    files = {f"page-{n}.html": hrefs(f"page-{n + 1}.html", f"gone-{n}") for n in range(30)}
    crawl("linkcheck", write_site(tmp_path / "site", files), "page-0.html", *REPORT)
    report = open_report(viewport={"width": 390, "height": 700})
    for _ in range(30):
        report.page.eval_on_selector_all(
            "#tree details", "all => all.forEach(e => { e.open = true })"
        )
        report.page.wait_for_timeout(10)
    assert len(report.tree) > 50
    assert (
        max(report.page.eval_on_selector_all("#tree .url", "all => all.map(e => e.offsetHeight)"))
        < 30
    )

    crawl("probe", serve({"/": ""}).url, *REPORT)
    report = open_report(viewport={"width": 320, "height": 700})
    assert report.page.evaluate("document.documentElement.scrollWidth") == 320
