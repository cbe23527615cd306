"""The real Splash and the real Chromium."""

import os
import shutil
import socket
import subprocess
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from crawlerproj.render.chromium import NAMES
from tests.support.running import PROJECT, TIMEOUT, environment
from tests.support.server import Reply, closed_port

STUCK_SECONDS = 8


def require_chromium():
    if not find_spec("scrapy_playwright"):
        pytest.skip("the browser extra is not installed: pip install -e '.[browser]'")
    if not any(map(shutil.which, NAMES)):
        pytest.skip("Chromium is not installed: apt-get install chromium")


def script(source, **options):
    return Reply(source, type="text/javascript", **options)


def scripted(source, text=""):
    """A page whose script can call `add(html)`, and `get(url, then)` for an XMLHttpRequest."""
    return f"""<!doctype html><body>{text}<script>
    function add(html) {{ document.body.insertAdjacentHTML("beforeend", "\\n" + html + "\\n"); }}
    function get(url, then, method) {{
        var request = new XMLHttpRequest();
        request.open(method || "GET", url);
        request.onloadend = function () {{ if (then) then(request.responseText, request.status); }};
        request.send();
    }}
    {source}</script>"""


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class SplashServer:
    def __enter__(self):
        venv = Path(os.environ.get("SPLASH_VENV", PROJECT / ".venv-splash"))
        if not (venv / ".installed").exists():
            pytest.skip("Splash is not installed: tools/splash install")
        self._port = closed_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self._process = subprocess.Popen(
            [PROJECT / "tools/splash", "start", "--port", str(self._port)],
            env=environment(SPLASH_STUCK_SECONDS=STUCK_SECONDS),
        )
        wait_until(self._is_listening)
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self._process.terminate()
        self._process.wait(TIMEOUT)

    def _is_listening(self):
        assert self._process.poll() is None, "Splash did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
