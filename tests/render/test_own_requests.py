"""A page's requests to its own site go out as a browser sends them."""

from tests.render.engines import scripted
from tests.support.files import findings, write_site
from tests.support.server import Reply

ASK = """function ask(method, url, body) {
    var request = new XMLHttpRequest();
    request.open(method, url);
    request.setRequestHeader("X-Client", "app");
    request.onload = function () { add(request.responseText); };
    request.send(body);
}"""


def test_posts_are_sent_archived_and_replayed_and_the_rest_is_counted(serve, crawl, render):
    other = serve({"*": "found elsewhere"})
    calls = 'ask("POST", "/api", "one"); ask("POST", "/api", "two"); ask("GET", "/api");'
    calls += f'ask("DELETE", "/api"); ask("POST", "{other.url}/api", "x")'

    def api(asked):
        headers = asked.headers
        return f"found {asked.method} {asked.body} {headers['x-client']} {headers['cookie']}"

    site = serve({"/": Reply(scripted(ASK + calls), headers={"Set-Cookie": "t=1"}), "/api": api})
    command = ("websearch", "--text", "found", site.url, *render)
    live = crawl(*command, "--archive=a")
    seen = " ".join(live.lines)
    assert all(f"found {words} app t=1" in seen for words in ("POST one", "POST two", "GET"))
    assert (seen.count("found"), other.asked, "2 held back" in live.stderr) == (3, [], True)
    site.close()
    assert sorted(crawl(*command, "--replay=a").stdout.split()) == sorted(live.stdout.split())


def test_a_script_reads_the_cookie_that_its_post_needs(serve, crawl, in_browser):
    source = 'fetch("/q", {method: "POST", headers: {"X-Csrf": document.cookie}}).then(r => r.text()).then(add)'
    routes = {
        "/": scripted(f'fetch("/t").then(() => {source})'),
        "/t": Reply(headers={"Set-Cookie": "csrf=abc"}),
    }
    site = serve(
        {**routes, "/q": lambda asked: f"found {asked.headers['x-csrf']} {asked.headers['origin']}"}
    )
    result = crawl("websearch", "--text", "found", site.url, *in_browser)
    assert result.lines == [f"{site.url}/: found csrf=abc {site.url}"]


def test_a_directory_is_rendered_and_its_routes_are_pages(serve, crawl, in_browser, tmp_path):
    cdn = serve()
    app = """const pages = await (await fetch("pages.json")).json();
    document.body.innerHTML = pages[location.hash] ?? "";"""
    pages = """{"": "<a href='#/a'>a</a>", "#/a": "<a href='#!/b'></a><a href='#/'></a>", "#!/b": "<img src=gone.png>"}"""
    start = f'<script src="{cdn.url}/x.js"></script><script type=module src="app.js?v=1"></script>'
    write_site(tmp_path / "site", {"index.html": start, "app.js": app, "pages.json": pages})
    result = crawl("linkcheck", "site", *in_browser)
    assert result.lines[1:4] == ["  /index.html", "  /index.html#/a", "  /index.html#!/b"]
    assert findings(result) == {"/gone.png": "broken", f"{cdn.url}/x.js": "skipped"}
    assert (cdn.asked, "1 held back" in result.stderr) == ([], True)


def test_with_credentials_a_page_loads_its_data_but_takes_no_action(serve, crawl, in_browser):
    links = '<a href="/a" data-method=delete></a><a href="#/items/1/delete"></a><a href=/go></a>'
    calls = f'ask("GET", "/api?token=9f8e7d6c5b4a"); document.body.innerHTML += \'{links}\';'
    site = serve(
        {
            "/": scripted(ASK + calls),
            "/api?token=9f8e7d6c5b4a": "found",
            "/go": '<script>location = "/items/2/delete"</script>',
        }
    )
    result = crawl("websearch", "-d1", "found", site.url, "-H", "Cookie: sid=1", *in_browser)
    assert {*site.paths} == {"/", "/api?token=9f8e7d6c5b4a", "/go", "/sitemap.xml"}
    assert (result.status, result.summary["reasons"]["action"]) == (0, 3)
