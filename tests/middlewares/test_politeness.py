import asyncio
from itertools import pairwise

import pytest

from tests.support.server import Reply, in_turn, page, redirect


def gaps(requests):
    return [later.time - earlier.time for earlier, later in pairwise(requests)]


def busy(status=429, retry_after=None):
    return Reply(status=status, headers={"Retry-After": retry_after})


@pytest.mark.parametrize("limit", [1, 3])
def test_per_host_holds_as_the_server_counts(serve, crawl, limit):
    site = serve({"/": page(*range(15)), "*": Reply("x", delay=0.1)})
    crawl("websearch", "-d1", "x", site.url, "--per-host", limit)
    assert site.most_in_flight == limit


def test_per_host_holds_for_redirects_from_other_hosts(serve, crawl):
    target = serve({"*": Reply("x", delay=0.05)})
    hop = serve({"*": lambda asked: redirect(target.url + asked.path)}, address="127.0.0.2")
    starts = [f"{hop.named(f'h{n}')}/{n}" for n in range(12)]
    crawl("websearch", "x", *starts, "--per-host", 2)
    assert (len(target.paths), target.most_in_flight) == (12, 2)


def test_concurrency_holds_across_hosts(serve, crawl):
    site = serve({"*": Reply("x", delay=0.1)})
    crawl("websearch", "x", *(site.named(f"h{n}") for n in range(20)), "--concurrency", 5)
    assert site.most_in_flight == 5


@pytest.mark.parametrize("option", [("--delay", "0.2"), ("-s", "DOWNLOAD_DELAY=0.2")])
def test_delay_holds_as_the_server_measures_from_robots_txt_on(serve, crawl, option):
    site = serve({"/": page(1, 2, 3), "*": "x"})
    crawl("websearch", "-d1", "x", site.url, *option)
    assert len(site.asked) == 5
    assert min(gaps(site.asked)) >= 0.2


def test_crawl_delay(serve, crawl):
    site = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 0.3", "/": page(1, 2), "*": "x"})
    crawl("websearch", "-d1", "x", site.url)
    assert len(site.asked) == 4
    assert min(gaps(site.asked)) >= 0.3


def test_waiting_for_a_turn_is_not_counted_against_max_seconds(serve, crawl):
    site = serve({"/": page(*range(8)), "*": Reply("x", delay=0.4)})
    result = crawl("websearch", "-d1", "x", site.url, "--per-host", 1, "--max-seconds", 2)
    assert result.summary["reasons"] == {}


def test_retry_after_pauses_that_host_alone(serve, crawl):
    paused = serve({"/": in_turn(busy(retry_after=2), "x")})
    other = serve({"/": page(*range(20)), "*": "x"}, address="127.0.0.2")
    result = crawl("websearch", "-d1", "x", paused.url, other.url, "--concurrency", 1)
    assert (result.summary["reasons"], len(other.paths)) == ({}, 21)
    assert gaps(paused.pages)[0] >= 2
    assert other.pages[-1].time < paused.pages[1].time


def test_a_pause_holds_for_the_hosts_other_urls(serve, crawl):
    site = serve({"/": page(1, 2), "/1": in_turn(busy(503, 1), "x"), "/2": "x"})
    crawl("websearch", "-d1", "x", site.url, "--per-host", 1)
    assert gaps(site.pages)[1] >= 1


def test_a_host_that_stays_busy_is_asked_three_times_with_growing_pauses(serve, crawl):
    site = serve({"/": busy(503)})
    result = crawl("websearch", "x", site.url, "-s", "BACK_OFF_SECONDS=0.2")
    first, second = gaps(site.pages)
    assert (result.rows[0]["error"], first >= 0.2, second >= 0.4) == ("http-503", True, True)


def test_a_retry_after_over_two_minutes_fails_the_url(serve, crawl):
    site = serve({"/": busy(retry_after=121)})
    assert (crawl("websearch", "x", site.url).rows[0]["error"], site.paths) == ("http-429", ["/"])


def test_a_stalled_host_and_redirects_to_it_hold_up_no_other(serve, crawl):
    async def until_the_rest_is_done(asked):
        while "/last" not in site.paths:
            await asyncio.sleep(0.01)
        return "x"

    stalled = serve({"*": until_the_rest_is_done}, address="127.0.0.2")
    site = serve({"/": page(*range(100), "last"), "/last": "x"})
    site.routes["*"] = lambda asked: redirect(stalled.url + asked.path)
    assert crawl("websearch", "-d1", "x", site.url, "--concurrency", 8).summary["reasons"] == {}


def test_a_host_that_keeps_asking_for_an_hour_is_left_alone(serve, crawl):
    site = serve({"/": page(*range(30)), "*": busy(retry_after=3600)})
    result = crawl("websearch", "-d1", "x", site.url, "--per-host=1", "-s", "BACK_OFF_SECONDS=0.1")
    assert (result.summary["reasons"], len(site.paths) < 8) == ({"http-429": 30}, True)
