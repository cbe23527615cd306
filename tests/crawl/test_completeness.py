"""A green run means that the site was checked."""

import asyncio
import json
import random
import ssl
from xml.etree.ElementTree import fromstring

import pytest

from tests.archive.support import interrupted
from tests.support.files import findings, hrefs, write_site
from tests.support.misbehaving import MAX_BYTES, WAYS, encoded, raw
from tests.support.running import NO_RETRIES
from tests.support.server import Reply, in_turn, page, redirect

COOKIE = ("-H", "Cookie: session=abcdef123456")
LOGIN_FORM = "<form><input name=user><input type=password name=p></form>"
SHELL = '<div id="app"></div><script src="/app.js"></script>'
# These hit one page. The flag says whether a browser still shows its links.
ON_ONE_PAGE = [
    *((lambda body, way=way: way, False) for way, reason in WAYS.values() if reason),
    *((lambda body, n=n: Reply(status=n), False) for n in (407, 408, 429, 500, 503, 999)),
    (lambda body: encoded("rot13", body), True),
    (lambda body: Reply(f"<html>{body}", type=None), True),
    (lambda body: in_turn(raw(b""), body), True),
]
# These hit every URL but the start.
ON_THE_SITE = {
    "refusal": Reply("No", 403),
    "not acceptable": Reply("No", 406),
    "no credentials": Reply("Who?", 401),
    "to the start": redirect("/"),
    "to the start for good": redirect("/", 301),
    "to a login": lambda asked: redirect(f"/login?next={asked.path}"),
    "to a notice": redirect("/notice"),
    "maintenance": "<h1>Palaamme pian takaisin</h1>",
    "shell": SHELL,
    "start": lambda asked: asked.start,
    "busy": Reply(status=503),
}


def random_site(chance):
    """A tree of pages, and the one that alone holds a dead link."""
    paths = ["/", *(f"/p{number}" for number in range(chance.randint(12, 30)))]
    children = {path: [] for path in paths}
    for number, path in enumerate(paths[1:], 1):
        children["/" if number <= 6 else chance.choice(paths[1:number])].append(path)
    children[holder := chance.choice(paths[1:])].append("/dead")
    pages = {
        path: f"<h1>{'word ' * n}</h1>{hrefs(*children[path])}" for n, path in enumerate(paths, 1)
    }
    return pages, holder


@pytest.mark.parametrize("seed", range(len(ON_ONE_PAGE)))
def test_no_fault_of_a_page_hides_a_dead_link_behind_a_green_run(serve, crawl, seed):
    chance, (fault, is_readable) = random.Random(seed), ON_ONE_PAGE[seed]
    pages, holder = random_site(chance)
    site = serve({**pages, holder: fault(pages[holder])})
    options = chance.choice([(), COOKIE]) + (() if is_readable else NO_RETRIES)
    result = crawl("linkcheck", site.url, f"--max-bytes={MAX_BYTES}", "--max-seconds=2", *options)
    found = findings(result, site.url)
    if is_readable:
        assert (result.status, found) == (1, {"/dead": "broken"})
    elif result.status == 0:  # Only a link that leads out of the web is left out on purpose.
        assert (found, result.summary["unchecked"]) in [
            ({holder: "skipped"}, {reason: 1}) for reason in ("scheme", "url-too-long")
        ]


@pytest.mark.parametrize("credentials", [(), COOKIE])
@pytest.mark.parametrize("fault", ON_THE_SITE)
def test_no_fault_of_a_whole_site_gives_a_green_run(serve, crawl, fault, credentials):
    chance = random.Random(f"{fault} {credentials}")
    pages, _ = random_site(chance)

    def answer(asked):
        if asked.path.startswith(("/login", "/notice")):
            return LOGIN_FORM if "login" in asked.path else "Back soon"
        asked.start = pages["/"]
        return ON_THE_SITE[fault]

    # The made-up URL may or may not meet the same fault.
    hit = ["*"] if chance.random() < 0.5 or fault in ("maintenance", "shell", "start") else pages
    routes = dict.fromkeys([*hit, "/notice", *(f"/login?next={path}" for path in pages)], answer)
    site = serve({**routes, "/": pages["/"], "/app.js": Reply(type="text/javascript")})
    result = crawl("linkcheck", site.url, *credentials, *NO_RETRIES)
    is_reported = "broken" in findings(result).values() and not (credentials and fault == "refusal")
    assert result.status == (1 if is_reported else 3), result.stderr


@pytest.mark.parametrize("spider", ["websearch", "mirror"])
@pytest.mark.parametrize("fault", ["refusal", "to the start"])
def test_the_rule_holds_for_the_other_spiders(serve, crawl, spider, fault):
    site = serve({"/": page("/a", "/b", text="word"), "*": ON_THE_SITE[fault]})
    words = ["-d1", "word", site.url] if spider == "websearch" else ["-u", site.url, "-d", "out"]
    result = crawl(spider, *words, *COOKIE)
    assert (result.status, "most of the site's pages were not seen: 2" in result.stderr) == (
        3,
        True,
    )


def test_a_few_pages_for_the_staff_fail_nothing(serve, crawl):
    routes = {"/a": "a", "/b": "b", "/old": redirect("/"), "/staff": Reply(status=403)}
    site = serve({"/": page(*routes), **routes})
    assert [crawl("linkcheck", site.url, *more).status for more in ((), COOKIE)] == [0, 0]


@pytest.mark.parametrize("fault", [Reply(status=503), raw(b"")])
@pytest.mark.parametrize(("times", "status"), [(1, 1), (1000, 3)])
def test_a_tunnel_that_fails_is_tried_again(serve, crawl, tls, fault, times, status):
    site = serve({"/": page("/a"), "/a": page("/dead")}, tls=tls[0])

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def tunnel(asked):
        reader, writer = await asyncio.open_connection(site.address, site.port)
        asked.writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(asked.reader, writer), pipe(reader, asked.writer))

    # These come first: robots.txt, the start and the made-up URL.
    proxy = serve({"*": in_turn(*[tunnel] * 3, *[fault] * times, tunnel)})
    env = {"https_proxy": proxy.url, "SSL_CERT_FILE": tls[1]}
    options = ("-s", "KEEP_ALIVE=0", "-s", "GIVE_UP_SECONDS=1")
    assert crawl("linkcheck", site.url, *options, env=env).status == status


@pytest.mark.parametrize("kind", ["missing", "DER", "damaged"])
def test_trusted_certificates_that_cannot_be_read_are_named(serve, crawl, tls, tmp_path, kind):
    site, pem = serve({"/": "x"}, tls=tls[0]), tls[1].read_text()
    content = {"DER": ssl.PEM_cert_to_DER_cert(pem), "damaged": pem[:100] + pem[200:]}.get(kind)
    write_site(
        tmp_path, {"site/index.html": hrefs(site.url)} | ({"bad.crt": content} if content else {})
    )
    env = {"SSL_CERT_FILE": tmp_path / "bad.crt"}
    result = crawl.plain("linkcheck", "site", "--external", env=env)
    assert (result.status, result.stderr.count("\n"), site.asked) == (2, 1, [])
    assert "bad.crt" in result.stderr
    assert crawl.plain("linkcheck", "site", env=env).status == 0


@pytest.mark.parametrize(
    ("folder", "cure"),
    [
        ({"README.md": "", "a.rst": "", "b.rst": ""}, "build the site"),
        ({"index.html": SHELL, "app.js": "", "README.md": "[a](gone.md)"}, "-a files=site"),
        ({"index.html": "<p>Hello", "a.md": "[a](gone.md)", "b.md": ""}, "-a files=site"),
        ({"index.html": SHELL, "app.js": ""}, "render=browser"),
        ({"index.html": f'<a href="#app">Skip</a>{SHELL}', "app.js": ""}, "render=browser"),
        ({"index.html": f"<h1>Coming soon</h1>{SHELL}", "app.js": ""}, None),
        ({"index.html": "", "README.md": "", "LICENSE.md": ""}, None),
        ({"README.md": "", "a.md": "", "b.rst": ""}, None),
        ({"index.html": "", "index.md": "", "README.md": ""}, None),
    ],
)
def test_most_documents_of_a_folder_must_be_read(crawl, tmp_path, folder, cure):
    write_site(tmp_path / "site", folder)
    result = crawl("linkcheck", "site", "--format=markdown")
    assert (result.status, "passed" in result.stdout) == ((3, False) if cure else (0, True))
    assert not cure or cure in result.stdout
    if cure == "-a files=site":
        assert crawl("linkcheck", *cure.split()).status == 1
    if cure == "build the site":
        assert crawl("linkcheck", "site", r"--exclude=\.rst$").status == 0


def test_an_unfinished_archive_replays_as_incomplete(serve, crawl):
    site = serve({"/": page("/stalls")})
    interrupted(crawl, site, "linkcheck", site.url)
    result = crawl("linkcheck", site.url, "--replay=a")
    assert (result.status, "not-archived" in result.stderr) == (3, True)


@pytest.mark.parametrize("form", ["github", "markdown", "junit", "sarif"])
def test_what_was_not_checked_stands_in_the_formats_and_the_report(serve, crawl, tmp_path, form):
    site = serve({"/": page("/busy", "/a?do=edit"), "/busy": Reply(status=503)})
    options = (f"--format={form}", "--report=r.html", *COOKIE, *NO_RETRIES)
    result = crawl("linkcheck", site.url, *options)
    for text in (result.stdout, (tmp_path / "r.html").read_text()):
        assert "1 URL of the site stayed unread" in text
        assert "eft unchecked: 1 action (allow_actions), 1 http-503" in text
    if form == "sarif":
        assert (
            json.loads(result.stdout)["runs"][0]["invocations"][0]["executionSuccessful"] is False
        )
    if form == "junit":
        suite = fromstring(result.stdout)[0]
        assert (suite.get("errors"), int(suite.get("tests"))) == (
            "1",
            len(suite.findall("testcase")),
        )


@pytest.mark.parametrize(
    ("link", "fault"),
    [("/index.php?p={}", redirect("/index.php")), ("/{}", redirect("/denied", 301))],
)
def test_a_session_that_is_turned_away_on_a_small_site(serve, crawl, link, fault):
    links = [link.format(number) for number in range(3)]
    site = serve({"/index.php": page(*links), "/denied": "No", **dict.fromkeys(links, fault)})
    assert crawl("linkcheck", f"{site.url}/index.php", *COOKIE).status == 3


@pytest.mark.parametrize("to", ["/view.php?id={}", "/index.php?title={}", "/index.php#{}"])
def test_redirects_to_pages_of_their_own_are_no_refusals(serve, crawl, to):
    links = {f"/go/{number}": redirect(to.format(number)) for number in range(8)}
    pages = {to.format(number): f"page {number}" for number in range(8)}
    site = serve({**pages, **links, "/index.php": page(*links)})
    assert crawl("linkcheck", f"{site.url}/index.php", *COOKIE).status == 0


@pytest.mark.parametrize("hit", ["*", "/a /b /c /d /e"])
@pytest.mark.parametrize(
    "stub",
    ['<meta http-equiv=refresh content="0; url=/">', Reply(headers={"Refresh": "0; url=/"})],
    ids=["meta", "header"],
)
def test_a_refresh_to_the_start_counts_as_a_redirect(serve, crawl, hit, stub):
    site = serve({"/": page("/a", "/b", "/c", "/d", "/e"), **dict.fromkeys(hit.split(), stub)})
    result = crawl("linkcheck", site.url)
    assert (result.status, "5 sent to the start" in result.stderr) == (3, True)
