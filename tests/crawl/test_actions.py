"""A crawl with credentials changes nothing on the site."""

import pytest

from tests.support.files import findings, hrefs
from tests.support.server import Reply, page, redirect

COOKIE = ("-H", "Cookie: session=abcdef123456")
ACTIONS = ["/post.php?post=1&action=trash&_wpnonce=c7cf8d945b", "/?id=a&do=edit", "/wp-admin/"]
READS = ["/blog/how-to-delete-a-file", "/?page=2", "/?id=7&action=view"]
LOADS = ["/wp-admin/load.php?token=9f8e7d6c5b4a", "/avatar/7", "/files/7?token=9f8e7d6c5b4a"]
MARKED = '<a href="/items/1/x" data-confirm="Sure?"></a><a href="/items/2" data-method=delete></a>'
COMMANDS = {
    "linkcheck": lambda url: [url],
    "websearch": lambda url: ["-d3", "word", url],
    "audit": lambda url: [url, "--fail-on=none"],
    "mirror": lambda url: ["-k", "-u", url, "-d", "copy"],
}


@pytest.fixture
def site(serve):
    images = f'<img src="{LOADS[0]}"><img src="{LOADS[1]}">'
    return serve(
        {
            "/": MARKED + images + hrefs(*ACTIONS, *READS, "/go"),
            **dict.fromkeys([*ACTIONS, "/items/1/x", "/items/2", "/items/3/delete"], "word"),
            **dict.fromkeys(READS, page("/items/2", text="word")),
            **dict.fromkeys(LOADS, Reply(b"GIF8", type="image/gif")),
            "/avatar/7": redirect(LOADS[2]),
            "/go": redirect("/items/3/delete"),
        }
    )


@pytest.mark.parametrize("spider", COMMANDS)
def test_only_what_plainly_reads_is_requested(site, crawl, spider):
    result = crawl(spider, *COMMANDS[spider](site.url), *COOKIE)
    loads = LOADS if spider != "websearch" else []
    assert {*site.paths} == {"/", *READS, *loads, "/items/2", "/go", "/sitemap.xml"}
    assert (result.status, result.summary["reasons"]["action"]) == (0, 5)
    assert result.stderr == f"{spider}: left unchecked: 5 action (allow_actions)\n"


def test_linkcheck_names_each_and_a_replay_agrees(site, crawl):
    live = crawl("linkcheck", site.url, *COOKIE, "--archive=a")
    assert findings(live, site.url) == dict.fromkeys(["/items/1/x", *ACTIONS, "/go"], "skipped")
    for credentials in (COOKIE, ()):
        replayed = crawl("linkcheck", site.url, *credentials, "--replay=a")
        assert (replayed.status, replayed.column("reason")) == (0, live.column("reason"))


def test_rurls_lists_an_action_and_does_not_request_it(serve, crawl):
    site = serve({"*": "x"})
    site.routes["/"] = f"{site.url}/items/1/delete"
    assert crawl("rurls", f"{site.url}/", 2, *COOKIE).rows[1]["error"] == "action"
    assert "/items/1/delete" not in site.paths


@pytest.mark.parametrize(
    ("kind", "is_guarded"),
    [
        ("--headers=Authorization: Bearer x", True),
        ("--headers=X-Remote-User: ann", True),
        ("--cookies=cookies.txt", True),
        ('--hosts={"127.0.0.1": {"headers": "X-Api-Key: k"}}', True),
        ("password", True),
        ("--headers=Accept-Language: de", False),
        ('--hosts={"other.test": {"headers": "X-Api-Key: k"}}', False),
    ],
)
def test_every_kind_of_credential_counts(serve, crawl, tmp_path, kind, is_guarded):
    site = serve({"/": page("/?do=edit"), "/?do=edit": "x"})
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\ta\t1")
    words = [site.url.replace("//", "//me:pw@")] if kind == "password" else [site.url, kind]
    crawl("linkcheck", *words)
    assert ("/?do=edit" not in site.paths) == is_guarded


def test_a_site_that_gets_no_credentials_is_checked_as_ever(serve, crawl):
    other = serve({}, "127.0.0.2")
    site = serve({"/": f'<a rel=nofollow href="{other.url}/edit?a">x</a>'})
    assert findings(crawl("linkcheck", site.url, *COOKIE), other.url) == {"/edit?a": "broken"}


def test_allow_actions_requests_those_that_it_matches(site, crawl):
    crawl("linkcheck", site.url, *COOKIE, "--allow-actions=do=edit /x$")
    assert {*site.paths} & {*ACTIONS, "/items/1/x"} == {"/?id=a&do=edit", "/items/1/x"}


def test_a_start_opens_the_admin_area_that_it_leads_to(serve, crawl):
    routes = {"/admin/": page("users", "users/new", "/other/admin/"), "/admin/users": "x"}
    site = serve({"/": redirect("/admin/"), **routes})
    assert [*findings(crawl("linkcheck", site.url, *COOKIE), site.url)] == [
        "/admin/users/new",
        "/other/admin/",
    ]


def test_what_the_sitemap_lists_is_a_page(serve, crawl):
    index = "<sitemapindex><sitemap><loc>https://docs.test/a.xml</loc></sitemap></sitemapindex>"
    site = serve(
        {
            "/": page("/api/delete", "/api/remove/"),
            "/api/delete": redirect("/api/delete/"),
            "/api/delete/": page("/gone"),
            "/sitemap.xml": index,
            "/a.xml": "<urlset><url><loc>https://docs.test/api/delete/</loc></url></urlset>",
        }
    )
    assert findings(crawl("linkcheck", site.url, *COOKIE), site.url) == {
        "/api/remove/": "skipped",
        "/gone": "broken",
    }


def test_of_a_browsers_cookies_only_those_on_the_way_of_the_start_are_used(serve, crawl, tmp_path):
    server = serve({"*": "x"})
    start, gate, home, bank = map(server.named, ("start", "gate", "home", "bank"))
    server.routes |= {
        "/start": redirect(f"{gate}/gate"),
        "/gate": redirect(f"{home}/home"),
        "/home": page(f"{bank}/direct", "/away", f"{gate}/later"),
        "/away": redirect(f"{bank}/redirected"),
    }
    names = ["start", "gate", "home", "bank", *(f"h{number}" for number in range(3000))]
    lines = (f"{name}.127-0-0-1.test\tFALSE\t/\tFALSE\t0\tsid\tof-{name}-1234" for name in names)
    (tmp_path / "cookies.txt").write_text("\n".join(lines))
    crawl("websearch", "-d1", "x", f"{start}/start", "--cookies=cookies.txt", "--archive=a")
    assert {each.path: each.headers.get("cookie") for each in server.pages} == {
        "/start": "sid=of-start-1234",
        **dict.fromkeys(("/gate", "/later"), "sid=of-gate-1234"),
        **dict.fromkeys(("/home", "/away"), "sid=of-home-1234"),
        **dict.fromkeys(("/direct", "/redirected")),
    }


def test_a_url_that_some_page_loads_is_checked_though_a_link_came_first(serve, crawl):
    image = "/img.php?f=9f86d081884c7d65"
    site = serve({"/": page(image, "/p"), "/p": f'<img src="{image}">'})
    assert findings(crawl("linkcheck", site.url, *COOKIE), site.url) == {image: "broken"}


def test_a_start_that_signs_the_user_in_is_a_credential(serve, crawl):
    enter = redirect("/", **{"Set-Cookie": "session=1"})
    site = serve({"/enter?token=abc": enter, "/": page("/items/1/delete")})
    assert crawl("linkcheck", f"{site.url}/enter?token=abc").summary["unchecked"] == {"action": 1}


def test_a_sitemap_makes_no_page_of_a_query(serve, crawl):
    site = serve({"/": "x"})
    site.routes["/sitemap.xml"] = Reply(f"{site.url}/?do=edit", type="text/plain")
    assert crawl("linkcheck", site.url, "--all-pages", *COOKIE).summary["unchecked"] == {
        "action": 1
    }
