"""What a spider learns or keeps in mid-crawl reaches every worker."""

from tests.support.files import findings, hrefs, write_site
from tests.support.server import Reply, page, redirect


def same_as_alone(crawl, ray, *command):
    alone, spread = crawl(*command), crawl(*command, *ray.options, env=ray.env)
    assert (spread.status, spread.stdout, spread.stderr, spread.rows) == (
        alone.status,
        alone.stdout,
        alone.stderr,
        alone.rows,
    )
    assert spread.summary["bytes"] == alone.summary["bytes"]
    return spread


def test_soft_404s_sitemaps_cookies_and_ignore_rules(serve, crawl, ray):
    def for_members(reply):
        return lambda asked: (
            reply if "seen=1" in asked.headers.get("cookie", "") else Reply(status=401)
        )

    site = serve({"*": "<title>Page not found</title>"})
    site.routes |= {
        "/": redirect("/home", **{"Set-Cookie": "seen=1"}),
        "/home": page("soft", "skipped", "a"),
        "/a": for_members("fine"),
        "/robots.txt": f"Sitemap: {site.url}/moved",
        "/moved": redirect("/map"),
        "/map": Reply(
            f"<urlset><url><loc>{site.url}/listed</loc></url></urlset>", type="text/plain"
        ),
        "/listed": page("a#lost"),
    }
    result = same_as_alone(
        crawl, ray, "linkcheck", site.url, "--all-pages", "--ignore=skipped unused"
    )
    assert findings(result, site.url) == {
        "/soft": "broken",
        "/skipped": "skipped",
        "/a#lost": "broken-anchor",
    }
    assert "the ignore rule 'unused' matched nothing" in result.stderr


def test_folders_that_the_nodes_have_too(crawl, ray, tmp_path):
    write_site(
        tmp_path,
        {
            "site/index.html": hrefs("a/", "gone"),
            "site/a/index.html": hrefs("../#x"),
            "md/a.md": "[b](B.md)",
            "md/b.md": "",
        },
    )
    assert findings(same_as_alone(crawl, ray, "linkcheck", "site")) == {
        "/gone": "broken",
        "/#x": "broken-anchor",
    }
    assert findings(same_as_alone(crawl, ray, "linkcheck", "md")) == {"/B.md": "broken"}


def test_an_archive_is_refreshed_and_replayed(serve, crawl, ray):
    def tagged(asked):
        is_same = asked.headers.get("if-none-match") == '"1"'
        return (
            Reply(status=304) if is_same else page("a", "b", text="word", headers={"ETag": '"1"'})
        )

    site = serve({"*": tagged})
    command = ("websearch", "-l", "-d1", "word", site.url, *ray.options)
    runs = [
        crawl(*command, way, env=ray.env).lines
        for way in ("--archive=a", "--archive=a", "--replay=a")
    ]
    assert runs == [[f"{site.url}/{name}" for name in ("", "a", "b")]] * 3
    assert [each.headers.get("if-none-match") for each in site.pages] == [None] * 3 + ['"1"'] * 3


def test_auto_finds_the_local_cluster(serve, crawl, ray):
    site = serve({"/": "word"})
    result = crawl.scrapy(
        "websearch",
        "-a",
        "pattern=word",
        "-a",
        f"urls={site.url}",
        "-a",
        "cluster=auto",
        env={**ray.env, "RAY_ADDRESS": "local"},
    )
    assert (result.status, result.lines, result.stderr) == (0, [f"{site.url}/: word"], "")


def test_the_archive_has_a_name_that_unique_could_not_look_up(serve, crawl, ray):
    site = serve({"/": page("http://unknown.test/")})
    crawl("linkcheck", site.url, "--unique=ip", "--archive=a", *ray.options, env=ray.env)
    assert findings(crawl("linkcheck", site.url, "--replay=a")) == {
        "http://unknown.test/": "broken"
    }
