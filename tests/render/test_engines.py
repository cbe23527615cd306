"""Engines that are missing, die or are interrupted."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.render.engines import SplashServer, scripted, wait_until
from tests.support.running import PROJECT
from tests.support.server import closed_port, page, silence


def assert_one_error(result, advice):
    assert (result.status, result.stderr.count("\n")) == (2, 1), result.stderr
    assert result.stderr.startswith("linkcheck: error: ") and advice in result.stderr
    assert "linked from" not in result.stdout


def test_an_unreachable_splash_is_one_line_and_no_request(serve, crawl):
    site = serve({"/": page("a")})
    for url in (f"http://127.0.0.1:{closed_port()}", serve({"*": "no Splash"}).url):
        result = crawl("linkcheck", site.url, "--render=splash", "-s", f"SPLASH_URL={url}")
        assert_one_error(result, "tools/splash start")
    result = crawl("linkcheck", site.url, "--render=splash", "-s", "SPLASH_URL=localhost:8050")
    assert_one_error(result, "SPLASH_URL is not")
    assert site.asked == []


def test_a_splash_that_dies_in_mid_run_breaks_no_link(serve, crawl):
    with SplashServer() as splash:
        site = serve({"/": page("a"), "/a": lambda asked: splash.stop() or "a"})
        settings = ("-s", f"SPLASH_URL={splash.url}", "-s", "SPLASH_RECOVERY_SECONDS=1")
        result = crawl("linkcheck", site.url, "--render=splash", *settings)
    assert_one_error(result, "stopped answering; start one")
    assert [row["verdict"] for row in result.rows] == ["ok"]


def test_a_missing_extra_is_one_line(serve, crawl, tmp_path):
    (tmp_path / "plain.py").write_text(
        "import sys\nsys.modules['scrapy_playwright'] = None\n"
        "from crawlerproj.cli.main import main\nsys.exit(main())"
    )
    result = crawl.program("plain", "linkcheck", serve().url, "--render=browser", fork=False)
    assert_one_error(result, "pip install '.[browser]'")


def test_so_is_a_chromium_that_is_missing_or_does_not_start(serve, crawl, in_browser, tmp_path):
    site = serve()
    missing = crawl("linkcheck", site.url, "--render=browser", env={"PATH": tmp_path})
    assert_one_error(missing, "apt-get")
    broken = crawl("linkcheck", site.url, *in_browser, "-s", "CHROMIUM_PATH=false")
    assert_one_error(broken, "cannot start")
    assert site.asked == []


def test_without_render_nothing_of_it_is_imported(serve, crawl):
    result = crawl("websearch", "x", serve({"/": "x"}).url, env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "crawlerproj.crawl.site" in result.stderr
    assert not any(name in result.stderr for name in ("crawlerproj.render", "splash", "playwright"))


def living_processes():
    """Each one's parent."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(path.parent.name)] = int(parent)
    return parents


def descendants(pid):
    parents, found = living_processes(), {pid}
    while more := {each for each, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@needs_proc
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_and_even_a_kill_leave_no_browser_behind(serve, crawl, in_browser, number):
    source = 'get("/stalls"); get("/spin", function () { while (true) {} })'
    site = serve({"/": scripted(source), "/stalls": silence, "/spin": "x"})
    options = (*in_browser, "--max-seconds=999")
    process = crawl.start("websearch", "x", site.url, *options, start_new_session=True)
    site.wait_until_asked("/spin")
    time.sleep(1)  # Lets the loop begin. The test holds without it, but shows less.
    started = descendants(process.pid)
    assert len(started) > 2

    if number == signal.SIGINT:
        os.killpg(process.pid, number)  # As a terminal does.
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
    else:
        process.kill()
        process.communicate(timeout=60)
    wait_until(lambda: not started & living_processes().keys())


def test_ctrl_c_does_not_wait_for_a_splash_that_stalls(serve, crawl):
    splash = serve({"/execute": silence})
    options = ("--render=splash", "-s", f"SPLASH_URL={splash.url}")
    process = crawl.start("websearch", "x", serve().url, *options)
    splash.wait_until_asked("/execute")
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)


@needs_proc
def test_a_browser_that_dies_is_started_again(serve, crawl, in_browser):
    def kill_browser(asked):
        parents = living_processes()
        for pid in descendants(process.pid):
            if parents.get(parents.get(pid)) == process.pid:  # The child of Playwright's driver.
                os.kill(pid, signal.SIGKILL)
        return "needle"

    site = serve({"/": scripted('get("/data", add)'), "/data": kill_browser})
    process = crawl.start("websearch", "-l", "needle", site.url, *in_browser)
    assert process.communicate(timeout=120) == (f"{site.url}/\n".encode(), b"")


@pytest.mark.skipif(os.geteuid() != 0, reason="only for root is the sandbox sure to fail")
def test_a_sandbox_that_does_not_work_fails_the_run(serve, crawl, in_browser, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os; os.geteuid = lambda: 1000")
    paths = {"PYTHONPATH": f"{PROJECT}{os.pathsep}{tmp_path}"}
    result = crawl("websearch", "x", serve({"/": "x"}).url, "--render=browser", env=paths)
    assert result.status == 2
    waiver = result.stderr.split("'")[-2]
    assert waiver.startswith("PLAYWRIGHT_LAUNCH_OPTIONS=")
    site = serve({"/": "x"})
    assert (
        crawl("websearch", "x", site.url, "--render=browser", "-s", waiver, env=paths).status == 0
    )
