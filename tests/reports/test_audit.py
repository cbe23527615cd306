from tests.support.server import page, redirect


def test_an_owner_finds_pages_links_titles_and_redirects(serve, crawl, open_report):
    twin = "<title>Twin &lt;b></title>"
    links = ("/a.txt", "/a", "/b", "/old", "/gone")
    routes = {"/": page(*links), "/a": f'{twin}<a href="/gone">a</a>', "/b": f"{twin}b"}
    site = serve(routes | {"/old": redirect("/older"), "/older": redirect("/b")})
    site.routes["/a.txt"] = redirect("/a")
    crawl("audit", site.url, "--report=r.html")
    report = open_report(viewport={"width": 390, "height": 700})
    tab, home = report.page, f"{site.url}/"
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert report.lines("#page-rows button")[:3] == [home, "/a", "/b"]

    for rule, paths in {"no-title": [""], "duplicate-title": ["a", "b"]}.items():
        tab.click(f"#rules button >> text={rule}")
        assert report.column("target") == [home + path for path in paths]
    tab.click("#rules button >> text=redirect-chain")
    assert report.column("note") == [f"2 hops to {home}b"]
    tab.click("#finding-list button >> text=/old")
    assert f"redirects to {home}b" in report.lines("#page-links")[0]

    tab.click("#rules button >> text=error-page")
    tab.click("#finding-list button >> text=/gone")
    assert report.lines("#page-links h3") == ["Links in: 2", "Links out: 0"]
    assert report.column("source", "#links-save-csv") == [home, f"{home}a"]
    tab.go_back()
    assert report.lines("#page-links") == []

    tab.fill("#page-filter", "twin <b>")
    for _ in ("ascending", "descending"):
        tab.click("#page-head >> text=url")
    assert report.column("url", "#pages-save-csv") == [f"{home}b", f"{home}a"]
    tab.go_back()
    assert report.lines("#page-rows button") == ["/a", "/b"]
    tab.go_back()
    tab.go_back()
    assert (tab.input_value("#page-filter"), len(report.lines("#page-rows tr"))) == ("", 6)
