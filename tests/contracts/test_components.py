"""Other people's middlewares, pipelines and extensions on our spiders."""

import csv
import json

import pytest

from tests.contracts.components import use
from tests.support.files import findings
from tests.support.server import page

MIDDLEWARES, PIPELINES = "DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES"


@pytest.mark.parametrize("name", ["Replaces", "MakesANewRequest"])
def test_a_request_that_a_middleware_returns_is_made(serve, crawl, name):
    other = serve({"/d/new": page("gone", text="word")}, address="127.0.0.2")
    site = serve({"/": page("old")})
    options = (*use(MIDDLEWARES, name), "-s", f"NEW_URL={other.url}/d/new", "-H", "X-Key: s3cret")
    result = crawl("websearch", "-d1", "word", site.url, *options)
    assert (result.lines, site.paths) == ([f"{other.url}/d/new: word"], ["/"])
    assert [asked.path for asked in other.asked] == ["/robots.txt", "/d/new"]
    assert not any("x-key" in asked.headers for asked in other.asked)
    checked = crawl("linkcheck", f"{site.url}/old", *options)
    assert findings(checked) == {f"{other.url}/d/gone": "broken"}


@pytest.mark.parametrize("name", ["Replaces", "MakesANewRequest"])
@pytest.mark.parametrize(
    ("path", "options", "reason"),
    [
        ("/forbidden", (), "robots"),
        ("/big", ("--max-bytes=1KB",), "too-large"),
        ("/big", ("-s", "PUBLIC_NETWORKS=127.0.0.1/32"), "private-address"),
    ],
)
def test_and_every_guard_holds_for_it(serve, crawl, name, path, options, reason):
    other = serve({"/robots.txt": "User-agent: *\nDisallow: /f", "*": "x" * 2000}, "127.0.0.2")
    options += (*use(MIDDLEWARES, name), "-s", f"NEW_URL={other.named('other')}{path}")
    assert crawl("websearch", "x", f"{serve().url}/old", *options).rows[0]["error"] == reason


def test_a_middleware_that_never_stops_replacing_costs_one_url(serve, crawl):
    site = serve({"*": "x"})
    urls = f"{site.url}/old", site.url
    result = crawl("websearch", "x", *urls, *use(MIDDLEWARES, "NeverSatisfied"))
    assert [row["error"] for row in result.rows] == ["redirect-loop", None]


@pytest.mark.parametrize("options", [use(MIDDLEWARES, "Ignores"), use("EXTENSIONS", "Vetoes")])
def test_an_ignored_request_is_one_skipped_url(serve, crawl, options):
    site = serve({"/": page("early", "late", "fine"), "*": "word"})
    result = crawl("websearch", "-d1", "word", site.url, *options)
    assert (result.status, result.summary["reasons"]) == (0, {"ignored": 2})
    assert sorted(site.paths) == ["/", "/fine", "/late"]


def test_a_middleware_reads_changes_and_makes_responses(serve, crawl):
    site = serve({"/": "<b>word</b>"})
    result = crawl("websearch", "word", site.url, *use(MIDDLEWARES, "ReadsThePage"))
    assert result.lines == [f"{site.url}/: word 11"]
    for spider in (("websearch", "word"), ("linkcheck",), ("probe",)):
        made_up = crawl(*spider, f"{site.url}/made-up", *use(MIDDLEWARES, "Answers"), "--archive=a")
        assert made_up.summary["outcomes"]["fetched"] == 1
    assert site.paths == ["/"]


def test_a_middleware_chooses_the_proxy(serve, crawl):
    proxy = serve({"http://far.test/": "proxied"})
    options = (*use(MIDDLEWARES, "SetsAProxy"), "-s", f"PROXY={proxy.url.replace('//', '//a:b@')}")
    assert crawl("websearch", "proxied", "http://far.test/", *options).status == 0
    assert {asked.headers["proxy-authorization"] for asked in proxy.asked} == {"Basic YTpi"}


@pytest.mark.parametrize("name", ["AddsByAdapter", "AddsByKey", "AddsByAttribute", "GivesADict"])
def test_a_field_that_a_pipeline_adds_follows_our_columns(serve, crawl, tmp_path, name):
    site = serve({"/": "word"})
    options = (*use(PIPELINES, name, order=1000), "-O", "out.csv", "--report=r.html")
    result = crawl("websearch", "word", site.url, *options)
    assert result.lines == [f"{site.url}/: word"]
    assert ",".join(result.rows[0]) == "url,line_number,line,depth,error,added"
    assert (tmp_path / "out.csv").read_text().split() == [
        "url,line_number,line,depth,error,added",
        f"{site.url}/,1,word,0,,1",
    ]


def test_a_field_that_only_later_rows_have_gets_a_column(serve, crawl, tmp_path):
    site = serve({"/": "word\nword"})
    for _ in range(2):
        crawl.plain("websearch", "word", site.url, *use(PIPELINES, "AddsLate"), "-o", "out.csv")
    with (tmp_path / "out.csv").open() as file:
        assert [row["added"] for row in csv.DictReader(file)] == ["", "'=late"] * 2


def test_the_usual_stats_and_signals(serve, crawl, watched):
    options, read = watched
    site = serve({"/": page("a", "gone", text="word\nword"), "/a": "x"})
    dropping = use(PIPELINES, "DropsTheFirstLine")
    result = crawl("websearch", "-d1", "word", site.url, *options, *dropping)
    assert "Dropped: the first" in result.stderr
    signals, stats = read()["signals"], read()["stats"]
    assert signals == {
        **dict.fromkeys(("request_scheduled", "request_reached_downloader"), 4),
        **dict.fromkeys(("request_left_downloader", "response_downloaded"), 4),
        **dict.fromkeys(("response_received", "headers_received"), 4),
        "bytes_received": 2,
        "item_scraped": 2,
        "item_dropped": 1,
        "spider_idle": 1,
    }
    expected = {
        "downloader/request_count": 4,
        "downloader/response_status_count/404": 2,
        "response_received_count": 4,
        "scheduler/enqueued": 4,
        "robotstxt/request_count": 1,
        "item_scraped_count": 2,
        "item_dropped_count": 1,
        "request_depth_max": 1,
        "log_count/WARNING": 1,
        "finish_reason": "finished",
    }
    assert {name: stats.get(name) for name in expected} == expected
    assert stats["downloader/response_bytes"] > 0 < stats["elapsed_time_seconds"]


@pytest.mark.parametrize(("least_items", "failures"), [(2, []), (3, ["Extracted Items Monitor"])])
def test_spidermons_default_monitors(serve, crawl, least_items, failures):
    site = serve({"/": page("a"), "/a": ""})
    settings = {
        "EXTENSIONS": json.dumps({"spidermon.contrib.scrapy.extensions.Spidermon": 500}),
        "SPIDERMON_ENABLED": True,
        "SPIDERMON_SPIDER_CLOSE_MONITORS": "spidermon.contrib.scrapy.monitors."
        "SpiderCloseMonitorSuite",
        "SPIDERMON_ADD_FIELD_COVERAGE": True,
        "SPIDERMON_FIELD_COVERAGE_RULES": json.dumps({"LinkRow/url": 1}),
        "SPIDERMON_MIN_ITEMS": least_items,
        "SPIDERMON_MAX_ERRORS": 0,
        "SPIDERMON_MAX_WARNINGS": 0,
        "SPIDERMON_MAX_RETRIES": 0,
        "SPIDERMON_MAX_DOWNLOADER_EXCEPTIONS": 0,
        "SPIDERMON_MIN_SUCCESSFUL_REQUESTS": 2,
        "SPIDERMON_MAX_REQUESTS_ALLOWED": 4,
        "SPIDERMON_MAX_ITEM_VALIDATION_ERRORS": 0,
    }
    options = [word for pair in settings.items() for word in ("-s", "{}={}".format(*pair))]
    log = crawl("linkcheck", site.url, *options, "-L", "INFO", crashes=bool(failures)).stderr
    verdicts = [line.partition("[Spidermon] ")[2] for line in log.splitlines() if "... " in line]
    assert sum(line.endswith("OK") for line in verdicts) >= 6
    bad = [line.partition("/")[0] for line in verdicts if line.endswith(("FAIL", "ERROR"))]
    assert bad == failures


def test_a_pipeline_that_fails_to_close_fails_the_run(serve, crawl):
    result = crawl("linkcheck", serve({"/": ""}).url, *use(PIPELINES, "FailsToClose"), crashes=True)
    assert (result.status, "no commit" in result.summary["error"]) == (2, True)
