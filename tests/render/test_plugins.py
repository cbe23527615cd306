"""Each fails when an upgrade moves what we rely on, or makes an adjustment needless."""

import json
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from scrapy.core.downloader import Downloader
from scrapy.settings import Settings

from crawlerproj.render.plugins import SplashRequests, browser_provider


def test_scrapy_splash_cannot_be_imported_as_it_is():
    done = subprocess.run([sys.executable, "-c", "import scrapy_splash"], capture_output=True)
    assert b"cannot import name 'canonicalize_url'" in done.stderr


def test_scrapy_splash_builds_the_request_without_a_download_slot():
    assert not hasattr(Downloader, "_get_slot_key")
    settings = Settings({"SPLASH_URL": "http://s.test/", "SPLASH_USER": "a", "SPLASH_PASS": "b"})
    crawler = SimpleNamespace(settings=settings, signals=Mock(), stats=Mock(), spider=None)
    request = SplashRequests(crawler).execute({"url": "http://a.test/", "n": 1})
    assert (request.method, request.url) == ("POST", "http://s.test/execute")
    assert json.loads(request.body) == {"url": "http://a.test/", "n": 1}
    assert request.headers["Authorization"] == b"Basic YTpi"


def test_scrapy_playwright_takes_launch_options_but_no_remote_browser():
    pytest.importorskip("scrapy_playwright", reason="the browser extra is not installed")
    settings = {"PLAYWRIGHT_LAUNCH_OPTIONS": {"timeout": 1}, "PLAYWRIGHT_CDP_URL": "ws://a.test"}
    config = browser_provider(Settings(settings)).config
    assert (config.launch_options, config.cdp_url) == ({"timeout": 1}, None)
