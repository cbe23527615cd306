"""A real scrapyd with a password, started by deploy/start-scrapyd in a copy of the project."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import requests

from tests.scheduling import forked_job
from tests.support import plain
from tests.support.forking import ForkServer
from tests.support.running import PROJECT, TIMEOUT, Runner, environment
from tests.support.server import closed_port

USER, PASSWORD = "operator", "sésame ouvre-toi"
FORK_SERVER = ForkServer(PROJECT, environment(PYTHONPATH=PROJECT / "tests/scheduling/preload"))


def until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.1)


def copy_project(clone):
    """Unlike any installed copy, its spiders tell a server which file they run from."""
    for name in ("crawlerproj", "spiders", "deploy"):
        shutil.copytree(PROJECT / name, clone / name)
    for name in ("pyproject.toml", "setup.py", "README.md", "scrapy.cfg"):
        shutil.copy(PROJECT / name, clone)
    for name in ("rurls", "websearch", "linkcheck", "audit", "mirror", "probe"):
        with (clone / f"spiders/{name}.py").open("a") as source:
            source.write(f'\n{name.title()}Spider.custom_settings = {{"USER_AGENT": __file__}}\n')


class Scrapyd:
    def __init__(self, folder, **options):
        self.home, self.clone = folder / "home", folder / "clone"
        self.folder = self.clone / "var/scrapyd"
        self.log = folder / "daemon.log"
        port = closed_port()
        self.url = f"http://127.0.0.1:{port}"
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.auth = (USER.encode(), PASSWORD.encode())
        copy_project(self.clone)
        (self.clone / "spiders/plain.py").write_text(plain.SOURCE)
        self.home.mkdir()
        self.folder.mkdir(parents=True)
        shutil.copy(forked_job.__file__, self.folder)
        login = f"username = {USER}\npassword = {PASSWORD}\n"
        options = {"http_port": port, "poll_interval": 0.1, "max_proc": 2, **options}
        lines = "".join(f"{name} = {value}\n" for name, value in options.items())
        (self.home / ".scrapyd.conf").write_text(f"[scrapyd]\n{login}{lines}runner = forked_job\n")
        (self.home / ".scrapy.cfg").write_text(f"[deploy:test]\nurl = {self.url}/\n{login}")

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [self.clone / "deploy/start-scrapyd"],
                env=environment(HOME=self.home, SCRAPYD=Path(sys.executable).with_name("scrapyd")),
                stdout=log,
                stderr=log,
            )
        until(self._listens, "scrapyd listening")

    def stop(self):
        self.process.terminate()
        self.process.wait(TIMEOUT)

    def fork_jobs(self):
        """They still run from the egg, but SIGKILL does not reach them."""
        (self.folder / forked_job.LINK).symlink_to(FORK_SERVER.start())

    def stop_forking_jobs(self):
        (self.folder / forked_job.LINK).unlink()

    def get(self, call, **fields):
        return self.http.get(f"{self.url}/{call}.json", params=fields).json()

    def post(self, call, **fields):
        return self.http.post(
            f"{self.url}/{call}.json", {"project": "crawlerproj", **fields}
        ).json()

    def deploy(self, *targets):
        return Runner(self.clone).program(
            "crawlerproj", "deploy", *targets, env=self._home, fork=True
        )

    def schedule(self, *words, **options):
        words = ("schedule", "--target", "test", *words)
        return Runner(self.home).program(
            "crawlerproj", *words, env=self._home, fork=True, **options
        )

    def begin_schedule(self, *words):
        return subprocess.Popen(
            [sys.executable, "-m", "crawlerproj", "schedule", "--target", "test", *words],
            cwd=self.home,
            env=environment(**self._home),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run_over_http(self, spider, **fields):
        job = self.post("schedule", spider=spider, **fields)["jobid"]
        self.wait_for(job)
        return job

    def wait_for(self, job):
        def has_ended():
            jobs = self.get("listjobs")
            return all(each["id"] != job for each in jobs["pending"] + jobs["running"])

        until(has_ended, f"the end of job {job}")

    def running_job(self):
        (job,) = self.get("listjobs")["running"]
        return job["id"]

    def result(self, spider, job, name):
        return self.http.get(f"{self.url}/logs/crawlerproj/{spider}.results/{job}/{name}")

    def job_log(self, spider, job):
        return self.http.get(f"{self.url}/logs/crawlerproj/{spider}/{job}.log").text

    @property
    def _home(self):
        return {"HOME": self.home}

    def _listens(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(requests.ConnectionError):
            return self.get("daemonstatus")["status"] == "ok"
        return False
