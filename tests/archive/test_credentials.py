import re

import pytest

from tests.archive.support import assert_warcio_accepts, everything_in, interrupted
from tests.support.files import findings
from tests.support.server import Reply, page, redirect

KEY = ("-H", "X-Key: s3cret-key")


def test_no_credential_is_stored(serve, crawl, tmp_path):
    echo = {"Set-Cookie": "id=s3cret-a", "X-Echo": "got Bearer s3cret-b", "X-Key": "s3cret"}
    echo |= {"X-Password": "s3cret-c", "X-Basic": "bWU6czNjcmV0LWM="}
    site = serve({"/": redirect("/b", **echo), "/b": Reply("word", headers=echo)})
    headers = ("-H", "X-Token: Bearer s3cret-b", "-H", "X-Key: s3cret", "-H", "Accept: text/html")
    crawl("websearch", "word", site.url.replace("//", "//me:s3cret-c@"), *headers, "--archive=a")
    stored = everything_in(tmp_path / "a").lower()
    assert [
        word for word in (b"s3cret", b"cookie", b"authorization", b"bwu6") if word in stored
    ] == []
    assert crawl("websearch", "word", site.url, "--replay=a").status == 0


def test_one_that_the_site_repeats_is_masked_and_its_links_still_replay(serve, crawl, tmp_path):
    routes = {"/old": redirect("/new?s3cret-key"), "*": "word s3cret-key"}
    site = serve({"/": page("old", "b?s3cret-key"), **routes})
    words = ("websearch", "-d1", "word", site.url)
    live = crawl(*words, *KEY, "--archive=a")
    assert live.lines == [f"{site.url}/{path}?•••: word •••" for path in ("new", "b")]
    assert b"s3cret" not in everything_in(tmp_path / "a")
    assert_warcio_accepts(tmp_path / "a")
    replayed = crawl(*words, "--replay=a")
    assert replayed.stdout == live.stdout.replace("•••", "redacted1")
    assert replayed.stderr.count("repeated a credential") == 1


def test_resume_and_refresh_never_use_a_masked_page(serve, crawl):
    def home(asked):
        if "if-none-match" in asked.headers:
            return Reply(status=304)
        return page("stalls", text="word s3cret-key", headers={"ETag": '"1"'})

    site = serve({"/": home})
    words = ("websearch", "-d1", "word", site.url, *KEY)
    interrupted(crawl, site, *words)
    for _ in ("resume", "refresh"):
        assert crawl(*words, "--archive=a").rows[0]["line"] == "word •••"


def test_values_that_are_no_secret_leave_pages_as_they_are(serve, crawl):
    site = serve({"/": "default text/html document 2024-01-01"})
    words = ("websearch", "default text/html document 2024-01-01", site.url)
    headers = "Accept: text/html\nCookie: theme=default\nSec-Fetch-Dest: document\nX-V: 2024-01-01"
    crawl(*words, "-H", headers, "--archive=a")
    assert crawl(*words, "--replay=a").status == 0


def test_urls_with_different_credentials_stay_apart(serve, crawl):
    site = serve({"/": page("s3cret-key", "0123456789abcdef"), "/s3cret-key": "x"})
    crawl("linkcheck", site.url, *KEY, "-H", "X-Who: 0123456789abcdef", "--archive=a")
    verdicts = crawl("linkcheck", site.url, "--replay=a").column("verdict")
    assert list(verdicts.values()) == ["ok", "ok", "broken"]


def test_each_spelling_is_masked(serve, crawl, tmp_path):
    written = ["Zm9v%2fQm%2Bc2%3d", "Zm9v&#x2F;Qm&#43;c2&#061;", r"Zm9v\/Qm\u002bc2="]
    wide = {
        f"/{end}": Reply("\ufeffa Zm9v/Qm+c2= b".encode(f"utf-16-{end}")) for end in ("le", "be")
    }
    site = serve({"/": page("le", "be", text=" ".join(written) + "."), **wide})
    words = ("websearch", "-d1", "redacted", site.url)
    crawl(*words, "-H", "Authorization: Bearer Zm9v/Qm+c2=", "--archive=a")
    assert b"Zm9v" not in everything_in(tmp_path / "a").replace(b"\0", b"")
    lines = [row["line"] for row in crawl(*words, "--replay=a").rows]
    assert lines == ["redacted2 redacted2 redacted2.", "a redacted2 b", "a redacted2 b"]


ARTICLE = """<meta name=a content=b><meta http-equiv=refresh content="9;url=/moved"><main id=content>
<a href=/editorial>a</a> <a href=#content>b</a> <a href="/editor/#lost">c</a> <a href=/gone>d</a>"""


@pytest.mark.parametrize(
    ("user", "password"),
    [("content", "pw-12345"), ("editor", "pw-12345"), ("ann", "content"), ("ann", "editor")],
)
def test_a_replay_gives_the_live_findings_whatever_the_credentials(
    serve, crawl, tmp_path, user, password
):
    form = "<form method=post action=/in><input name=log><input type=password name=x></form>"
    cookies = {"Set-Cookie": f"auth_user={user}"}
    site = serve({"/login": form, "/in": redirect("/", **cookies), "/": ARTICLE})
    site.routes |= {"/editorial": "a", "/editor/": "b"}
    login = ("--login", f"{site.url}/login", f"--login-data=log={user}\nx={password}")
    live = crawl("linkcheck", site.url, *login, "--archive=a")
    assert len(findings(live)) == 3
    assert crawl("linkcheck", site.url, *login, "--replay=a").stdout == live.stdout
    is_altered = password == "editor"
    assert (ARTICLE.encode() not in everything_in(tmp_path / "a")) == is_altered
    bare = crawl("linkcheck", site.url, "--replay=a").stdout
    assert re.sub("redacted[0-9]", "•••", bare) == live.stdout
    crawl("mirror", "-k", "-u", site.url, "-d", "copy", *login)
    assert (tmp_path / "copy/editorial.html").exists()


@pytest.mark.parametrize("token", ["k8s7d6f5g4h3", "abcdefghijklmnopqrst", "a1b2c3d4"])
@pytest.mark.parametrize("setter", ["start", "link", "page", "earlier page"])
def test_a_cookie_that_is_learnt_in_mid_run_is_masked(serve, crawl, tmp_path, setter, token):
    cookie = {"Set-Cookie": f"session_token={token}; Path=/"}
    echo = Reply(f"word {token}", headers=cookie if setter == "page" else {})

    def gated(asked):
        return echo if token in asked.headers.get("cookie", "") else redirect("/a", **cookie)

    site = serve({"/": page("/a"), "/a": gated if setter == "link" else echo})
    site.routes["/"].headers |= cookie if setter == "earlier page" else {}
    site.routes["/start"] = redirect("/", **cookie if setter == "start" else {})
    result = crawl(
        "websearch", "-d1", "word", f"{site.url}/start", "--archive=a", "--report=r.html"
    )
    assert (result.lines, result.rows[0]["line"]) == ([f"{site.url}/a: word •••"], "word •••")
    assert token.encode() not in everything_in(tmp_path / "a") + (tmp_path / "r.html").read_bytes()


def test_a_new_token_with_every_page_is_masked_each_time(serve, crawl):
    def answer(asked):
        token = f"t{abs(hash(asked.path)):020}"
        return Reply(f"word {token}", headers={"Set-Cookie": f"sid={token}"})

    site = serve({"/": page(*range(500)), "*": answer})
    rows = crawl("websearch", "-d1", "word", site.url).rows
    assert [row["line"] for row in rows] == ["word •••"] * 500


@pytest.mark.parametrize("password", ["Welcome", "123456"])
def test_masking_joins_no_two_urls(serve, crawl, password):
    fine = {"/welcome": "x", "/123456": "x"}
    site = serve({"/": page(*fine, "/Welcome", "/1234567"), **fine})
    start = site.url.replace("//", f"//bob:{password}@")
    live = crawl("linkcheck", start, "--archive=a")
    assert (len(findings(live)), findings(crawl("linkcheck", start, "--replay=a"))) == (
        2,
        findings(live),
    )
