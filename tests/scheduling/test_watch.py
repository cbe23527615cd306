"""`crawlerproj watch`, here and on two real scrapyd nodes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scheduling.conftest import running
from tests.scheduling.scrapyd import FORK_SERVER
from tests.support.running import SHORT_PAUSES, TIMEOUT, environment
from tests.support.server import Reply, page, silence

KEY = "h00k-k3y"
shares_the_server = pytest.mark.xdist_group("watch")


class Watch:
    def __init__(self, folder, hook):
        self.folder, self.hook = folder, hook
        self._env = environment(HOME=folder, HOOK_KEY=KEY)

    def configure(self, jobs, more=""):
        notify = f'notify = ["json://127.0.0.1:{self.hook.port}/${{HOOK_KEY}}"]'
        (self.folder / "crawlerproj.toml").write_text(f"[watch]\n{notify}\n{more}\n{jobs}")

    def start(self, *words, command=(sys.executable, "-m", "crawlerproj", "watch")):
        self.hook.asked.clear()
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [*command, *SHORT_PAUSES, *words], cwd=self.folder, env=self._env, **options
        )

    def __call__(self, *words, command=None):
        """The exit status, and the titles of the messages."""
        if command:
            process = self.start(*words, command=command)
            self.said, status = process.communicate(timeout=TIMEOUT)[0], process.returncode
        else:
            self.hook.asked.clear()
            options = {"input": b"", "cwd": self.folder, "env": self._env, "timeout": TIMEOUT}
            done = FORK_SERVER.run(
                "tests.scheduling.forked_watch", [*SHORT_PAUSES, *words], **options
            )
            self.said, status = (done.stdout + done.stderr).decode(), done.returncode
        assert ("Traceback" in self.said, KEY in self.said) == (False, False), self.said
        messages = [json.loads(asked.body) for asked in self.hook.asked]
        self.bodies = "\n".join(each["message"] for each in messages)
        return status, sorted(each["title"] for each in messages)


@pytest.fixture
def watch(serve, tmp_path):
    (folder := tmp_path / "office").mkdir()
    return Watch(folder, serve({"*": ""}))


@pytest.fixture(params=[pytest.param("here", marks=shares_the_server), "on nodes"])
def targets(request, watch, tmp_path):
    if request.param == "here":
        yield ""
        return
    (tmp_path / "second").mkdir()
    first = request.getfixturevalue("node")
    with running(tmp_path / "second") as second:
        second.fork_jobs()
        assert second.deploy("test").status == 0
        sections = [(each.home / ".scrapy.cfg").read_text() for each in (first, second)]
        (watch.folder / ".scrapy.cfg").write_text(
            sections[0] + sections[1].replace(":test", ":two")
        )
        yield 'targets = ["test", "two"]'
        assert [path.name for path in (second.folder / "watch").iterdir()] == ["shop"]


def test_a_fortnight(serve, watch, targets):
    docs = serve({"/": page("/long-gone", "/a", "/b", "/c"), "/a": "a", "/b": "b", "/c": "c"})
    shop = serve({"/": "open"}, address="127.0.0.2")
    watch.configure(
        f'[watch.jobs.docs]\nspider = "linkcheck"\nstart = "{docs.url}/"\n'
        f'[watch.jobs.shop]\nspider = "websearch"\npattern = "sold out"\nurls = ["{shop.url}/"]',
        f"keep = 3\n{targets}",
    )
    assert [watch(), watch()] == [(0, [])] * 2

    del docs.routes["/a"]
    shop.routes["/"] = "<b>sold out</b>\x1b"
    assert watch() == (1, ["docs: 1 new finding", "shop: 1 row appeared, 0 went"])
    assert f"new: {docs.url}/a, linked from {docs.url}/" in watch.bodies
    assert ("<b>sold out</b>\\x1b" in watch.bodies, "long-gone" in watch.bodies) == (True, False)
    docs.routes["/a"] = Reply(status=403)
    assert watch("docs") == (1, [])
    docs.routes["/a"] = "a"
    assert watch("docs") == (0, ["docs: 1 mended"])

    good, docs.routes = docs.routes, {"*": Reply(status=503)}
    shop.routes["/"] = "open"
    assert watch() == (2, ["docs: could not run", "shop: 0 rows appeared, 1 went"])
    assert watch("docs") == (2, [])
    docs.routes = good
    assert watch("docs") == (0, ["docs: mended: it runs again"])

    docs.routes["/b"] = silence
    docs.asked.clear()
    killed = watch.start("docs")
    docs.wait_until_asked("/b")
    assert (watch(), "another watch" in watch.said) == ((2, []), True)
    killed.kill()
    killed.communicate()
    del docs.routes["/b"]
    watch.hook.routes["*"] = Reply(status=500)
    assert (watch("docs")[0], "could not send" in watch.said) == (1, True)
    watch.hook.routes["*"] = ""
    assert watch("shop") == (0, ["docs: 1 new finding"])
    assert [watch("--accept", "docs"), watch("docs")] == [(0, [])] * 2

    docs.routes["/"] = "Down for maintenance"
    assert (watch("docs"), "fell from 3 to 1" in watch.bodies) == ((3, ["docs: incomplete"]), True)
    index = (state := watch.folder / "var/watch").joinpath("index.html").read_text()
    assert index.index('id="docs"') < index.index('id="shop"')
    assert ("&lt;b&gt;sold out" in index, len([*state.glob("jobs/docs/nights/*/report.html")])) == (
        True,
        3,
    )
    assert not any(KEY.encode() in path.read_bytes() for path in state.rglob("*") if path.is_file())


def test_a_node_serves_the_text_of_a_mirror_and_the_findings_of_an_audit(serve, watch, node):
    site = serve({"/": page("/a", text="Low tide"), "/a": Reply("a", type="text/plain")})
    (watch.folder / ".scrapy.cfg").write_text((node.home / ".scrapy.cfg").read_text())
    start = f'start = "{site.url}/"'
    watch.configure(
        f'[watch.jobs.copy]\nspider = "mirror"\n{start}\ndirectory = "watched-copy"\n'
        f'[watch.jobs.seo]\nspider = "audit"\n{start}',
        'targets = ["test"]',
    )
    assert watch() == (0, [])
    site.routes = {"/": page("/a", text="High tide")}
    assert watch() == (1, ["copy: 1 page appeared, 1 page changed", "seo: 1 new finding"])


def test_jobs_on_one_host_never_overlap_and_nightly_keeps_an_old_baseline(serve, watch, crawl):
    site = serve({"/": page("/known", delay=0.4), "/list": "x"})
    crawl("linkcheck", site.url, "--baseline=office/old.jsonl", "--update-baseline")
    site.routes["/"].body += page("/new").body
    job = f'spider = "linkcheck"\nstart = "{site.url}"\nper_host = 1'
    watch.configure(f'[watch.jobs.a]\n{job}\nbaseline = "old.jsonl"\n[watch.jobs.b]\n{job}')
    (watch.folder / ".venv").symlink_to(Path(sys.executable).parents[1])
    (watch.folder / "deploy").mkdir()
    (script := watch.folder / "deploy/nightly").symlink_to(
        Path(__file__).parents[2] / "deploy/nightly"
    )
    assert (watch(command=[script]), site.most_in_flight) == ((1, ["a: 1 new finding"]), 1)


@shares_the_server
def test_neither_an_unread_page_nor_another_jobs_damaged_state_hides_a_change(serve, watch):
    site = serve({"/": page("/a"), "/a": ""})
    job = f'spider = "websearch"\npattern = "sold"\nurls = "{site.url}"\ndepth = 1'
    watch.configure(f"[watch.jobs.a]\n{job}\n[watch.jobs.b]\n{job}")
    watch()
    site.routes["/a"] = Reply(status=500)
    assert watch("a") == (3, ["a: incomplete"])
    site.routes["/"].body += "\nsold"
    (watch.folder / "var/watch/jobs/b/state.json").write_text("")
    assert watch() == (
        3,
        ["a: incomplete, 1 row appeared, 0 went", "b: incomplete", "b: starts afresh"],
    )
    assert f"appeared: {site.url}/ sold" in watch.bodies


@pytest.mark.parametrize(
    ("job", "said"),
    [
        ('spider = "linkchek"', "did you mean 'linkcheck'"),
        ('spider = "probe"\nfiel = "x"', "'watch.jobs.b.fiel'; did you mean 'file'"),
        (
            'spider = "probe"\nurl = "a.test"\nignore_lines = "("',
            "ignore_lines is not a valid regular",
        ),
        ('spider = "websearch"\npattern = "x"', "watch.jobs.b: urls is required"),
        ('spider = "rurls"\nroot = "http://a.test/"\ndepth = 7', "watch.jobs.b.depth out of range"),
    ],
)
@shares_the_server
def test_a_mistake_in_any_job_comes_before_the_first_run(serve, watch, job, said):
    site = serve()
    watch.configure(
        f'[watch.jobs.a]\nspider = "linkcheck"\nstart = "{site.url}"\n[watch.jobs.b]\n{job}'
    )
    assert (watch("a"), site.asked, said in watch.said) == ((2, []), [], True)


@shares_the_server
def test_a_finding_that_was_not_seen_again_stays_open(serve, watch):
    site = serve(
        {"/": page("/a", "/c", "/d", "/known"), "/a": page("/b"), "/b": "b", "/c": "c", "/d": "d"}
    )
    watch.configure(f'[watch.jobs.docs]\nspider = "linkcheck"\nstart = "{site.url}/"')
    watch()
    site.routes["/b"] = page("/gone")
    assert watch() == (1, ["docs: 1 new finding"])
    good = dict(site.routes)
    for path in ("/b", "/gone"):
        site.routes = {**good, "/robots.txt": f"User-agent: *\nDisallow: {path}"}
        assert watch() == (1, [])
    site.routes = {**good, "/a": Reply(status=500)}
    assert (watch(), "mended" in watch.bodies) == ((1, ["docs: 1 new finding"]), False)
    site.routes = {**good, "/a": "The link to the page is gone."}
    assert watch() == (0, ["docs: 2 mended"])
