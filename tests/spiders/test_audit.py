import csv
import json
import re
import sqlite3
import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from crawlerproj.jobs.audit.outputs import write_sitemap
from crawlerproj.rules.audit import RULES, is_hreflang
from tests.support.files import hrefs, snapshot, write_site
from tests.support.running import PROJECT
from tests.support.server import Reply, folder, redirect

PUBLIC = "https://example.test"


def html(name, *links, head="", body=""):
    return (
        f'<!doctype html><html lang=en><title>{name}</title><meta name=description content="On {name}">'
        f"{head}<h1>{name}</h1>{body}{hrefs(*links)}"
    )


def canonical(url):
    return f'<link rel=canonical href="{url}">'


def alternates(**urls):
    return "".join(
        f'<link rel=alternate hreflang="{code.replace("_", "-")}" href="{url}">'
        for code, url in urls.items()
    )


def sitemap(origin, paths):
    return f"<urlset>{''.join(f'<url><loc>{origin}{path}</loc></url>' for path in paths)}</urlset>"


NOINDEX = "<meta name=robots content=noindex>"
CLEAN = {
    "a/index.html": html(
        "a",
        "../index.html",
        "/",
        "/a/#x",
        head=canonical("/a/") + alternates(en="/a/", de_CH="/de.html", x_default="/a/"),
    ),
    "de.html": html(
        "de",
        "a/index.html",
        head=alternates(en="/a/index.html"),
        body='<img src=s.png alt=""><svg><title>i</title></svg>',
    ),
    "print.html": html(
        "a", head=canonical("/a/"), body='<script type="application/ld+json">{"a": 1}</script>'
    ),
    "hidden.html": html("a", head=NOINDEX + canonical("/hidden.html")),
    "stub.html": '<meta http-equiv=refresh content="0; url=/a/">',
    "s.png": b"png",
}
FAULTY = {
    "untitled.html": "<html lang=en><meta name=description content=d><svg><title>icon</title></svg>",
    "bare.html": "<title>bare</title><p id=x><p id=x><img src=big.png>",
    "twin1.html": html("twin"),
    "twin2.html": html("twin"),
    "to-gone.html": html("1", head=canonical("/gone.html")),
    "to-hidden.html": html("2", head=canonical("/hidden.html")),
    "to-other.html": html("3", head=canonical("/print.html")),
    "to-moved.html": html("4", head=canonical("/a")),
    "uk.html": html("uk", head=alternates(en_UK="/uk.html")),
    "fr.html": html("fr", head=alternates(de="/de.html")),
    "data.html": html("data", body="<script type=application/ld+json>{a: 1}</script>"),
    "big.png": bytes(600_000),
}
EXPECTED = {
    "/untitled.html": "no-title",
    "/bare.html": "no-alt no-lang duplicate-id no-description",
    "/twin1.html": "duplicate-content duplicate-title",
    "/twin2.html": "duplicate-content duplicate-title not-in-sitemap",
    **dict.fromkeys(
        ("/to-gone.html", "/to-hidden.html", "/to-other.html", "/to-moved.html"), "bad-canonical"
    ),
    **dict.fromkeys(("/uk.html", "/fr.html"), "bad-hreflang"),
    "/data.html": "bad-json-ld",
    "/big.png": "large-image",
    "/gone.html": "error-page",
    **dict.fromkeys(("/hidden.html", "/a", "/private.html"), "sitemap-conflict"),
}


def build(root, origin, *, faulty):
    files = CLEAN | (FAULTY if faulty else {})
    listed = ["/", "/a/", "/de.html", "/lone.html"]
    if faulty:
        listed += [f"/{name}" for name in FAULTY if re.match(r"(?!to-|twin2).*html", name)]
        listed += ["/hidden.html", "/a", "/private.html"]
    files["index.html"] = html(
        "home", *(name.removesuffix("index.html") for name in files), "http://other.test/"
    )
    files |= {
        "lone.html": html("lone"),
        "private.html": html("private"),
        "sitemap.xml": sitemap(origin, listed),
    }
    return write_site(root, files | {"robots.txt": "User-agent: *\nDisallow: /private"})


def problems(result, origin=""):
    return {
        row["url"].removeprefix(origin): row["problems"] for row in result.rows if row["problems"]
    }


@pytest.fixture
def live(serve, tmp_path):
    site = serve({"*": folder(tmp_path / "site")})
    site.routes["/robots.txt"] = site.routes["*"]
    return site


@pytest.mark.parametrize("faulty", [False, True])
def test_each_rule_on_a_live_site_and_in_its_folder(live, crawl, tmp_path, faulty):
    build(tmp_path / "site", live.url, faulty=faulty)
    served, on_disk = crawl("audit", live.url), crawl("audit", "site", "--site-url", live.url)
    assert problems(served, live.url) == problems(on_disk) == (EXPECTED if faulty else {})
    assert served.status == on_disk.status == faulty
    headings = [line.partition(":")[0] for line in served.lines if line.partition(":")[0] in RULES]
    assert headings == [name for name in RULES if name in " ".join(EXPECTED.values()) and faulty]

    def inventory(result, origin):
        cells = ("depth", "title", "indexable", "words", "links_in", "links_out")
        rows = (row for row in result.rows if "private" not in row["url"])
        return {row["url"].removeprefix(origin): [row[each] for each in cells] for row in rows}

    assert inventory(served, live.url) == inventory(on_disk, "")


def test_the_inventory_and_the_database(serve, crawl, tmp_path):
    other, site = serve({"*": "x"}, address="127.0.0.2"), serve()
    site.routes |= {
        "/": html(
            "Home",
            "/p",
            "/p#x",
            "/",
            "/old",
            other.url,
            body=f'<script src="{other.url}/s.js"></script>',
        ),
        "/p": html(
            "=P",
            "/",
            body='<b class=price>5 €</b><a rel=nofollow href="/q"><img src=/q alt=Pic></a>',
        ),
        "/q": Reply("png", type="image/png"),
        "/old": redirect("/older"),
        "/older": redirect("/p"),
        "/sitemap.xml": Reply(
            f"<sitemapindex><sitemap><loc>{other.url}/s.xml</loc></sitemap></sitemapindex>"
        ),
    }
    result = crawl(
        "audit",
        site.url,
        "--database=d.db",
        "--extract",
        "price=b.price about=meta[name=description]",
        "-O",
        "f.csv",
    )
    row = next(row for row in result.rows if row["url"].endswith("/p"))
    assert row.pop("seconds") >= 0
    assert [*row.values()] == [
        f"{site.url}/p",
        200,
        "text/html",
        len(site.routes["/p"].encode()),
        1,
        "=P",
        "On =P",
        "=P",
        "en",
        None,
        True,
        4,
        1,
        2,
        "",
        "5 €",
        "On =P",
    ]
    assert (problems(result, site.url), other.paths) == ({"/old": "redirect-chain"}, [])
    header, _, second, *_ = csv.reader((tmp_path / "f.csv").read_text().splitlines())
    assert (header[-3:], second[6]) == (["problems", "price", "about"], "'=P")
    database = sqlite3.connect(tmp_path / "d.db")
    links = database.execute(
        "SELECT target, kind, text, nofollow FROM links WHERE source = ?", [row["url"]]
    )
    assert [*links] == [
        (f"{site.url}/q", "link", "Pic", 1),
        (f"{site.url}/q", "image", "Pic", 0),
        (f"{site.url}/", "link", "link", 0),
    ]
    assert [each[0] for each in database.execute("SELECT * FROM pages").description] == header
    for query in re.findall(r"(?ms)^SELECT.*?;", (PROJECT / "docs/audit.md").read_text()):
        assert database.execute(query).description
    before = (tmp_path / "d.db").read_bytes()
    site.routes["/"] = Reply(status=404)
    assert (
        crawl("audit", site.url, "--database=d.db").status,
        (tmp_path / "d.db").read_bytes(),
    ) == (2, before)


@pytest.mark.parametrize(
    ("days", "expected"), [(10, "certificate mixed-content"), (20, "mixed-content")]
)
def test_https(serve, crawl, tmp_path, days, expected):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1", not_after=datetime.now(UTC) + timedelta(days)).configure_cert(
        context
    )
    routes = {
        "/": html("a", "/b", body='<img alt="" src="http://cdn.test/i.png">'),
        "/b": html("b", "http://plain.test/"),
    }
    site = serve(routes, tls=context)
    result = crawl("audit", site.url, env={"SSL_CERT_FILE": tmp_path / "ca.pem"})
    assert (result.status, problems(result, site.url)) == (1, {"/": expected})


def test_policy_baselines_and_formats(crawl, tmp_path):
    site = build(tmp_path / "site", PUBLIC, faulty=True)

    def audit(*options):
        return crawl("audit", "site", "--site-url", PUBLIC, *options)

    assert (audit("--fail-on=none").status, audit("--fail-on=no-alt").status) == (0, 1)
    assert problems(audit("--skip=bad-canonical,no-alt", "--ignore=twin|gone")).keys() == {
        each for each in EXPECTED if not re.search("twin|gone|to-", each)
    }
    assert audit("--baseline=b.json", "--update-baseline", "-O", "feed.csv").status == 1
    assert (audit("--baseline=b.json").status, audit("--baseline=feed.csv").status) == (0, 0)
    write_site(site, {"untitled.html": html("named"), "data.html": html("")})
    result = audit("--baseline=b.json", "--format=sarif")
    new = [
        each["ruleId"]
        for each in json.loads(result.stdout)["runs"][0]["results"]
        if each["baselineState"] == "new"
    ]
    assert (result.status, new) == (1, ["no-title"])
    assert "fixed: /untitled.html (no-title)" in audit("--baseline=b.json").lines
    write_site(site, {"de.html": "<title>de</title>/x\n<a href=/>\n\n<a href='/x'>"})
    assert "site/de.html:4:1: error-page: /x" in audit("--format=lines").stdout


def test_a_page_that_stays_unread_is_no_green_run(serve, crawl, tmp_path):
    site = serve({"/": html("a", "/b"), "/b": Reply(status=503)})
    result = crawl("audit", site.url, "--sitemap=s.xml")
    assert (result.status, problems(result), (tmp_path / "s.xml").exists()) == (3, {}, False)


def test_a_sitemap_that_robots_txt_names_is_read_and_must_be_well_formed(crawl, tmp_path):
    files = {"index.html": html("a"), "robots.txt": f"Sitemap: {PUBLIC}/maps/x.xml"}
    for listed, status in (("/", 0), ("/gone", 1), ("/?a&b", 3)):
        write_site(tmp_path / "site", files | {"maps/x.xml": sitemap(PUBLIC, [listed])})
        assert crawl("audit", "site", "--site-url", PUBLIC, "--extract=source=h1").status == status


def test_a_link_back_may_be_in_a_header_or_behind_a_redirect(serve, crawl):
    site = serve({"/": html("en", head=alternates(de="/de", fr="/fr")), "/old": redirect("/")})
    site.routes["/de"] = Reply(html("de"), headers={"Link": '</>; rel="alternate"; hreflang="en"'})
    site.routes["/fr"] = html("fr", head=alternates(en="/old"))
    assert problems(crawl("audit", site.url)) == {}


@pytest.mark.parametrize(
    "options",
    ["--baseline=b.csv --database=b.csv", "--database=x --sitemap=x", "--sitemap=site/a.html"],
)
def test_an_output_replaces_no_input(crawl, tmp_path, options):
    write_site(tmp_path, {"site/index.html": "", "site/a.html": "mine", "b.csv": ""})
    before = snapshot(tmp_path)
    assert (
        crawl.plain("audit", "site", "--site-url", PUBLIC, *options.split()).status,
        snapshot(tmp_path),
    ) == (2, before)


def test_the_sitemap(crawl, tmp_path):
    build(tmp_path / "site", PUBLIC, faulty=False)
    crawl("audit", "site", "--site-url", PUBLIC, "--sitemap=s.xml")
    assert re.findall(f"<loc>{PUBLIC}(.*?)<", (tmp_path / "s.xml").read_text()) == [
        "/",
        "/a/",
        "/de.html",
        "/lone.html",
    ]
    write_sitemap(tmp_path / "big.xml", (f"{PUBLIC}/?a&n={n}" for n in range(50_001)), f"{PUBLIC}/")
    assert re.findall("<loc>(.*?)<", (tmp_path / "big.xml").read_text()) == [
        f"{PUBLIC}/big-1.xml",
        f"{PUBLIC}/big-2.xml",
    ]
    assert re.findall("<loc>(.*?)<", (tmp_path / "big-2.xml").read_text()) == [
        f"{PUBLIC}/?a&amp;n=50000"
    ]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--skip=no-titel", "did you mean 'no-title'"),
        ("--extract=a=p[", "not a CSS selector"),
        ("--extract=Title=p", "taken"),
    ],
)
def test_bad_input(serve, crawl, option, message):
    result = crawl("audit", (site := serve()).url, option)
    assert (result.status, message in result.stderr, result.stderr.count("\n"), site.paths) == (
        2,
        True,
        1,
        [],
    )


def test_hreflang_codes():
    assert all(map(is_hreflang, ["de", "en-GB", "zh-Hant-TW", "es-419", "X-Default", "fil"]))
    assert not any(map(is_hreflang, ["jp", "en-UK", "en_US", "eng", "us", "", "en-"]))


@pytest.fixture
def behind_a_hub(serve, crawl):
    """A site with a baseline, in which only /hub leads to the faults."""
    deep = "<a href=/dead>dead</a>"
    routes = {"/": html("home", "/hub", "/a", "/b"), "/hub": html("hub", "/deep"), "/deep": deep}
    site = serve(routes | {"/a": html("a"), "/b": html("b")})

    def audit(*options):
        result = crawl("audit", site.url, "--baseline=b.json", *options)
        fixed = [line.replace(site.url, "") for line in result.lines if line.startswith("fixed")]
        return result.status, fixed

    audit("--update-baseline")
    return site, audit


def test_a_mended_problem_is_new_when_it_returns(behind_a_hub):
    site, audit = behind_a_hub
    faulty, site.routes["/deep"] = site.routes["/deep"], "<title>deep</title>"
    fixed = ["fixed: /dead (error-page)", "fixed: /deep (no-title)"]
    assert audit("--update-baseline", "--exclude=/b") == (0, fixed)
    site.routes["/deep"] = faulty
    assert audit() == (1, [])


@pytest.mark.parametrize(
    ("status", "option"),
    [(403, ""), (500, ""), (200, "--exclude=hub"), (200, "--depth=1"), (200, "--skip=no-title")],
)
def test_what_was_not_checked_is_not_fixed(behind_a_hub, status, option):
    site, audit = behind_a_hub
    hub, site.routes["/hub"] = site.routes["/hub"], Reply(site.routes["/hub"], status=status)
    assert audit("--update-baseline", *option.split())[1] == []
    site.routes["/hub"] = hub
    assert audit()[0] == 0


def test_the_feed_of_a_shallow_run_is_its_baseline(serve, crawl):
    pages = {f"/{n}": html(f"page {n}") for n in range(6)}
    site = serve({"/": html("home", *pages), **pages})
    crawl.plain("audit", site.url, "--depth=0", "-O", "rows.csv")
    assert crawl("audit", site.url, "--depth=0", "--baseline=rows.csv").status == 0


def test_a_refused_page_does_not_shorten_the_sitemap(behind_a_hub, tmp_path):
    site, audit = behind_a_hub
    audit("--sitemap=s.xml")
    site.routes["/hub"] = Reply(status=403)
    audit("--sitemap=s.xml")
    assert (tmp_path / "s.xml").read_text().count("<url>") == 5
