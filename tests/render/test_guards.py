"""The crawl's rules hold for what a page's scripts load."""

import socket

import pytest

from tests.middlewares.test_guards import PUBLIC
from tests.render.engines import script, scripted
from tests.render.test_pages import found
from tests.support.running import NO_RETRIES
from tests.support.server import Reply, redirect, silence

OPEN = {"Access-Control-Allow-Origin": "*"}


def text(body, **options):
    return Reply(body, type="text/plain", **options)


@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_public_page_loads_nothing_from_a_private_address(serve, crawl, render, is_allowed):
    inner = serve({"/a.js": script('add("script")'), "*": text("data", headers=OPEN)})
    source = scripted(f'get("{inner.url}/b", add); get("/hop", add);', "page")
    routes = {"/": f'{source}<script src="{inner.url}/a.js"></script>'}
    site = serve({**routes, "/hop": redirect(f"{inner.url}/c")}, address="127.0.0.2")
    words = found(crawl, site, render, *PUBLIC, *["--allow-private"] * is_allowed)
    if is_allowed:
        assert sorted(words) == ["data", "data", "page", "script"]
    else:
        assert (words, inner.connections) == (["page"], 0)


def test_nor_does_it_navigate_there(serve, crawl, render):
    inner = serve({"*": "word"})
    site = serve({"/": scripted(f'location = "{inner.url}/"')}, address="127.0.0.2")
    result = crawl("websearch", "word", site.url, *render, *PUBLIC)
    assert (result.rows[0]["error"], inner.connections) == ("private-address", 0)


def test_the_engine_has_no_way_out_of_its_own(serve, crawl, render):
    other = serve({"*": "x"})
    url, ws = other.url, other.url.replace("http", "ws")
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        ways = [
            f'new WebSocket("{ws}")',
            f'new (blankFrame().WebSocket)("{ws}")',
            f'var r = new (blankFrame().XMLHttpRequest); r.open("POST", "{url}", false); r.send()',
            f"""new Worker(URL.createObjectURL(new Blob(['new WebSocket("{ws}")'])))""",
            f'new EventSource("{url}")',
            f'navigator.sendBeacon("{url}", "x")',
            'navigator.serviceWorker.register("/worker.js")',
            f'window.open("{url}")',
            f'new Image().src = "{url}/image"',
            f'get("{url}", null, "POST"); get("/", null, "DELETE")',
            'document.getElementById("popup").click()',
            "document.forms[0].submit()",
            f"""var peer = new (blankFrame().RTCPeerConnection)(
                {{iceServers: [{{urls: "stun:127.0.0.1:{stun.getsockname()[1]}"}}]}});
                peer.createDataChannel("x"); peer.setLocalDescription()""",
        ]
        source = """function blankFrame() {
            return document.body.appendChild(document.createElement("iframe")).contentWindow;
        }""" + "".join(f"try {{ {way} }} catch (error) {{}}\n" for way in ways)
        markup = f"""<link rel="preconnect" href="{url}"><link rel="prefetch" href="{url}/next">
            <script type="speculationrules">{{"prefetch": [{{"urls": ["{url}/soon"]}}]}}</script>
            <iframe src="{url}/frame"></iframe><video src="{url}/film"></video>
            <a id="popup" target="_blank" href="{url}/popup" ping="{url}/ping"></a>
            <form method="post" action="{url}/form"></form>"""
        site = serve(
            {"/": scripted(source + 'get("/slow", add)', markup), "/slow": text("end", delay=1)}
        )
        assert found(crawl, site, render) == ["end"]
        with pytest.raises(BlockingIOError):
            stun.recv(1, socket.MSG_DONTWAIT)
    assert (other.connections, site.paths) == (0, ["/", "/slow"])


def test_nor_has_a_frame_that_comes_before_any_script(serve, crawl, render):
    other = serve()
    opens = f"<script>new WebSocket('{other.url.replace('http', 'ws')}')</script>"
    frames = f'<iframe srcdoc="{opens}"></iframe><iframe src="data:text/html,{opens}"></iframe>'
    site = serve({"/": scripted('get("/slow", add)', frames), "/slow": text("end", delay=0.5)})
    assert (found(crawl, site, render), other.connections) == (["end"], 0)


def test_no_script_reads_a_file(serve, crawl, render, tmp_path):
    (path := tmp_path / "local.js").write_text('add("secret")')
    source = scripted(f'get("{path.as_uri()}", add); get("/hop", add)', "page")
    tags = f'<script src="{path.as_uri()}"></script><script src="/hop"></script>'
    site = serve({"/": source + tags, "/hop": redirect(path.as_uri())})
    assert found(crawl, site, render) == ["page"]


def test_robots_exclude_and_per_host_hold_for_scripts(serve, crawl, render):
    names = ["forbidden", "excluded", *"abcd"]
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /forbidden"),
            "/": scripted("".join(f'get("/{name}");' for name in names), "word"),
            "*": text("x", delay=0.1),
        }
    )
    result = crawl("websearch", "word", site.url, *render, "--per-host=1", "--exclude=excluded")
    assert (sorted(site.paths), site.most_in_flight) == (["/", "/a", "/b", "/c", "/d"], 1)
    assert result.stderr == (
        "websearch: pages were rendered without some files (1 robots); -L INFO lists them\n"
    )


def test_headers_go_to_the_start_origin_whose_replies_no_other_page_can_read(serve, crawl, render):
    site, other = serve({"/secret": text("secret"), "/open": text("open", headers=OPEN)}), serve()
    site.routes["/"] = redirect(f"{other.url}/")
    other.routes["/"] = scripted(
        f'get("{site.url}/secret", add); get("/hop", add); get("{site.url}/open", add)'
    )
    other.routes["/hop"] = redirect(f"{site.url}/secret")
    assert found(crawl, site, render, "-H", "X-Key: k") == ["open"]
    assert {asked.headers.get("x-key") for asked in site.asked} == {"k"}
    assert {asked.headers.get("x-key") for asked in other.asked} == {None}


def test_time_in_the_crawls_own_queue_is_not_the_pages(serve, crawl, render):
    site = serve(
        {"/": scripted("".join(f'get("/{name}", add);' for name in "abcdef")), "*": text("x")}
    )
    assert found(crawl, site, render, "--delay=1", "--max-seconds=5") == ["x"] * 6


def outcomes(serve, crawl, source, *options):
    """Of a page with that script, and of a sound page after it."""
    site = serve({"/bad": scripted(source), "/good": scripted('add("nee" + "dle")'), "*": "x"})
    result = crawl("websearch", "-l", "needle", f"{site.url}/bad", f"{site.url}/good", *options)
    assert result.summary.get("error") is None
    return [row["error"] for row in result.rows]


def test_an_endless_script_costs_one_page(serve, crawl, render):
    options = (*render, "--max-seconds=5")
    assert outcomes(serve, crawl, "while (true) {}", *options) == ["timeout", None]


def test_so_does_one_that_has_splash_restarted_before_max_seconds(serve, crawl, in_splash):
    assert outcomes(serve, crawl, "while (true) {}", *in_splash) == ["render", None]


def test_a_page_outlives_a_file_that_never_comes_but_not_a_series_of_them(serve, crawl, render):
    source = 'get("/1", function () { add("word"); if (location.search) get("/2", more); });'
    source += 'function more() { get("/3"); }'
    site = serve({"/": scripted(source), "/?more": scripted(source), "*": silence})
    urls = (site.url, f"{site.url}/?more")
    result = crawl("websearch", "-l", "word", *urls, *render, "--max-seconds=5", *NO_RETRIES)
    assert [row["error"] for row in result.rows] == [None, "timeout"]


def test_a_document_that_grows_past_max_bytes_costs_one_page(serve, crawl, render):
    options = (*render, "--max-bytes=16KB")
    assert outcomes(serve, crawl, 'add(Array(20000).join("x"))', *options) == ["too-large", None]


def test_so_does_a_page_that_never_stops_asking(serve, crawl, render):
    source = 'for (var n = 0; n < 1100; n++) get("/ad?" + n)'
    assert outcomes(serve, crawl, source, *render, "--exclude=/ad") == ["render", None]
