import pytest

from tests.support.server import Reply, page, redirect


def needs_cookie(otherwise):
    return lambda asked: "word" if asked.headers.get("cookie") == "ok=1" else otherwise


def test_a_page_that_sets_a_cookie_and_redirects_to_itself(serve, crawl):
    site = serve({"/": needs_cookie(redirect("/", **{"Set-Cookie": "ok=1"}))})
    assert crawl("websearch", "word", site.url).lines == [f"{site.url}/: word"]


def test_a_detour_that_sets_a_cookie(serve, crawl):
    site = serve(
        {
            "/": needs_cookie(redirect("/login")),
            "/login": redirect("/", **{"Set-Cookie": "ok=1; Path=/"}),
        }
    )
    assert crawl("websearch", "word", site.url).status == 0


def test_a_cookie_stays_with_its_host(serve, crawl):
    other = serve({"/": "word"}, address="127.0.0.2")
    site = serve({"/": redirect(other.url, **{"Set-Cookie": "ok=1"})})
    assert crawl("websearch", "word", site.url).status == 0
    assert "cookie" not in other.pages[0].headers


def test_a_redirect_that_only_reorders_the_query(serve, crawl):
    site = serve({"/?b=1&a=2": redirect("/?a=2&b=1"), "/?a=2&b=1": "word"})
    assert crawl("websearch", "-l", "word", f"{site.url}/?b=1&a=2").lines == [
        f"{site.url}/?a=2&b=1"
    ]


def test_loops_are_one_outcome_each(serve, crawl):
    site = serve({"/loop": redirect("/loop"), "/a": redirect("/b"), "/b": redirect("/a")})
    result = crawl("websearch", "x", *(f"{site.url}/{name}" for name in ("loop", "a", "b")))
    assert [row["error"] for row in result.rows] == ["redirect-loop"] * 3
    assert sorted(site.paths) == ["/a", "/b", "/loop"]


def test_twenty_redirects_are_followed_and_no_more(serve, crawl):
    site = serve({f"/{n}": redirect(f"/{n - 1}") for n in range(1, 22)} | {"/0": "word"})
    result = crawl("websearch", "word", f"{site.url}/21", f"{site.url}/20")
    assert result.column("error") == {f"{site.url}/21": "redirect-loop", f"{site.url}/0": None}


def test_links_and_redirects_to_one_page_download_and_print_it_once(serve, crawl):
    links = page("old", "new", "new#a", "older")
    routes = {
        "/old": redirect("/new"),
        "/older": redirect("/old"),
        "/new": Reply("word", delay=0.1),
    }
    site = serve({"/": links, **routes})
    result = crawl("websearch", "-d1", "word", site.url)
    assert result.lines == [f"{site.url}/new: word"]
    assert (site.paths.count("/new"), result.summary["outcomes"]["fetched"]) == (1, 4)


def test_links_resolve_against_the_final_url(serve, crawl):
    site = serve({"/": redirect("/d/"), "/d/": page("x"), "/d/x": "word"})
    assert crawl("websearch", "-l", "-d1", "word", site.url).lines == [f"{site.url}/d/x"]


def test_a_location_in_raw_utf8(serve, crawl):
    site = serve({"/": redirect("/café x"), "/caf%C3%A9%20x": "word"})
    assert crawl("websearch", "word", site.url).status == 0


@pytest.mark.parametrize("slow", ["/gate", "/via"])
def test_one_chains_cookie_never_changes_what_another_sees(serve, crawl, slow):
    routes = {"/gate": redirect("/p", **{"Set-Cookie": "ok=1"}), "/via": redirect("/p")}
    routes[slow].delay = 0.3
    site = serve({"/": page("p", *routes), "/p": needs_cookie(Reply(status=403)), **routes})
    words = ("websearch", "-l", "-d1", "word", site.url)
    live = crawl(*words, "--archive=a")
    assert [(row["url"].removeprefix(site.url), row["error"]) for row in live.rows] == [
        ("/p", "http-403"),
        ("/p", None),
        ("/via", "http-403"),
    ]
    assert crawl(*words, "--replay=a").rows == live.rows


def test_a_cookie_on_every_redirect_costs_no_second_download(serve, crawl):
    session = {"Set-Cookie": "id=1; max-age"}, {"Set-Cookie": "id=2"}
    routes = {"/": redirect("/home", **session[1]), "/old": redirect("/new", **session[1])}
    routes["/odd"] = redirect("/new", **session[0])
    site = serve({**routes, "/home": page("home", "old", "odd", "new"), "/new": "word"})
    result = crawl("websearch", "-d1", "word", site.url)
    assert (sorted(site.paths), result.stderr) == (["/", "/home", "/new", "/odd", "/old"], "")
