"""The guards hold across workers, as the servers measure them."""

import asyncio
import re
from collections import Counter
from itertools import pairwise

from tests.crawl.test_sessions import PASSWORD, club, login  # noqa: F401
from tests.render.engines import script, scripted
from tests.support.files import findings
from tests.support.server import Reply, page, redirect


def test_per_host_the_limit_of_an_address_and_robots(serve, crawl, ray):
    in_flight, most = Counter(), Counter()

    async def slowly(asked):
        in_flight[host := asked.headers["host"]] += 1
        most[host] = max(most[host], in_flight[host])
        await asyncio.sleep(0.05)
        in_flight[host] -= 1
        return "x"

    shared = serve({"/robots.txt": "User-agent: *\nDisallow: /3", "*": slowly}, "127.0.0.2")
    home = serve(
        {"/": page(*(f"{shared.named(f'h{n}')}/{m}" for n in range(12) for m in range(4)))}
    )
    env = {**ray.env, "https_proxy": home.url, "no_proxy": "127.0.0.1"}  # No request here needs it.
    assert crawl("linkcheck", home.url, "--per-host=1", *ray.options, env=env).status == 0
    assert (set(most.values()), shared.most_in_flight <= 4) == ({1}, True)
    assert Counter(each.path for each in shared.asked) == dict.fromkeys(
        ("/robots.txt", "/0", "/1", "/2"), 12
    )


class Gather:
    def process_request(self, request):
        if "127.0.1." in request.url:
            return request.replace(url=re.sub(r"127\.0\.1\.\d+", "127.0.0.2", request.url))
        return None


def test_a_request_that_a_middleware_sends_elsewhere_goes_to_that_owner(
    serve, crawl, ray, tmp_path
):
    site = serve({"*": Reply(delay=0.1)}, "127.0.0.2")
    (tmp_path / "list.txt").write_text(
        "".join(f"http://127.0.1.{n}:{site.port}/{n}\n" for n in range(1, 9))
    )
    own = ("-s", f'DOWNLOADER_MIDDLEWARES={{"{__name__}.Gather": 10}}')
    options = (
        "--unique=none",
        "--allow-private",
        "--robots=ignore",
        "--per-host=1",
        *own,
        *ray.options,
    )
    assert {row["status"] for row in crawl("probe", "list.txt", *options, env=ray.env).rows} == {
        200
    }
    assert site.most_in_flight == 1


def test_a_robots_file_that_many_hosts_redirect_to_is_read_once(serve, crawl, ray):
    keeper = serve({"/robots.txt": "User-agent: *\nDisallow: /no", "*": "x"}, "127.0.0.9")
    others = [
        serve({"/robots.txt": redirect(f"{keeper.url}/robots.txt"), "*": "x"}, f"127.0.0.{n}")
        for n in range(2, 9)
    ]
    home = serve(
        {"/": page(*(f"{each.url}/{name}" for each in (keeper, *others) for name in ("yes", "no")))}
    )
    crawl("linkcheck", home.url, *ray.options, env=ray.env)
    assert {tuple(each.path for each in server.asked) for server in (keeper, *others)} == {
        ("/robots.txt", "/yes")
    }


def test_the_earliest_line_owns_its_host_and_address(serve, crawl, ray, tmp_path):
    servers = [serve({"*": "x"}, f"127.0.0.{number}") for number in range(1, 8)]
    names = [
        f"{server.named(label)}/{label}"
        for label in ("wait200", "b", "wait200")
        for server in servers
    ]
    (tmp_path / "list.txt").write_text("\n".join(names))
    rows = crawl("probe", "list.txt", *ray.options, env=ray.env).rows
    assert [row["error"] for row in rows] == [None] * 7 + ["duplicate-ip"] * 7 + [
        "duplicate-host"
    ] * 7
    assert [server.paths for server in servers] == [["/wait200"]] * 7


def test_a_public_page_leads_to_no_private_address(serve, crawl, ray):
    private = [serve({"*": "x"}, f"127.0.0.{number}") for number in range(3, 8)]
    public = serve(
        {
            "/": page(*(each.named("a") for each in private), "hop"),
            "/hop": redirect(private[0].url),
        },
        "127.0.0.2",
    )
    result = crawl(
        "linkcheck", public.url, "-s", "PUBLIC_NETWORKS=127.0.0.2/32", *ray.options, env=ray.env
    )
    assert result.summary["reasons"] == {"private-address": 6}
    assert sum(each.connections for each in private) == 0


def test_pages_are_rendered_anywhere_and_loaded_by_their_hosts_owner(serve, crawl, ray, render):
    source = "get('/data', function (text) { add(text) }); get('/gone')"
    body = scripted(source) + "<script src=/app.js></script>"
    site = serve(
        {
            "/": page(*range(4)),
            "/data": "word",
            "/app.js": script(""),
            "/gone": Reply(status=404),
            "*": body,
        }
    )
    command = ("websearch", "-d1", "--text", "word", site.url, "--delay=0.1", *render)
    result = crawl(*command, *ray.options, env=ray.env)
    assert sorted(site.paths) == ["/", "/0", "/1", "/2", "/3", "/app.js", "/data", "/gone"]
    assert min(later.time - earlier.time for earlier, later in pairwise(site.asked)) >= 0.1
    assert (len(result.lines), "without some files (1 http-404)" in result.stderr) == (4, True)


def test_a_login_holds_and_no_secret_reaches_rays_files(club, crawl, ray, tmp_path):  # noqa: F811
    options = (
        *login(club, tmp_path),
        "-H",
        "X-Api-Key: k3y-of-the-user",
        "-L",
        "DEBUG",
        *ray.options,
    )
    result = crawl("linkcheck", club.url, *options, env=ray.env)
    assert findings(result, club.url) == {"/logout": "skipped", "/gone?sid=•••": "broken"}
    assert (
        club.pages[-1].headers["x-api-key"],
        f"Crawled (200) <GET {club.url}/a>" in result.stderr,
    ) == ("k3y-of-the-user", True)
    everything = ray.logs() + result.stderr.encode()
    assert [
        each for each in (PASSWORD, "k3y-of-the-user", "s3ssion") if each.encode() in everything
    ] == []


def test_no_action_is_requested_and_a_new_token_is_masked(serve, crawl, ray):
    marked = '<a href="/items/1" data-method="delete"></a>'
    site = serve(
        {
            "/": page("/a", "/api/delete/", "/items/1/delete", text=marked),
            "/a": page("/gone/n3w-t0ken99", headers={"Set-Cookie": "sid=n3w-t0ken99"}),
            "/api/delete/": "A page of the manual",
            "/sitemap.xml": "https://docs.test/api/delete/",
        }
    )
    result = crawl("linkcheck", site.url, "-H", "Cookie: a=1", *ray.options, env=ray.env)
    assert findings(result, site.url) == {
        **dict.fromkeys(("/items/1", "/items/1/delete"), "skipped"),
        "/gone/•••": "broken",
    }
