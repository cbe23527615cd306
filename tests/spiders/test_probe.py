import random
import re

import pytest

from tests.support.misbehaving import OK, endless
from tests.support.server import Reply, page, redirect, silence


def without_times(result):
    rows = [{k: v for k, v in row.items() if not k.endswith("_ms")} for row in result.rows]
    return rows, re.sub(r"\d+ ms", "N ms", result.stdout)


def test_the_trace_and_the_row(serve, crawl, tmp_path):
    home = page("a", "b", delay=0.2)
    site = serve({"/docs?x=1": home}, address="127.0.0.2")
    url = site.named("wait100")
    host = "wait100.127-0-0-2.test"
    size = (tmp_path / "urls.txt").write_text(f"{url}/docs?x=1#part\n{url}/other\n")
    robots_bytes, page_bytes = len(Reply("missing", 404).encode(False)), len(home.encode())

    result = crawl("probe", "urls.txt")

    assert without_times(result)[1].splitlines() == [
        f"Opened urls.txt with size {size}",
        f"URL: {url}/docs?x=1#part",
        f"        Parsing URL... host {host}, port {site.port}",
        "        Checking host uniqueness... passed",
        "        Doing DNS... done in N ms, found 127.0.0.2",
        "        Checking IP uniqueness... passed",
        "        Connecting on robots... done in N ms",
        f"        Loading... done in N ms with {robots_bytes} bytes",
        "        Verifying header... status code 404",
        "      * Connecting on page... done in N ms",
        f"        Loading... done in N ms with {page_bytes} bytes",
        "        Verifying header... status code 200",
        "      + Parsing page... done in N ms with 2 links",
        f"URL: {url}/other",
        f"        Parsing URL... host {host}, port {site.port}",
        "        Checking host uniqueness... failed",
    ]
    row = result.rows[0]
    assert " ".join(row) == (
        "line url host port path query ip stage error robots_status status bytes links dns_ms "
        "robots_connect_ms robots_load_ms connect_ms load_ms parse_ms"
    )
    assert (row["path"], row["query"], row["stage"], row["links"]) == ("/docs", "x=1", "done", 2)
    assert row["dns_ms"] >= 100
    assert row["load_ms"] >= 199
    assert [(asked.method, asked.path) for asked in site.asked] == [
        ("HEAD", "/robots.txt"),
        ("GET", "/docs?x=1"),
    ]
    assert list(result.summary["passed"].values()) == [2, 1, 1, 1, 1, 1]


def test_the_earliest_line_wins_at_any_concurrency(serve, crawl, tmp_path):
    chance = random.Random(1)
    sites = [serve({"*": page("a")}, address=f"127.0.1.{n}") for n in range(1, 9)]
    hosts = [chance.choice(sites).named(f"h{n}.wait{chance.randrange(60)}") for n in range(25)]
    lines = [f"{chance.choice(hosts)}/{n}" for n in range(80)] + ["nowhere.test", "a title"]
    chance.shuffle(lines)
    (tmp_path / "urls.txt").write_text("\n".join(lines))
    log = tmp_path / "dns.log"

    wide = crawl("probe", 200, "urls.txt", env={"STUB_DNS_LOG": log})

    for site in sites:
        first = [line for line in lines if f":{site.port}/" in line][:1]
        assert site.paths == ["/" + line.rpartition("/")[2] for line in first]
    assert sorted(log.read_text().split()) == sorted({row["host"] for row in wide.rows} - {None})
    assert without_times(wide) == without_times(crawl("probe", 1, "urls.txt"))


def test_lookups_are_not_limited_to_ten_at_a_time(crawl):
    env = {"STUB_DNS_GATHER": 40}
    result = crawl("probe", "-", stdin="\n".join(f"h{n}.test" for n in range(40)), env=env)
    assert result.summary["reasons"] == {"dns": 40}


@pytest.mark.parametrize(
    ("routes", "stage", "error", "last_line"),
    [
        ({"/robots.txt": ""}, "robots", "robots", "status code 200"),
        ({"/robots.txt": redirect("/")}, "robots", "robots", "status code 302"),
        ({"/robots.txt": Reply(status=429)}, "robots", "robots", "status code 429"),
        ({"/robots.txt": silence}, "robots", "timeout", "Loading... failed with slow download"),
        (
            {"/robots.txt": Reply(status=404, headers={"X": "x" * 17_000})},
            "robots",
            "too-large",
            "Loading... failed with exceeding max",
        ),
        ({"/robots.txt": Reply(b"x" * 99_999, 403), "/": ""}, "done", None, "with 0 links"),
        ({"/": redirect("/b")}, "page", "http-302", "status code 302"),
        ({"/": Reply(status=503)}, "page", "http-503", "status code 503"),
        ({"/": endless(OK + b"\r\n", b"x" * 65536)}, "page", "too-large", "with exceeding max"),
    ],
)
def test_a_url_is_dropped_at_its_first_failure(serve, crawl, routes, stage, error, last_line):
    site = serve(routes)
    result = crawl("probe", site.url, "--max-seconds", 2)
    assert (result.status, result.rows[0]["stage"], result.rows[0]["error"]) == (0, stage, error)
    assert result.lines[-1].endswith(last_line)
    assert len(site.asked) == (1 if stage == "robots" else 2)


def test_robots_obey_reads_the_rules_and_head_recommends_it(serve, crawl):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /no", "*": "x"})
    assert "robots=obey" in crawl("probe", site.url).summary["advice"]
    lines = f"{site.url}/yes\n{site.url}/no"
    result = crawl("probe", "-", "--robots=obey", "--unique=none", stdin=lines)
    assert [row["stage"] for row in result.rows] == ["done", "robots"]


def test_max_pages(serve, crawl):
    site = serve({"*": "x"})
    result = crawl("probe", "-", "--unique=none", "--max-pages=2", stdin=f"{site.url}\n" * 3)
    assert (result.status, [row["error"] for row in result.rows]) == (3, [None, None, "limit"])


def test_a_missing_list_exits_2_with_its_cause(crawl):
    result = crawl("probe", "no.txt")
    assert result.status == 2
    assert result.stderr == "probe: error: cannot read no.txt: No such file or directory\n"


def test_a_password_in_the_list_is_not_repeated(crawl):
    result = crawl("probe", "-", stdin="HTTP://me:s3cret@a.test/\nftp://me:s3cret@b.test/")
    assert [row["url"] for row in result.rows] == ["HTTP://a.test/", "ftp://b.test/"]


def test_early_lines_are_finished_before_late_ones_are_begun(serve, crawl):
    site = serve({"*": "", "/robots.txt": Reply(status=404, delay=0.005)})
    lines = "\n".join(site.named(f"h{n}") for n in range(40))
    crawl("probe", 1, "-", "--unique=host", stdin=lines)
    assert [asked.method for asked in site.asked].index("GET") <= 2
