"""What watch takes for a change, how its messages get out, and what it makes of its state."""

import itertools
import json
import re
import shutil
import time
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import pytest

from crawlerproj.watch.noise import changes
from crawlerproj.watch.notifying import Notifier
from crawlerproj.watch.state import Message
from tests.scheduling.test_watch import KEY, shares_the_server, watch
from tests.support.server import Reply, page

__all__ = ["watch"]
pytestmark = shares_the_server
DAY = 86400
NIGHT = datetime(2026, 3, 4, 2, 30, 20, tzinfo=UTC).timestamp()


def job(name, spider, site, more=""):
    key = {"websearch": "urls", "rurls": "root", "probe": "url"}.get(spider, "start")
    more += f'\ndirectory = "copy-{name}"' if spider == "mirror" else ""
    return f'[watch.jobs.{name}]\nspider = "{spider}"\n{key} = "{site.url}/"\n{more}\n'


def index_of(watch):
    return (watch.folder / "var/watch/index.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "again", "is_told"),
    [
        ("Queries took 5.032ms", "Queries took 4.1ms", None, False),
        ("1,203 views, 2 days ago", "1,250 views, 3 days ago", None, False),
        ("It is 04:30", "It is 04:47", None, False),
        ("Built Wed, 4 Mar 2026 at 01:12", "Built Thu, 5 Mar 2026 at 00:40", None, False),
        ("Served by a8f3k", "Served by zz19q", "Served by 77xyp", False),
        ('name="csrf" value="abcdefg12"', 'name="csrf" value="hijklmn34"', None, False),
        ("/a?b=1&_wpnonce=0a1b2c3d4e", "/a?b=1&_wpnonce=5f6a7b8c9d", None, False),
        ("3 visits included", "2 visits included", None, True),
        ("Know thyself.", "The rest is silence.", "The die is cast, he said.", False),
        ("In stock. Served by db", "In stock. Served by web b", "In stock. Served by web", False),
        ("In stock. Served by db", "Sold out. Served by web b", "Sold out. Served by web", True),
        ("Opens at 9:00", "Opens at 10:00", None, True),
        ("Due on 2026-06-01", "Due on 2026-06-02", None, True),
        ("Price 10 EUR, in 3.2ms", "Price 12 EUR, in 4.4ms", None, True),
        ("Price 10 EUR, guest 17", "Price 12 EUR, guest 18", "Price 12 EUR, guest 19", True),
        ("价格10元访问17", "价格12元访问18", "价格12元访问19", True),
        ("sha256 " + "ab12" * 16, "sha256 " + "cd34" * 16, None, True),
    ],
)
def test_what_changes_by_itself_is_no_change(old, new, again, is_told):
    found = changes([old], [new], [again] if again else [], (NIGHT, NIGHT + DAY + 17 * 60))
    assert [*found] == [((old,), (new,))] * is_told


def test_a_mirror_tells_changed_text_and_nothing_else(serve, watch):
    texts, count = {"/": "Welcome", "/a": "Crabs cost 10 EUR", "/b": "Ropes"}, itertools.count()
    frame, extra = ["Harbour"], ["/a", "/b"]

    def reply(asked):
        if (text := texts.get(asked.path.partition("?")[0])) is None:
            return Reply(status=404)
        n = next(count)
        links = "".join(f'<a href="{each}"></a>' for each in extra)
        links += f'<a href="/b?from={int(time.time()) + n}"></a>' * (asked.path == "/")
        main = f"<p class=x>{text}</p><p>Guest {n}</p><p>Weather: {weather}</p>"
        return f"<main>{main}{links}</main><footer>{frame[0]}, made in {n}.5ms</footer>"

    site, weather = serve({"*": reply, "/robots.txt": ""}), "fog"
    whole = job("all", "mirror", site, 'ignore_lines = "^Weather: "')
    watch.configure(whole + job("part", "mirror", site, 'select = ".x"'))
    assert watch() == (0, [])
    weather = "sun"
    assert watch() == (0, [])

    texts["/a"], frame[0] = "Crabs cost 12 EUR <b>", "Haven"
    assert watch() == (0, ["all: 1 page changed, the frame changed", "part: 1 page changed"])
    assert f"changed: {site.url}/a\n- Crabs cost 10 EUR\n+ Crabs cost 12 EUR" in watch.bodies
    assert (watch.bodies.count("Haven"), "Guest" in watch.bodies) == (1, False)
    kept = (watch.folder / "var/watch/jobs/all/nights/000003/changes.html").read_text()
    assert "Crabs cost <del>10</del><ins>12</ins> EUR" in kept

    texts["/c"] = "Boats"
    del texts["/a"]
    extra.append("/c")
    assert watch("all") == (0, ["all: 1 page appeared, 1 page went"])
    site.routes["/"] = "Nothing to select"
    assert (watch("part")[0], "+" in watch.bodies) == (3, False)


def test_an_empty_or_refused_page_is_told_once_and_keeps_its_text(serve, watch):
    site = serve({"/b": "tide b", "/deep": "tide deep", "/c": "c"})
    site.routes["/"] = page(*(f"{site.url}/{name}" for name in "abc"))
    site.routes["/a"] = page(f"{site.url}/deep", text="tide a")
    good = site.routes
    search = job("search", "websearch", site, 'pattern = "tide"\ndepth = 3')
    watch.configure(job("copy", "mirror", site) + search + job("urls", "rurls", site, "depth = 3"))
    assert watch() == (0, [])
    site.routes = good | {"/a": Reply(status=403), "/b": ""}
    told = ["copy: incomplete, 2 pages unread", "search: 2 pages unread", "urls: 1 page unread"]
    assert (watch()[1], "went" in watch.bodies) == (told, False)
    assert (watch()[1], "3 of 3 need attention" in index_of(watch)) == ([], True)
    site.routes = good
    assert (watch(), "All is well" in index_of(watch)) == ((0, []), True)


@pytest.mark.parametrize("spider", ["linkcheck", "audit"])
def test_titles_count_the_night_and_the_page_lists_what_is_open(serve, watch, spider):
    paths = [f"/{n}" for n in range(9)]
    stamps = itertools.count(1_790_000_000)
    site = serve({path: Reply("x", type="text/plain") for path in paths})
    site.routes["/"] = lambda asked: page(*paths, f"/task?id=a&{next(stamps)}")
    watch.configure(job("docs", spider, site), "keep = 2")
    assert (watch(), " known: the baseline" in index_of(watch)) == ((0, []), True)
    assert watch() == (0, [])
    for path in paths[:8]:
        del site.routes[path]
    assert (watch(), "not sent" in index_of(watch)) == ((1, ["docs: 8 new findings"]), False)
    site.routes["/0"] = Reply("x", type="text/plain")
    assert watch() == (1, ["docs: 1 mended"])
    del site.routes["/8"]
    assert watch() == (1, ["docs: 1 new finding"])
    state = json.loads((watch.folder / "var/watch/jobs/docs/state.json").read_text())
    nights = [change["date"] for change in state["changes"]]
    assert [since < nights[0] for since in state["open"].values()] == [True] * 7 + [False]
    listed = re.findall(r"since 20.*?<code>http://[^/]*(/\d)", index_of(watch))
    assert (listed, "watch --accept docs" in index_of(watch)) == (paths[1:], True)
    for link in re.findall(r'href="(jobs/[^"]*)', index_of(watch)):
        assert (watch.folder / "var/watch" / link).exists()
    for said in ("accepted 8 findings", "Nothing to accept"):
        assert (watch("--accept", "docs"), said in watch.said) == ((0, []), True)
    assert (watch(), "accepted 0" in index_of(watch)) == ((0, []), False)


@pytest.mark.parametrize("spider", ["linkcheck", "audit"])
def test_urls_that_are_left_unchecked_are_no_news(serve, watch, spider):
    rules = Reply("User-agent: *\nDisallow: /private", type="text/plain")
    site = serve(
        {"/": page("/private", "/a.png"), "/robots.txt": rules, "/a.png": Reply(status=403)}
    )
    watch.configure(job("docs", spider, site))
    assert [watch(), watch()] == [(0, [])] * 2
    site.routes["/a.png"] = Reply("x", type="image/png")
    assert watch() == (0, [])


@pytest.mark.parametrize("spider", ["linkcheck", "audit"])
def test_a_failing_page_mends_nothing_and_a_known_link_can_break_again(serve, watch, spider):
    def titled(*links):
        return f"<title>{links}</title>{page(*links).body}"

    site = serve({"/": titled("/a", "/hub", "/old"), "/hub": titled("/deep"), "/deep": titled()})
    site.routes["/a"] = titled()
    watch.configure(job("docs", spider, site))
    assert watch() == (0, [])
    site.routes |= {"/": titled("/a", "/hub"), "/deep": titled("/dead")}
    assert watch() == (1, ["docs: 1 new finding"])
    site.routes |= {"/": titled("/a", "/hub", "/old"), "/hub": Reply(status=500)}
    assert watch() == (1, ["docs: 2 new findings"])
    site.routes["/hub"] = titled("/deep")
    assert watch() == (1, ["docs: 1 mended"])


def test_mending_many_problems_leaves_an_audit_complete(serve, watch):
    site = serve({"/": "<p>One page"})
    watch.configure(job("docs", "audit", site))
    watch()
    site.routes["/"] = "<html lang=en><title>T</title><meta name=description content=D>One page"
    assert [watch(), watch()] == [(0, [])] * 2


def test_a_healthy_url_appears_and_goes(serve, watch):
    site = serve({"/": ""})
    watch.configure(job("list", "rurls", site))
    watch()
    site.routes["/"] = f"{site.url}/new"
    assert watch() == (0, ["list: 1 row appeared, 0 went"])
    site.routes["/"] = ""
    assert watch() == (0, ["list: 0 rows appeared, 1 went"])


def test_a_failing_probe_and_a_damaged_state_need_attention(serve, watch):
    site, down = serve({"/": page("/gone")}), serve({"/": Reply(status=404)})
    links = "".join(job(name, "linkcheck", site) for name in "abc")
    watch.configure(links + job("up", "probe", down, 'robots = "ignore"'))
    assert (watch(), "<title>1 of 4 needs attention" in index_of(watch)) == ((0, []), True)
    jobs = watch.folder / "var/watch/jobs"
    (jobs / "a/state.json").write_text('{"format": 2, "nights": 5}')
    (jobs / "b/state.json").unlink()
    (jobs / "c/findings-a.jsonl").unlink()
    assert (watch("up"), "4 of 4 need attention" in index_of(watch)) == ((0, []), True)
    assert "state.json is damaged" in index_of(watch)
    assert watch(*"abc") == (0, [f"{name}: starts afresh" for name in "abc"])
    assert len([*jobs.glob("*/nights/*/report.html")]) == 8
    assert (watch("--accept", "up"), "Nothing new" in index_of(watch)) == ((0, []), True)


def test_a_probed_host_that_refuses_even_its_robots_txt_needs_attention(serve, watch):
    busy = Reply(status=503)
    watch.configure(job("up", "probe", serve({"*": busy, "/robots.txt": busy})))
    assert (watch(), "<title>1 of 1 needs attention" in index_of(watch)) == ((0, []), True)


def test_a_site_that_is_never_read_whole_is_still_compared(serve, watch):
    site = serve({"/": page("/a", text="Low tide"), "/a": Reply(status=500)})
    watch.configure(job("copy", "mirror", site))
    assert watch() == (3, ["copy: incomplete"])
    site.routes["/"] = page("/a", text="Buy pills")
    assert watch() == (3, ["copy: incomplete, 1 page changed"])


def test_a_job_whose_files_are_unusable_says_so(serve, watch):
    site = serve({"/": "x"})
    watch.configure(job("a", "linkcheck", site) + job("b", "linkcheck", site))
    jobs = watch.folder / "var/watch/jobs"
    (jobs / "a").mkdir(parents=True)
    (jobs / "a/nights").write_text("")
    assert watch() == (2, ["a: could not run"])
    (jobs / "b/findings-a.jsonl").write_text('{"no": "finding"}\n')
    assert [watch("b"), watch("b")[0]] == [(2, ["b: could not run"]), 0]


def test_the_state_of_format_1_keeps_its_baselines_history_and_messages(serve, watch):
    site = serve({"/": page("/known", "/new", "/a", text="tide"), "/a": "a"})
    shutil.copytree(
        Path(__file__).with_name("watch-format-1"), folder := watch.folder / "var/watch"
    )
    more = {"linkcheck": "", "websearch": 'pattern = "tide"', "mirror": ""}
    watch.configure("".join(job(name, name, site, more[name]) for name in more))
    for path in folder.glob("jobs/*/*.json*"):
        text = path.read_text().replace("http://127.0.0.1:8000", site.url)
        if path.name == "state.json":  # The identity is a hash of the start, with its port.
            named = [
                path.parent.name,
                [f"{site.url}/", "tide" if "pattern" in more[path.parent.name] else None],
            ]
            text = json.dumps(
                json.loads(text) | {"identity": sha256(json.dumps(named).encode()).hexdigest()[:16]}
            )
        path.write_text(text)
    unsent = ["linkcheck: 1 new finding", "mirror: 1 row appeared, 0 went"]
    assert watch() == (1, unsent)
    assert re.search(rf"since 20[^<]*</time><code>{site.url}/new", index_of(watch))
    assert index_of(watch).count("1 row appeared, 0 went") == 2
    site.routes["/"] = page("/known", "/a", text="ebb")
    told = ["linkcheck: 1 mended", "mirror: 1 page changed, 1 page went"]
    assert watch() == (0, [*told, "websearch: 0 rows appeared, 1 went"])


def test_each_recipient_gets_each_message_once(serve):
    pytest.importorskip("apprise", reason="Apprise is not installed")
    refused, got = ["bad", "first"], []

    def reply(asked):
        sent = json.loads(asked.body)
        if sent["topic"] in refused or sent["title"] in refused:
            return Reply(status=403)
        got.append(f"{sent['topic']} {sent['title']}")
        return "{}"

    url = f"ntfy://127.0.0.1:{serve({'*': reply}).port}/good/bad?mode=private"
    unsent = [Message("2026-03-04", title, ["x"]) for title in ("first", "second")]
    for failures in (3, 2, 0):
        assert len([*Notifier([url]).send(unsent)]) == failures
        del refused[-1:]
    assert (got, unsent) == (["good second", "good first", "bad first", "bad second"], [])


@pytest.mark.parametrize(
    ("url", "most"),
    [
        (f"discord://{'1' * 24}/{'t' * 64}", 2000),
        ("gchat://space/key/token", 4000),
        ("rocket://web/token@chat.test", 1000),
    ],
)
def test_a_chat_message_fits_and_mentions_nobody(monkeypatch, url, most):
    pytest.importorskip("apprise", reason="Apprise is not installed")
    posted = []

    def post(url, data, **options):
        posted.append(json.loads(data))
        return SimpleNamespace(status_code=200, content=b"{}", headers={}, text="{}")

    monkeypatch.setattr("requests.post", post)
    lines = ["@all <users/all> `x`"] + ["y" * 300] * 20
    assert [*Notifier([url]).send([Message("2026-03-04", "docs: news", lines)])] == []
    (text,) = (each.get("content") or each["text"] for each in posted)
    assert (most - 100 < len(text) <= most, text.endswith("UTC)")) == (True, True)
    assert ("`@\u200ball \u2039users/all\u203a 'x'`" in text, "\\`" in text) == (True, False)


@pytest.mark.parametrize("kind", ["browsable = true", 'markdown = true\nselect = "main"'])
def test_any_kind_of_copy_is_watched_and_no_secret_is_told(serve, watch, kind):
    site = serve({"/": "<main>Low tide</main>"})
    watch.configure(job("copy", "mirror", site, kind + '\nheaders = ["X-Token: ${HOOK_KEY}"]'))
    assert watch() == (0, [])
    site.routes["/"] = f"<main>High tide, {KEY}</main>"
    assert (watch(), "+ High tide, •••" in watch.bodies) == ((0, ["copy: 1 page changed"]), True)
    kept = (path for path in (watch.folder / "var/watch").rglob("*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in kept)
