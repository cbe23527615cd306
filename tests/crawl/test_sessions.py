"""Cookies and logins that hold for a whole run."""

from itertools import count
from urllib.parse import parse_qs

import pytest

from crawlerproj.net.session import Session, cookie_header
from crawlerproj.rules.cookies import read_cookies
from crawlerproj.rules.urls import split_url
from tests.archive.support import everything_in, interrupted
from tests.support.files import findings
from tests.support.server import Reply, page, redirect

FORM = """<form action="/search"><input name=q></form>
<form method=post action="/session"><input type=hidden name=csrf value=c5rf>
<input name=user><input type=password name=password><button name=go value=1></button></form>"""
PASSWORD = "pä ss&=word"


@pytest.fixture
def club(serve):
    """Each login gets a new session, and ends the one before."""
    numbers, current = count(1), []

    def log_in(asked):
        expected = {"csrf": ["c5rf"], "user": ["ann"], "password": [PASSWORD], "go": ["1"]}
        if parse_qs(asked.body) != expected or asked.headers["cookie"] != "pre=1":
            return FORM
        current[:] = [f"sid=s3ssion-{next(numbers)}"]
        return redirect("/welcome", 303, **{"Set-Cookie": f"{current[0]}; HttpOnly"})

    def member(reply):
        def answer(asked):
            is_in = current and current[0] in asked.headers.get("cookie", "")
            return reply(current[0]) if is_in else redirect("/login")

        return answer

    return serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /login",
            "/login": Reply(FORM, headers={"Set-Cookie": "pre=1"}),
            "/session": log_in,
            "/": member(lambda sid: page("/a", "/logout", "/stalls", f"/gone?{sid}")),
            "/a": member(lambda sid: Reply("word", headers={"Set-Cookie": "sid=other"})),
            "/stalls": "word",
        }
    )


def login(club, tmp_path, password=PASSWORD):
    (tmp_path / "login.txt").write_text(f"\ufeffuser=ann\r\n\r\npassword={password}\r\n")
    return "--login", f"{club.url}/login", "--login-data=@login.txt"


def test_a_login_holds_for_the_run_and_its_values_stay_secret(club, crawl, tmp_path):
    options = ("--archive=a", "--report=r.html", "-L", "DEBUG")
    result = crawl("linkcheck", club.url, *login(club, tmp_path), *options)
    assert findings(result, club.url) == {"/logout": "skipped", "/gone?sid=•••": "broken"}
    outputs = result.stdout + result.stderr + (tmp_path / "r.html").read_text()
    outputs += everything_in(tmp_path / "a").decode()
    assert ("s3ssion" in outputs, "ss&" in outputs, "ss%26" in outputs) == (False, False, False)


def test_a_resume_logs_in_again(club, crawl, tmp_path):
    command = ("websearch", "-l", "-d1", "word", club.url, *login(club, tmp_path))
    interrupted(crawl, club, *command)
    assert len(crawl(*command, "--archive=a").lines) == 2
    assert "s3ssion-2" in club.pages[-1].headers["cookie"]


def test_a_failed_login_ends_the_run_before_the_crawl(club, crawl, tmp_path):
    result = crawl("linkcheck", club.url, *login(club, tmp_path, "wrong"))
    assert (result.status, "shows the form again" in result.stderr) == (2, True)
    assert club.paths == ["/login", "/session"]


def test_a_refusal_that_sets_a_cookie_is_a_failed_login(club, crawl, tmp_path):
    club.routes["/login"] = FORM.replace("method=post", "method=post enctype=multipart/form-data")
    club.routes["/session"] = Reply("<p>Wrong password", headers={"Set-Cookie": "flash=bad"})
    result = crawl("linkcheck", club.url, *login(club, tmp_path))
    assert (result.status, "password is wrong" in result.stderr) == (2, True)


def test_a_cookies_file_is_sent_within_its_domains(serve, crawl, tmp_path):
    server = serve({"*": "x"})
    home, sub, other = server.named("a"), server.named("b.a"), server.named("c")
    server.routes["/"] = page("/docs/1", "/docsy", f"{sub}/1", f"{other}/1")
    host = "a.127-0-0-1.test"
    lines = [
        "\ufeff# Netscape HTTP Cookie File",
        f"#HttpOnly_{host}\tFALSE\t/\tFALSE\t0\town\t1",
        f".{host}\tTRUE\t/\tFALSE\t99999999999\twide\t",
        f"{host} FALSE /docs FALSE 0 deep 3",
        f"{host}\tFALSE\t/\tTRUE\t0\tsecure\t4",
        f"{host}\tFALSE\t/\tFALSE\t1000\texpired\t5",
    ]
    (tmp_path / "cookies.txt").write_text("\r\n".join(lines))
    crawl("websearch", "-d1", "x", home, "--cookies=cookies.txt")
    assert {
        (each.headers["host"][0], each.path): each.headers.get("cookie") for each in server.pages
    } == {
        ("a", "/"): "own=1; wide=",
        ("a", "/docs/1"): "deep=3; own=1; wide=",
        ("a", "/docsy"): "own=1; wide=",
        ("b", "/1"): "wide=",
        ("c", "/1"): None,
    }


@pytest.mark.parametrize(
    "options", [["--cookies=bad.txt"], ["--login=http://a.test/", "--login-data=@bad.txt"]]
)
def test_an_unreadable_file_is_named_with_its_line(crawl, tmp_path, options):
    (tmp_path / "bad.txt").write_text("# A title\nhunter2\n")
    result = crawl.plain("linkcheck", "http://a.test/", *options)
    assert result.status == 2
    assert ("line 2" in result.stderr, "bad.txt" in result.stderr, "hunter2" in result.stderr) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize("delay", [0, 0.3])
def test_the_cookies_of_a_starts_redirects_hold_for_every_link(serve, crawl, delay):
    gate = redirect("/in", **{"Set-Cookie": "ok=1"})
    gate.delay = delay
    site = serve(
        {
            "/gate": gate,
            "/in": "",
            "/": page("/a"),
            "/a": lambda asked: asked.headers.get("cookie", ""),
        }
    )
    assert crawl("websearch", "-d1", "ok", site.url, f"{site.url}/gate").lines == [
        f"{site.url}/a: ok=1"
    ]


@pytest.mark.parametrize(
    ("headers", "sent"),
    [
        ([b"sid=1; Path=/", b"sid=; Path=/old; Max-Age=0"], b"sid=1"),
        ([b"a=1; Domain=", b"b=2; Max-Age=", b"c=3; Path=foo", b"d=4; Path=/ap"], b"a=1; b=2; c=3"),
        ([b"a=1", b"a=; Expires=Thu, 01-Jan-70 00:00:01 GMT", b"b=2; expires=never"], b"b=2"),
        ([b"a=1; Max-Age=9; Expires=Thu, 01 Jan 1970 00:00:00 GMT", b"a=; Domain=b.test"], b"a=1"),
        ([b"a=1; Domain=co.uk", b"b=2; Domain=.Shop.co.uk", b"c=3; Secure", b"d", b"=5"], b"b=2"),
        ([b' a = "x \xe9=" ', b"b=\r2"], b'a="x \xe9="'),
    ],
)
def test_cookies_follow_rfc_6265(headers, sent):
    session, url = Session(), "http://www.shop.co.uk/app/login"
    session.take(url, headers)
    assert cookie_header(session.for_url(split_url(url).origin, url)) == sent


def test_a_cookies_file_may_have_spaces_in_names_and_paths():
    cookies = read_cookies(["a.test\tFALSE\t/my docs\tFALSE\t0\tmy name\ta b\n"])
    assert [each[:4] for each in cookies] == [("a.test", "/my docs", "my name", "a b")]


def test_a_page_that_changes_the_password_is_a_page_like_any_other(club, crawl, tmp_path):
    new = "<input type=password autocomplete=new-password>"
    club.routes["/a"] = f"<form><input type=password name=current>{new}{new}</form>"
    club.routes["/stalls"] = "<form><input type=password><button>Change password</button></form>"
    assert crawl("websearch", "-d1", "link", club.url, *login(club, tmp_path)).status == 0


@pytest.mark.parametrize("method", ["get", "post"])
def test_no_redirect_takes_the_password_to_another_origin(club, serve, crawl, tmp_path, method):
    elsewhere = serve({"*": ""})
    club.routes["/login"] = FORM.replace("post", method).replace("/session", "/bounce")
    club.routes["*"] = lambda asked: redirect(elsewhere.url + asked.path, 307)
    result = crawl("linkcheck", club.url, *login(club, tmp_path))
    assert (result.status, "another host" in result.stderr, elsewhere.asked) == (2, True, [])
