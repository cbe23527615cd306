"""What the spiders read, under both engines."""

import pytest

from tests.render.engines import script, scripted
from tests.support.server import Reply, page, redirect

# In pieces, so that the source holds neither the word nor the URL.
ADDS = """add("nee" + "dle <a href='ht" + "tp://" + location.host + "/added'>more</a>");"""


@pytest.fixture
def site(serve):
    return serve({"/": scripted(ADDS), "/added": Reply(scripted(ADDS), 404)})


def found(crawl, site, render, *options):
    """The lines of the start page's text."""
    result = crawl("websearch", "--text", "-E", ".", site.url, *render, *options)
    assert result.status == 0, result.stderr
    return " ".join(row["line"] for row in result.rows).split()


def test_without_a_renderer_what_a_script_adds_is_not_found(crawl, site):
    assert crawl("websearch", "-d1", "needle", site.url).status == 1
    assert site.paths == ["/"]


def test_websearch_finds_the_word_and_the_link_and_a_404_stays_a_404(crawl, site, render):
    result = crawl("websearch", "-d1", "-l", "needle", site.url, *render)
    assert result.column("error") == {f"{site.url}/": None, f"{site.url}/added": "http-404"}
    assert (result.status, site.paths) == (0, ["/", "/added"])


def test_rurls_lists_the_link(crawl, site, render):
    assert crawl("rurls", site.url, *render).lines == [site.url, f"{site.url}/added"]


def test_linkcheck_checks_the_link(crawl, site, render):
    result = crawl("linkcheck", site.url, *render)
    assert result.column("status") == {f"{site.url}/": 200, f"{site.url}/added": 404}
    assert (result.status, result.rows[1]["verdict"]) == (1, "broken")


def test_mirror_saves_the_rendered_page_in_an_encoding_that_it_declares(
    serve, crawl, render, tmp_path
):
    source = '<!doctype html><meta charset="latin1"><body>café <script src="/a.js"></script>'
    writes = script('document.write("thé".toUpperCase())'.encode("latin-1"))
    site = serve({"/": Reply(source.encode("latin-1")), "/a.js": writes})
    crawl("mirror", "-u", site.url, "-d", "saved", *render)
    saved = (tmp_path / "saved/P00001.html").read_text()
    assert saved.startswith('<!DOCTYPE html>\n<html><head><meta charset="utf-8"><base href=')
    assert "café" in saved and "THÉ" in saved and "Security" not in saved


def test_scripts_data_and_timers_are_waited_for(serve, crawl, render):
    late = """var tag = document.createElement("script");
        tag.src = "/second.js"; document.body.appendChild(tag);"""
    site = serve(
        {
            "/": scripted("") + '<script src="/old.js"></script>',
            "/old.js": redirect("/first.js"),
            "/first.js": script(f"setTimeout(function () {{ {late} }}, 1500)"),
            "/second.js": script(
                """setTimeout(function () { add("impatient"); }, 100);
                setTimeout(function () { add("never"); }, 60000);
                get("/data?" + Date.now() + Math.random(), function (text, status) {
                    add(text + status);
                    get("/gone", function (text, status) { add(status); });
                });""",
                delay=0.5,
            ),
            "/gone": Reply(status=410),
            "*": Reply("slow", type="application/json", delay=0.5),
        }
    )
    assert found(crawl, site, render) == ["slow200", "410", "impatient"]
    assert len(site.paths) == 6


def test_a_page_that_animates_and_polls_for_ever_is_read(serve, crawl, render):
    source = """(function frame() { requestAnimationFrame(frame); })();
        setInterval(function () { get("/news?" + Date.now(), add); }, 1000);"""
    site = serve({"/": scripted(source), "*": Reply("news", type="text/plain")})
    assert found(crawl, site, render) == ["news"] * 3


def test_each_body_is_downloaded_once_for_pages_and_scripts_alike(serve, crawl, render):
    shared = '<link rel="stylesheet" href="/s.css"><script src="/s.js"></script>'
    site = serve(
        {
            "/": page("a", "b", "part", text=scripted("") + shared),
            "/s.js": script('get("/part", add)'),
            "/s.css": Reply("p {}", type="text/css"),
            "/part": "part",
            "*": scripted("") + shared,
        }
    )
    assert crawl("linkcheck", site.url, *render).status == 0
    assert sorted(site.paths) == ["/", "/a", "/b", "/part", "/s.css", "/s.js"]


@pytest.mark.parametrize(
    "source", ['location.replace("/end")', 'setTimeout(function () { location = "/end"; }, 2000)']
)
def test_a_script_that_navigates_is_a_redirect(serve, crawl, render, source):
    site = serve({"/": redirect("/hop"), "/hop": scripted(source, "word"), "/end": "word"})
    assert crawl("websearch", "-l", "word", site.url, *render).lines == [f"{site.url}/end"]
    assert site.paths == ["/", "/hop", "/end"]


def test_a_navigation_can_end_in_a_404_or_a_loop(serve, crawl, render):
    moves = {"/a": "/gone", "/b": "/c", "/c": "/b"}
    site = serve({path: scripted(f'location = "{to}"') for path, to in moves.items()})
    result = crawl("websearch", "x", f"{site.url}/a", f"{site.url}/b", *render)
    assert [row["error"] for row in result.rows] == ["http-404", "redirect-loop"]


def test_reloads_refreshes_and_new_addresses_leave_the_page_where_it_is(serve, crawl, render):
    sources = {
        "/reload": scripted("setTimeout(function () { location.reload(); })", "word"),
        "/mail": scripted('onload = function () { location = "mailto:a@b.test"; }', "word"),
        "/hash": scripted('location.hash = "x"; alert("x")') + "word",
        "/refresh": '<meta http-equiv="refresh" content="0; url=/next">word',
        "/push": scripted('history.pushState({}, "", "/app/")', 'word <a href="in">in</a>'),
    }
    site = serve({**sources, "*": "nothing"})
    urls = [site.url + path for path in sources]
    assert crawl("websearch", "-l", "-d1", "word", *urls, *render).lines == urls
    assert set(site.paths) == {*sources, "/app/in"}
    kept = crawl("websearch", 'http-equiv="refresh"', f"{site.url}/refresh", *render)
    assert kept.status == 0


def test_only_html_is_rendered(serve, crawl, render):
    xhtml = """<html xmlns="http://www.w3.org/1999/xhtml"><body><p id="p"/><script>
        document.getElementById("p").textContent = "nee" + "dle"</script></body></html>"""
    site = serve(
        {
            "/text": Reply(scripted(ADDS), type="text/plain"),
            "/xhtml": Reply(xhtml, type="application/xhtml+xml"),
        }
    )
    result = crawl("websearch", "-l", "needle", f"{site.url}/text", f"{site.url}/xhtml", *render)
    assert (result.lines, result.stderr) == ([f"{site.url}/xhtml"], "")


def test_an_archive_replays_what_scripts_loaded(serve, crawl, render):
    site = serve({"/": scripted("") + '<script src="/a.js"></script>', "/data": "word"})
    site.routes["/a.js"] = script('get("/data", add)')
    assert found(crawl, site, render, "--archive=kept") == ["word"]
    site.asked.clear()
    assert (found(crawl, site, render, "--replay=kept"), site.asked) == (["word"], [])


def test_chromium_runs_modules_and_modern_syntax(serve, crawl, in_browser):
    site = serve(
        {
            "/": '<body><script type="module" src="/main.js"></script>',
            "/main.js": script('setTimeout(async () => (await import("./lazy.js")).show?.())'),
            "/lazy.js": script(
                "export const show = async () =>"
                ' document.body.append((await (await fetch("/data")).json()).word)',
                delay=0.3,
            ),
            "/data": Reply('{"word": "modern"}', type="application/json", delay=0.3),
        }
    )
    assert found(crawl, site, in_browser) == ["modern"]


def test_a_page_that_reloads_while_it_loads_is_never_read_in_part(serve, crawl, render):
    site = serve({"/": scripted("location.reload()", "word") + "\nlast word"})
    errors = [row["error"] for row in crawl("websearch", "word", site.url, *render).rows]
    assert errors == (["render"] if "--render=splash" in render else [None, None])


def test_splash_skips_a_script_that_its_engine_cannot_parse(serve, crawl, in_splash):
    site = serve({"/": scripted('add("old")') + '<script>add?.("new")</script>'})
    assert found(crawl, site, in_splash) == ["old"]
