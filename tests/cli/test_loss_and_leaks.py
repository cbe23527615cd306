"""A bad night destroys nothing, and a secret reaches no output."""

import json
import os
import signal
import stat

import pytest

from tests.support.files import hrefs, write_site
from tests.support.server import closed_port, page, redirect, silence

OLD = '[{"url": "last night"}]'
TOKEN = "tok-5f3a9c71d2"


def test_the_old_feed_outlives_a_site_that_is_down(crawl, tmp_path):
    (feed := tmp_path / "night.json").write_text(OLD)
    down = f"http://127.0.0.1:{closed_port()}/"
    for command in (["linkcheck", down], ["websearch", "x", down], ["rurls", down, 1]):
        crawl.plain(*command, "-O", feed)
        assert feed.read_text() == OLD


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_the_old_feed_outlives_a_kill(serve, crawl, tmp_path, ending):
    (feed := tmp_path / "night.json").write_text(OLD)
    site = serve({"/": page("/stalls"), "/stalls": silence})
    process = crawl.start("linkcheck", site.url, "-O", feed)
    site.wait_until_asked("/stalls")
    second = crawl.plain("linkcheck", site.url, "-O", feed)
    process.send_signal(ending)
    process.communicate()
    assert (second.status, "another run" in second.stderr, feed.read_text()) == (2, True, OLD)


@pytest.mark.parametrize(
    "command",
    [
        ["probe", "kept.csv", "-O", "./kept.csv"],
        ["probe", "kept.csv", "--summary", "link.csv"],
        ["probe", "kept.csv", "-s", "LOG_FILE=kept.csv", "-s", "LOG_FILE_APPEND=0"],
        ["linkcheck", "http://a.test/", "--baseline", "kept.csv", "-O", "kept.csv"],
    ],
)
def test_an_output_never_replaces_an_input(crawl, tmp_path, command):
    (kept := tmp_path / "kept.csv").write_text("url,verdict,source\n")
    (tmp_path / "link.csv").symlink_to(kept)
    result = crawl.plain(*command)
    assert (result.status, "cannot both be" in result.stderr) == (2, True)
    assert kept.read_text() == "url,verdict,source\n"


def test_a_private_file_stays_private(crawl, tmp_path):
    write_site(tmp_path / "site", {"index.html": ""})
    names = {"--report": "r.html", "--baseline": "b.json", "--summary": "s.json", "-O": "f.csv"}
    command = ["linkcheck", "site", "--update-baseline", *sum(names.items(), ())]
    crawl.plain(*command)
    for name in names.values():
        (tmp_path / name).chmod(0o600)
    assert crawl.plain(*command).status == 0
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in names.values()} == {0o600}


def test_a_token_that_the_site_repeats_is_masked_and_its_finding_stays_known(
    serve, crawl, tmp_path
):
    site = serve({"/": page(f"/gone?t={TOKEN}", f"/a?t={TOKEN}"), f"/a?t={TOKEN}": page("/lost")})
    command = ["linkcheck", site.url, "-H", f"X-Token: {TOKEN}", "--baseline=known.json"]
    first = crawl(*command, "--update-baseline", "-L", "DEBUG", "--report=r.html", "--format=sarif")
    second = crawl(*command)
    files = "".join(path.read_text() for path in tmp_path.iterdir())
    assert TOKEN not in first.stdout + first.stderr + second.stdout + files
    assert (first.status, second.status, second.summary["changes"]) == (1, 0, {"known": 2})


def test_credentials_among_the_default_headers_stay_with_the_start(serve, crawl):
    other = serve({"/": "x"})
    site = serve({"/": page(other.url)})
    headers = json.dumps({"Authorization": f"Bearer {TOKEN}", "Accept-Language": "de"})
    result = crawl("linkcheck", site.url, "-s", f"DEFAULT_REQUEST_HEADERS={headers}", "-L", "DEBUG")
    assert site.pages[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert other.pages[0].headers["accept-language"] == "de"
    assert TOKEN not in str([asked.headers for asked in other.asked]) + result.stderr


def test_a_public_link_of_a_directory_cannot_redirect_to_a_private_address(serve, crawl, tmp_path):
    private = serve({"/": "secret"})
    public = serve({"/": redirect(private.url)}, address="127.0.0.9")
    write_site(tmp_path / "site", {"index.html": hrefs(public.url)})
    result = crawl("linkcheck", "site", "--external", "-s", "PUBLIC_NETWORKS=127.0.0.9/32")
    assert (result.rows[1]["reason"], private.asked) == ("private-address", [])


def test_a_symbolic_link_to_another_kind_of_file_is_not_read(crawl, tmp_path):
    write_site(tmp_path, {"site/index.html": hrefs("x.html"), "private.key": hrefs("secret")})
    (tmp_path / "site/x.html").symlink_to(tmp_path / "private.key")
    result = crawl("linkcheck", "site")
    assert (result.status, "secret" in str(result.rows)) == (0, False)


def test_a_cell_with_a_scheme_wins(serve, crawl, tmp_path):
    site = serve({"/": "x"})
    (tmp_path / "list.csv").write_text(f"ann.lee,{site.url}/\n")
    assert crawl("probe", "list.csv").column("stage") == {f"{site.url}/": "done"}


def test_a_closed_stderr_changes_nothing(crawl, tmp_path):
    write_site(tmp_path / "site", {"index.html": hrefs("http://a.test/")})
    result = crawl.plain("linkcheck", "site", preexec_fn=lambda: os.close(2))
    assert (result.status, result.lines[1]) == (0, "  /index.html")
