"""Jobs that are scheduled by plain HTTP."""

import json

import pytest

from tests.support.server import page, silence


def rows_of(reply):
    return [json.loads(line) for line in reply.content.splitlines()]


@pytest.mark.parametrize(
    ("spider", "url_argument", "more"),
    [
        ("rurls", "root", {}),
        ("websearch", "urls", {"pattern": "needle"}),
        ("linkcheck", "start", {}),
        ("audit", "start", {"fail_on": "none"}),
        ("mirror", "start", {"directory": "pages"}),
        ("probe", "url", {}),
    ],
)
def test_each_spider_runs_from_the_egg_and_leaves_its_files(
    node, real_jobs, serve, spider, url_argument, more
):
    site = serve({"/": "<p>needle"})
    url = f"{site.url}/"
    job = node.run_over_http(spider, **{url_argument: url}, **more)

    assert node.job_log(spider, job) == ""
    assert [row["url"] for row in rows_of(node.result(spider, job, "feed.jsonl"))] == [url]
    summary = node.result(spider, job, "summary.json").json()
    assert (summary["job"], summary["exit_status"], summary["rows"]) == (job, 0, 1)
    assert url in node.result(spider, job, "output.txt").text
    report = node.result(spider, job, "report.html")
    assert (report.status_code, report.headers["Content-Type"]) == (200, "text/html")
    assert spider in report.text

    (egg,) = (node.folder / "eggs/crawlerproj").iterdir()
    assert summary["code"] == str(egg)
    assert site.pages[0].headers["user-agent"].startswith(f"{egg}/crawlerproj/spiders/{spider}.py")


def test_a_job_that_scrapyd_calls_finished_is_failed_in_its_summary(node, serve):
    site = serve()
    job = node.run_over_http("websearch", pattern="x", urls=f"{site.url}/gone")
    assert node.get("status", job=job)["currstate"] == "finished"
    assert node.result("websearch", job, "summary.json").json()["exit_status"] == 2


def test_results_and_diagnostics_stay_out_of_the_daemons_log(node, serve):
    site = serve({"/": page("/a-lost-page", text="needle in a haystack")})
    job = node.run_over_http("websearch", pattern="needle", urls=site.url, depth=1)
    assert node.job_log("websearch", job).count("a-lost-page") == 1
    assert "haystack" in node.result("websearch", job, "output.txt").text
    daemon = node.log.read_text()
    assert job in daemon
    assert "/stdout" not in daemon and "/stderr" not in daemon


@pytest.mark.parametrize(
    ("spider", "fields", "status", "error"),
    [
        ("rurls", {"root": "http://127.0.0.1:1/", "depth": 9}, 1, "depth out of range"),
        ("probe", {"urll": "x"}, 2, "unknown argument 'urll'; did you mean 'url'?"),
        ("probe", {"file": "-", "summary": ""}, 2, "summary is not a path"),
        ("probe", {"file": "-", "setting": "LOG_LEVEL=LOUD"}, 2, "the log level is not one of"),
        ("probe", {"file": "-", "setting": "FEEDS={"}, 2, "Invalid -s value"),
    ],
)
def test_bad_arguments_leave_a_summary_and_one_line(node, spider, fields, status, error):
    job = node.run_over_http(spider, **fields)
    summary = node.result(spider, job, "summary.json").json()
    assert summary["exit_status"] == status
    assert summary["error"].startswith(error)
    assert node.job_log(spider, job) == f"{spider}: error: {summary['error']}\n"


def test_a_name_used_again_keeps_nothing_of_the_earlier_job(node):
    name = "100%(name)s again"
    folder = node.folder / "logs/crawlerproj/probe.results" / name
    node.run_over_http("probe", jobid=name, file="-")  # Would hang on scrapyd's pipe.
    first = json.loads((folder / "summary.json").read_text())
    assert (folder / "feed.jsonl").exists()

    node.run_over_http("probe", jobid=name)
    second = json.loads((folder / "summary.json").read_text())
    assert (first["exit_status"], second["exit_status"]) == (0, 2)
    assert sorted(path.name for path in folder.iterdir()) == ["output.txt", "summary.json"]
    assert second.keys() <= first.keys()


def test_results_go_after_their_log_unless_the_job_still_runs(empty_node, serve):
    node, site = empty_node, serve({"/": "", "/slow": silence})
    assert node.deploy("test").status == 0
    node.post("schedule", spider="probe", jobid="slow", url=f"{site.url}/slow", max_seconds=600)
    try:
        site.wait_until_asked("/slow")
        for name in ("first", "second", "third"):
            node.run_over_http("probe", jobid=name, url=site.url)
        logs = node.folder / "logs/crawlerproj"
        assert {path.stem for path in (logs / "probe").iterdir()} == {"second", "third"}
        kept = {path.name for path in (logs / "probe.results").iterdir()}
        assert kept == {"slow", "second", "third"}
    finally:
        node.post("cancel", job="slow")
        node.wait_for("slow")
