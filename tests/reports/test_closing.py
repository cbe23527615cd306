import json
import re
import shutil
import signal
import zipfile
from html import unescape

import pytest

from tests.support.running import PROJECT
from tests.support.server import page, silence


def opening(path):
    """The report's header as text."""
    header = re.search(r"<header.*?</header>", path.read_text(), re.DOTALL)[0]
    return " ".join(unescape(re.sub(r"<.*?>", "", header)).split())


def test_rurls_reports_under_scrapy_crawl(serve, crawl, tmp_path):
    site = serve()
    site.routes["/"] = f"{site.url}/gone"
    arguments = (f"root={site.url}/", "depth=2", f"report={tmp_path}/new/%(name)s.html")

    assert crawl.scrapy("rurls", *(f"-a{each}" for each in arguments)).status == 0
    assert "2 URLs listed 1 URL could not be retrieved." in opening(tmp_path / "new/rurls.html")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (("--report", "."), "cannot write the report .: Is a directory"),
        (("--report=x", "--summary=./x"), "the summary and the report cannot both be x"),
    ],
)
def test_a_bad_path_fails_before_the_crawl(serve, crawl, options, error):
    site = serve({"/": "fine"})

    result = crawl.plain("linkcheck", site.url, *options)

    assert (result.status, result.stderr, site.asked) == (2, f"linkcheck: error: {error}\n", [])


def site_that_removes(serve, folder):
    return serve({"/": lambda asked: shutil.rmtree(folder) or "fine"})


def test_the_summary_tells_of_a_report_that_was_lost(serve, crawl, tmp_path):
    site = site_that_removes(serve, tmp_path / "out")

    result = crawl("linkcheck", site.url, "--report", "out/r.html")

    assert result.status == result.summary["exit_status"] == 2
    assert result.summary["error"].startswith("cannot write the report out/r.html")


def test_the_report_tells_of_a_summary_that_was_lost(serve, crawl, tmp_path):
    site = site_that_removes(serve, tmp_path / "out")

    assert crawl.plain("linkcheck", site.url, "--report=r.html", "--summary=out/s").status == 2
    assert "The run failed cannot write the summary" in opening(tmp_path / "r.html")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("linkcheck", "{}/"), 0, "No broken links 3 pages checked."),
        (("linkcheck", "{}/gone"), 2, "The run failed cannot read the start"),
        (("linkcheck", "{}/", "--max-pages=1"), 3, "Cut short by a limit Of what was reached: no"),
        (("websearch", "word", "{}/gone"), 2, "A start URL failed"),
        (("websearch", "word", "{}/"), 1, "No line with “word”"),
        (("websearch", "-lv", "word", "{}/"), 0, "1 page without “word”"),
        (("probe", "-"), 0, "0 of 0 URLs passed"),
    ],
)
def test_the_verdict_follows_how_the_run_ended(serve, crawl, tmp_path, arguments, status, words):
    site = serve({"/": page("a", "b"), "/a": "", "/b": ""})

    result = crawl(*(each.format(site.url) for each in arguments), "--report=r.html")

    assert result.status == status
    assert words in (text := opening(tmp_path / "r.html"))
    assert text.endswith(f"exit status {status}")


def test_an_interrupted_run_leaves_a_report(serve, crawl, tmp_path):
    site = serve({"/": page("stalls"), "/stalls": silence})
    process = crawl.start("linkcheck", site.url, "--report=r.html", "--summary=s.json")
    site.wait_until_asked("/stalls")

    process.send_signal(signal.SIGINT)

    said = process.communicate(timeout=60)[1]
    assert (said, process.returncode) == (b"linkcheck: left unchecked: 1 interrupted\n", 130)
    assert "Interrupted Of what was reached: no broken links. 1 URL left." in opening(
        tmp_path / "r.html"
    )
    assert json.loads((tmp_path / "s.json").read_text())["exit_status"] == 130


def test_a_zipped_package_finds_its_template(crawl, tmp_path):
    with zipfile.ZipFile(egg := tmp_path / "project.egg", "w") as archive:
        for folder, prefix in (("crawlerproj", ""), ("spiders", "crawlerproj/")):
            for path in (PROJECT / folder).rglob("*"):
                if path.is_file() and path.suffix != ".pyc":
                    archive.write(path, f"{prefix}{path.relative_to(PROJECT)}")
    arguments = ("linkcheck", PROJECT / "sample/site", "--report=r.html")

    assert crawl.program("crawlerproj", *arguments, env={"PYTHONPATH": egg}).status == 1
    assert "3 broken links" in opening(tmp_path / "r.html")


def test_only_a_report_imports_jinja(crawl):
    def imports(*options):
        arguments = ("linkcheck", PROJECT / "sample/site", *options)
        return crawl.plain(*arguments, env={"PYTHONPROFILEIMPORTTIME": 1}).stderr

    assert "jinja2" in imports("--report=r.html")
    assert "jinja2" not in imports()


def test_only_a_limit_is_called_a_limit(serve, crawl, tmp_path):
    site = serve({"/": page("stalls"), "/stalls": silence})
    arguments = (f"-astart={site.url}", f"-areport={tmp_path}/r.html", "-sCLOSESPIDER_TIMEOUT=0.1")

    assert crawl.scrapy("linkcheck", *arguments).status == 3
    assert "limit" not in (text := opening(tmp_path / "r.html"))
    assert "Closed by Scrapy before the crawl was complete." in text
