"""Every spider against every way to misbehave: each costs one outcome and nothing else."""

import pytest

from tests.support.misbehaving import MAX_BYTES, WAYS
from tests.support.running import NO_RETRIES
from tests.support.server import page

CAPS = ("--max-bytes", MAX_BYTES, "--max-seconds", 3, "--per-host", 8, *NO_RETRIES)


def rurls(crawl, start, urls):
    return crawl("rurls", "--https", start, 2, *CAPS).column("error")


def websearch(crawl, start, urls):
    return crawl("websearch", "-lv", "-d1", "nowhere", start, *CAPS).column("error")


def linkcheck(crawl, start, urls):
    """A healthy page has a row too, so one that vanishes is missed."""
    return crawl("linkcheck", start, *CAPS).column("reason")


def mirror(crawl, start, urls):
    return crawl("mirror", "-u", start, "-d", "out", "--scope=web", *CAPS).column("error")


def probe(crawl, start, urls):
    listed = "\n".join(urls)
    return crawl("probe", "-", "--unique=none", *CAPS, stdin=listed).column("error")


@pytest.mark.parametrize("spider", [rurls, websearch, linkcheck, mirror, probe])
def test_each_fault_gets_its_reason(serve, crawl, tls, spider):
    site = serve({f"/{name}": route for name, (route, _) in WAYS.items()})
    expected = {f"{site.url}/{name}": reason for name, (_, reason) in WAYS.items()}
    if spider is rurls:
        expected[f"{site.url}/tree-bomb"] = None  # It builds no tree.
    if spider is probe:
        expected |= {url: "http-302" for url in expected if "/redirect-" in url}
    expected[serve({"/": "x"}, tls=tls[0]).url + "/"] = "tls"
    site.routes["/"] = page(*expected)

    found = spider(crawl, site.url, list(expected))

    assert {url: found[url] for url in expected} == expected
