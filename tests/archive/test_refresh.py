import pytest

from tests.archive.support import assert_warcio_accepts
from tests.support.running import NO_RETRIES
from tests.support.server import Reply, page, silence

NOON, LATER = "Thu, 01 Jan 2026 12:00:00 GMT", "Thu, 01 Jan 2026 12:00:05 GMT"


def validated(body, name="ETag", value='"1"', **more):
    condition = {"ETag": "if-none-match", "Last-Modified": "if-modified-since"}[name]

    def answer(asked):
        asked.status = 304 if asked.headers.get(condition) == value else 200
        return Reply(body if asked.status == 200 else "", asked.status, {name: value, **more})

    return answer


def test_only_what_changed_is_downloaded_and_nothing_stale_is_served(serve, crawl, tmp_path):
    routes = {f"/{name}": validated("word old") for name in ("same", "changes", "goes", "stalls")}
    routes["/dated"] = validated("word old", "Last-Modified", NOON, Date=LATER)
    routes["/racy"] = validated("word old", "Last-Modified", NOON, Date=NOON)
    site = serve({"/": validated(page(*routes).body), **routes})
    words = ("websearch", "-d1", "word", site.url, "--max-seconds=2", *NO_RETRIES)
    crawl(*words, "--archive=a")
    site.routes |= {
        "/changes": validated("word new", value='"2"'),
        "/goes": Reply(status=410),
        "/stalls": silence,
        "/racy": validated("word new", "Last-Modified", NOON, Date=LATER),
    }
    expected = ["word old", "word new", "http-410", "timeout", "word old", "word new"]

    for unchanged in (["/", "/dated", "/same"], ["/", "/changes", "/dated", "/racy", "/same"]):
        site.asked.clear()
        result = crawl(*words, "--archive=a")
        assert [row["line"] or row["error"] for row in result.rows] == expected
        assert sorted(a.path for a in site.asked if getattr(a, "status", 0) == 304) == unchanged
        assert crawl(*words, "--replay=a").rows == result.rows
    assert_warcio_accepts(tmp_path / "a")


def test_a_body_that_was_not_kept_is_asked_for_without_a_condition(serve, crawl):
    site = serve()
    site.routes["/"] = page("data", text=f"{site.url}/data ")
    site.routes["/data"] = validated("http://found.test/", **{"Content-Type": "image/png"})
    crawl("linkcheck", site.url, "--archive=a")
    assert crawl("rurls", site.url, 2, "--archive=a").lines[-1] == "http://found.test/"


def test_headers_that_come_with_a_304_count_live_and_in_a_replay(serve, crawl):
    site = serve({"/": validated("")})
    words = ("mirror", "-u", site.url, "-d", "out", "--overwrite")
    crawl(*words, "--archive=a")
    site.routes["/"] = validated("", **{"X-Robots-Tag": "noindex"})
    for option in ("--archive=a", "--replay=a"):
        assert crawl(*words, option).rows[0]["error"] == "noindex"


@pytest.mark.parametrize("dates_its_304", [True, False])
def test_a_file_that_was_rolled_back_is_downloaded(serve, crawl, dates_its_304):
    def file(body, date):
        def answer(asked):
            if asked.headers.get("if-modified-since", "") >= date:
                return Reply("", 304, {"Last-Modified": date if dates_its_304 else None})
            asked.got_body = asked.method == "GET"
            return Reply(body, headers={"Last-Modified": date})

        return answer

    site = serve({"/robots.txt": file("#", LATER), "/": file("word new", LATER)})
    words = ("websearch", "word", site.url)
    crawl(*words, "--archive=a")
    site.routes["/"] = file("word old", NOON)
    site.asked.clear()
    for option in ("--archive=a", "--archive=a", "--replay=a"):
        assert crawl(*words, option).rows[0]["line"] == "word old"
    assert [asked.path for asked in site.asked if getattr(asked, "got_body", False)] == ["/"]
