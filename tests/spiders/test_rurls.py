import json

import pytest

from tests.support.server import Reply, closed_port, redirect


def test_the_main_job(serve, crawl, tmp_path):
    site = serve()
    root, image, gone, last = (f"{site.url}/{name}" for name in ("", "i.png", "gone", "last"))
    site.routes["/"] = f"<!-- {image} --> {gone} {gone}#again <a href='relative'>"
    site.routes["/i.png"] = Reply(b"\x89\xff" + f"{last} {root}".encode(), type="image/png")
    feed = tmp_path / "out.json"

    result = crawl.scrapy("rurls", "-a", f"root={root}", "-a", "depth=2", "-O", feed)

    assert (result.status, result.lines) == (0, [root, image, gone, last])
    assert result.stderr == f"cannot retrieve {gone}\n"
    assert json.loads(feed.read_text()) == [
        {"url": root, "depth": 0, "found_on": None, "error": None},
        {"url": image, "depth": 1, "found_on": root, "error": None},
        {"url": gone, "depth": 1, "found_on": root, "error": "http-404"},
        {"url": last, "depth": 2, "found_on": image, "error": None},
    ]
    assert "/last" not in site.paths


def test_depth_0_makes_no_request(serve, crawl):
    site = serve()
    assert (crawl("rurls", site.url, 0).lines, site.connections) == ([site.url], 0)


def test_identity_is_the_text(serve, crawl):
    site = serve({"*": ""})
    spellings = [
        f"{site.url}/i.html",
        f"{site.url}/./i.html",
        f"{site.url.upper()}/i.html",
        f"http://127.0.0.1:0{site.port}/i.html",
        f"{site.named('a').replace('.test', '.test.')}/dot",
    ]
    site.routes["/"] = " ".join(spellings)
    result = crawl("rurls", site.url, 2)
    assert (result.lines, result.stderr) == ([site.url, *spellings], "")
    assert sorted(site.paths) == ["/", "/./i.html", "/dot", "/i.html"]


def test_what_cannot_be_retrieved_is_listed_and_said_once(serve, crawl):
    site = serve({"/error": Reply("http://hidden.test/", 500)})
    reasons = {
        f"http://127.0.0.1:{site.port + 65536}/": "bad-url",
        "http://999.0.0.1/": "bad-url",
        "http://unknown.test:/": "dns",
        f"http://127.0.0.1:{closed_port()}/": "refused",
        f"{site.url}/error": "http-500",
    }
    site.routes["/"] = " ".join([*reasons, *reasons])
    result = crawl("rurls", site.url, 3)
    assert (result.status, result.column("error")) == (0, {site.url: None, **reasons})
    assert result.stderr.splitlines() == [f"cannot retrieve {url}" for url in reasons]


def test_a_redirect_to_https_is_followed_and_its_target_is_no_link(serve, crawl, tls):
    secure = serve({"/": "http://found.test/ https://no.test/"}, tls=tls[0])
    site = serve({"/": redirect(secure.url)})
    result = crawl("rurls", site.url, env={"SSL_CERT_FILE": tls[1]})
    assert result.lines == [site.url, "http://found.test/"]


def test_a_utf16_page(serve, crawl):
    site = serve({"/": Reply("é http://found.test/".encode("utf-16"))})
    assert crawl("rurls", site.url).lines == [site.url, "http://found.test/"]


def test_urls_outside_the_scope_are_listed_and_not_fetched(serve, crawl):
    outside = serve()
    site = serve({"/": outside.url})
    result = crawl("rurls", site.url.upper(), 2, "--scope=site")
    assert (result.lines[1:], result.stderr, outside.connections) == ([outside.url], "", 0)


@pytest.mark.parametrize(
    ("root", "depth", "message"),
    [
        ("http://a.test/?q", "1", "root is not an RURL"),
        ("http://a.test/", "1.5", "depth is not an integer"),
        ("http://a.test/", "5", "depth out of range"),
        ("http://a.test/", "-1", "depth out of range"),
    ],
)
def test_bad_arguments_exit_1_both_ways(crawl, root, depth, message):
    for result in (
        crawl.plain("rurls", root, depth),
        crawl.scrapy("rurls", "-a", f"root={root}", "-a", f"depth={depth}"),
    ):
        assert (result.status, result.stdout, result.stderr) == (
            1,
            "",
            f"rurls: error: {message}\n",
        )


def test_an_https_root_names_the_option(crawl):
    first, second = crawl.plain("rurls", "https://a.test/").stderr.splitlines()
    assert (first, "https=true" in second) == ("rurls: error: root is not an RURL", True)
