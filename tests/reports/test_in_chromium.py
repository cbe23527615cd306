from html import escape

from tests.reports.large_site import write_large_site
from tests.support.running import PROJECT
from tests.support.server import Reply, closed_port, page, redirect

SCRIPT = "</script><script>alert(1)</script><!--<script>"
REPORT = ("--report", "r.html")


def test_markup_in_link_text_and_urls_stays_text_while_filtering_and_expanding(
    serve, crawl, open_report
):
    malformed = f"http://[{SCRIPT}"
    hostile = "".join(
        f'<a href="{escape(href)}">{escape(SCRIPT)}</a>\n'
        for href in (malformed, "/gone?<script>", "vbscript:alert('<script>')")
    )
    fillers = [f"/fine{number}" for number in range(20)]
    site = serve({"/": page("/inner", "/lost", *fillers), "/inner": hostile})
    site.routes.update(dict.fromkeys(fillers, "fine"))
    assert crawl("linkcheck", site.url, *REPORT).status == 1

    report = open_report()
    assert report.headline == "3 broken links to 3 targets"
    assert f"broken {malformed} bad-url 1 link on 1 page" in report.findings

    assert report.tree[1] == "/inner 2 failed 3 below"
    assert not any("script" in line for line in report.tree)
    report.toggle("tree", "/inner")
    assert report.tree[2:5] == [
        f"{malformed} remote bad-url",
        "/gone?%3Cscript%3E http-404",
        "vbscript:alert('<script>') remote skipped: scheme",
    ]
    schemes = report.page.eval_on_selector_all("a", "all => all.map(a => a.href.split(':')[0])")
    assert set(schemes) == {"http"}
    report.toggle("tree", "/inner")
    assert report.tree[2] == "/lost http-404"

    report.filter("<SCRIPT> gone")
    assert report.findings == ["broken /gone?%3Cscript%3E http-404 1 link on 1 page"]
    assert report.details == [f"/inner line 2:1 {SCRIPT}"]
    report.filter("gone")
    assert [line.split()[0] for line in report.tree] == [
        f"{site.url}/",
        "/inner",
        "/gone?%3Cscript%3E",
    ]
    assert report.page.locator("script").count() == 2


def test_many_links_to_one_page_are_one_entry_that_expands(serve, crawl, open_report):
    links = [f"/gone#part{number}" for number in range(1450)]
    site = serve({"/": page("/other", *links), "/other": '<a href="/gone">needle</a>'})
    crawl("linkcheck", site.url, *REPORT)

    report = open_report()
    assert report.findings == ["broken /gone http-404 1,451 links on 2 pages"]
    report.toggle("findings", "/gone")
    assert report.details[-2:] == [f"{site.url}/ line 12:1 link", "Show more (1,441 left)"]
    for _ in range(3):
        report.page.click(".details .more button")
    assert len(set(report.details)) == len(report.details) == 1451

    report.filter("needle")
    assert report.findings == ["broken /gone http-404 1 of 1,451 links on 2 pages"]
    assert report.details == ["/other line 1:1 needle"]


def test_the_tree_tells_local_from_remote_and_can_show_only_failures(serve, crawl, open_report):
    other = serve({"/": "elsewhere"}, address="127.0.0.2")
    site = serve({"/": page("/old", other.url), "/old": redirect("/new"), "/new": page("/gone")})
    crawl("linkcheck", site.url, *REPORT)

    report = open_report()
    to_the_failure = ["/old → /new 1 failed 1 below", "/gone http-404"]
    assert report.tree[1:] == [*to_the_failure, f"{other.url}/ remote"]
    report.page.check("#only-failures")
    assert report.tree[1:] == to_the_failure


def test_a_kind_or_a_reason_narrows_the_findings(crawl, open_report):
    crawl("linkcheck", PROJECT / "sample/site", *REPORT)

    report = open_report()
    assert report.page.locator("a").count() == 0  # A path in a directory is no link.
    report.page.click("#kinds >> text=orphan")
    assert report.findings == ["orphan /drafts/starfish.html no link leads here"]
    report.page.click("#coverage >> text=missing-file")
    assert report.findings == [
        "broken /animals/Anemones.html missing-file use /animals/anemones.html 1 link on 1 page",
        "broken /tables.html missing-file 1 link on 1 page",
    ]
    report.filter("nothing like it")
    assert report.lines(".empty") == ["No finding matches.", "No URL matches."]


def test_verdict_coverage_and_findings_show_without_scripts(crawl, open_report):
    crawl("linkcheck", PROJECT / "sample/site", *REPORT)

    report = open_report(java_script_enabled=False)
    assert report.headline == "3 broken links to 3 targets"
    assert report.lines("#coverage h3") == ["5 fetched", "2 failed", "0 skipped"]
    assert "broken /tables.html missing-file 1 link on 1 page" in report.findings


def test_websearch_marks_its_matches(serve, crawl, open_report):
    body = f"no\n🦀 <img src=x> Crab \x1b\n{'x' * 9999}crab{'y' * 9999}"
    site = serve({"/": Reply(body, type="text/plain; charset=utf-8")})
    crawl("websearch", "-i", "crab", site.url, *REPORT)

    report = open_report()
    assert report.headline == "2 lines on 1 page with “crab”"
    report.toggle("findings", "match")
    assert report.details[0] == "line 2 🦀 <img src=x> Crab \\x1b"
    assert len(report.details[1]) < 400
    assert report.lines("mark") == ["Crab", "crab"]


def test_a_kept_file_name_finds_its_page_in_the_tree(serve, crawl, open_report):
    site = serve({"/": page("/glossary.html"), "/glossary.html": "words"})
    crawl("mirror", "-k", "-u", site.url, "-d", "pages", "-c", "9", *REPORT)

    report = open_report()
    report.filter("glossary.html")
    assert report.column("url", "#urls-save-csv") == [f"{site.url}/glossary.html"]


def test_websearch_by_page_gives_each_page_its_matches(serve, crawl, open_report):
    site = serve({"/": page("/a", "/b", "/gone"), "/a": "crab\ncrab", "/b": "a crab"})
    crawl("websearch", "-d=1", "crab", site.url, *REPORT)

    report = open_report()
    report.page.click("#by-page")
    assert report.findings == [f"{site.url}/ 1 to mend 1 finding", "/a 2 findings", "/b 1 finding"]
    report.page.click(".page >> text=/b")
    assert (report.details, report.lines("mark")) == (["line 1 match a crab"], ["crab"])


def test_a_reason_under_coverage_lists_and_saves_its_urls(serve, crawl, open_report):
    site = serve({"/": page("/a", "/b"), "/a": "", "/b": ""})
    crawl("linkcheck", site.url, "--max-pages=1", *REPORT)

    report = open_report()
    report.page.click("#coverage button >> text=limit")
    assert report.findings == ["skipped /a limit", "skipped /b limit"]
    assert report.column("target") == [f"{site.url}/a", f"{site.url}/b"]


def test_mirror_lists_what_it_missed_and_what_it_saved(serve, crawl, open_report):
    site = serve({"/": page("/gone", "/shy"), "/shy": '<meta name="robots" content="noindex">'})
    crawl("mirror", "-u", site.url, "-d", "pages", "-c", "9", *REPORT)

    report = open_report()
    assert report.headline == "1 page saved"
    assert report.findings == [
        "failed /gone http-404",
        "skipped /shy noindex",
        f"saved {site.url}/ P1.html 0.1 KB",
    ]
    report.filter("p1.html")
    assert report.column("note") == ["P1.html 0.1 KB"]


def test_probe_shows_its_funnel_and_timings_instead_of_a_tree(serve, crawl, open_report):
    site = serve({"/": page("a", "b")})
    urls = ["title", site.url, site.url, "unknown.test", f"http://127.0.0.2:{closed_port()}/"]
    crawl("probe", "-", *REPORT, stdin="\n".join(urls))

    report = open_report()
    assert report.headline == "1 of 5 URLs passed every stage"
    assert report.lines("#funnel tr") == [
        "listed 5",
        "parse 4 −1 bad-url",
        "host 3 −1 duplicate-host",
        "dns 2 −1 dns",
        "ip 2",
        "robots 1 −1 refused",
        "page 1",
    ]
    assert report.lines("#timings tr")[-2].startswith("page load 1 ")
    assert report.page.locator("#tree").count() == 0
    report.page.click("#funnel button >> text=refused")
    assert report.column("position") == ["line 5"]
    report.page.go_back()
    report.filter("passed")
    assert report.findings == [f"passed {site.url} 2 links"]


def test_thirty_thousand_findings_are_searched_but_not_drawn(crawl, open_report, tmp_path):
    """That is more than a container keeps in memory, and more texts than the report caches."""
    write_large_site(tmp_path / "site", pages=300)
    crawl.plain("linkcheck", "site", *REPORT, timeout=600)

    report = open_report()
    assert report.headline == "30,000 broken links to 30,000 targets"
    for query in ("", "gone"):
        report.filter(query)
        assert report.page.locator("*").count() < 5000
    report.filter("299-99.")
    assert report.findings == ["broken /gone/299-99.html missing-file 1 link on 1 page"]
    assert report.tree[-1] == "/gone/299-99.html missing-file"


def test_the_filter_reaches_the_bottom_of_a_deep_chain(crawl, open_report, tmp_path):
    for number in range(3000):
        (tmp_path / f"{number}.html").write_text(f'<a href="{number + 1}.html">next</a>')
    crawl("linkcheck", ".", "0.html", *REPORT)

    report = open_report()
    report.page.check("#only-failures")
    assert report.tree[6:] == ["… 2,994 more down: /3000.html missing-file"]
