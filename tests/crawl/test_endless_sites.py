"""Endless sites end by themselves, and sites that only look endless are read whole."""

import asyncio
import calendar
import random
from itertools import product
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from crawlerproj.crawl.records import Answer, Reading
from crawlerproj.inputs.source import Source
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.rules.links import Kind
from crawlerproj.rules.variations import read_hints
from tests.crawl.test_walk_with_fakes import visits
from tests.support.server import Reply

NOFOLLOW = '<meta name="robots" content="noindex,nofollow">'


def a(href, text="link", rel=""):
    return f'<a href="{href}" rel="{rel}">{text}</a> '


def word(number):
    return "w" + "".join("abcdefghij"[int(digit)] for digit in str(number))


class HtmlFetcher(Fetcher):
    """`site` gives the HTML for a path and its query, or None."""

    def __init__(self, site, seed):
        self.site, self.asked, self._chance = site, [], random.Random(seed)

    async def fetch(self, hop):
        self.asked.append(hop.url)
        for _ in range(self._chance.randrange(4)):
            await asyncio.sleep(0)
        url = urlsplit(hop.url)
        if (html := self.site(url.path, dict(parse_qsl(url.query)))) is None:
            return Answer(hop.url, 404, "http-404")
        page = Source(hop.url, "text/html", html.encode())
        links = page.targets(Kind.ALL)
        hints = read_hints(page.tree, page.url, page.text, page.page_resolver)
        return Answer(hop.url, 200, reading=Reading(links, hints=hints))


def crawled(site, seed=0):
    found = visits(HtmlFetcher(site, seed), spider="mirror")
    assert "limit" not in {visit.reason for visit in found.values()}
    return {f"/{url}": visit.reason for url, visit in found.items()}


def month_page(year, month, link):
    days = " ".join(f"{year}-{month:02}-{day:02}" for day in range(1, 29))
    around = [divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1)]
    links = "".join(a(link(y, m + 1)) for y, m in around)
    event = a("/event") * ((year, month) == (2027, 9))
    return f"<h1>{calendar.month_name[month]} {year}</h1> {days} {links} {event}"


def calendar_in_query(path, query):
    year, month = int(query.get("year", 2026)), int(query.get("month", 12))
    return month_page(year, month, lambda y, m: f"/cal?year={y}&month={m}")


def calendar_in_path(path, query):
    year, month = map(int, path.split("/")[2:4]) if path.startswith("/diary") else (2026, 12)
    return month_page(year, month, lambda y, m: f"/diary/{y}/{m:02}/")


def facets(path, query):
    choices = product(["colour", "brand", "fabric", "cut", "sort"], ["aa", "bb", "cc", "dd"])
    links = "".join(a("/?" + urlencode(query | {name: value})) for name, value in choices)
    took = random.Random(str(query)).random()
    return f"{' '.join(query.values())} took {took:.3f}ms {links} {a('/event')}"


def facets_in_path(path, query):
    return "".join(a(f"{path}{name}/") for name in "abc") + a("/event")


def empty_pager(path, query):
    number = int(query.get("page", 1))
    return f"Page {number}: no results. {a(f'/?page={number + 1}')} {a('/event')}"


def tokens(path, query):
    chance = random.Random(str(query))
    return "".join(a(f"/?t={chance.getrandbits(96):x}") for _ in "ab") + a("/event")


@pytest.mark.parametrize(
    "site", [calendar_in_query, calendar_in_path, facets, facets_in_path, empty_pager, tokens]
)
def test_an_endless_site_ends_with_its_content_read_whatever_the_timing(site):
    def with_event(path, query):
        return "" if path == "/event" else site(path, query)

    found = crawled(with_event)
    assert (found["/event"], "trap" in found.values()) == (None, True)
    assert sum(reason is None for reason in found.values()) < 600
    assert [*crawled(with_event, seed=1).items()] == [*found.items()]


MARKS = {
    "none": ("", ""),
    "link": ("", "nofollow"),
    "meta": (NOFOLLOW, ""),
    "canonical": ('<link rel="canonical" href="/list">', ""),
}


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize(
    "pager", ["/list?seite={}", "/list?after=x{}", "/list/page/{}", "/list?c=1&p={}"]
)
@pytest.mark.parametrize("item", ["/item/{}", "/list?id={}", "/img/{}.png"])
def test_a_paged_list_loses_no_item(mark, pager, item):
    head, rel = MARKS[mark]
    pages = {pager.format(number): number for number in range(1, 40)} | {"/list": 0}

    def site(path, query):
        if (number := pages.get(path + "?" * bool(query) + urlencode(query))) is None:
            return a("/list") + f"Item {query.get('id', '')}"
        items = "".join(a(item.format(number * 8 + each)) for each in range(8))
        return head * bool(number) + a(pager.format(number + 1), rel=rel) * (number < 39) + items

    found = crawled(site)
    assert [n for n in range(320) if found.get(item.format(n), "unseen") is not None] == []


@pytest.mark.parametrize(
    "link", ["/index.php?id={}", "/?option=news&view=story&id={}", "/?n={}", "/?order_id={}"]
)
def test_pages_that_differ_in_one_number_are_content(link):
    def site(path, query):
        number = int(query.get("id", query.get("n", query.get("order_id", 0))))
        views = "".join(a(f"{link.format(number)}&do={do}", rel="nofollow") for do in "xy")
        return f"Story {number} {views}" + a(link.format(number + 1)) * (number < 300)

    found = crawled(site)
    assert all(found[link.format(n) + end] is None for n in range(1, 301) for end in ("", "&do=x"))


def test_the_marked_pages_of_a_thread_are_read_for_their_words():
    def site(path, query):
        number = int(query.get("page", 1))
        next_page = a(f"/thread?page={number + 1}", rel="nofollow") * (number < 80)
        return a("/thread") + a("/thread") + word(number) + " " + next_page

    assert crawled(site)["/thread?page=80"] is None


def test_a_canonical_link_out_of_the_site_marks_nothing():
    def site(path, query):
        number = int(query.get("story", 0))
        links = a(f"/?story={number + 1}&lang=en") * (number < 60)
        return f'<link rel=canonical href="http://www.test/{number}">{word(number)} {links}'

    assert [*crawled(site).values()].count(None) == 61


@pytest.mark.parametrize("link", ["/photos/2020/05/{}", "/?id={}00000000"])
def test_numbers_beside_a_date_or_as_long_as_a_timestamp_are_ids(link):
    pages = {link.format(number): number for number in range(1000, 1100)}

    def site(path, query):
        number = pages.get(path + "?" * bool(query) + urlencode(query), 999)
        return f"Photo {number} " + a(link.format(number + 1)) * (number < 1099)

    assert [*crawled(site).values()] == [None] * 101


def test_versions_of_a_manual_with_the_same_words_are_all_read():
    def site(path, query):
        if path == "/":
            return "".join(a(f"/en/{version}/guide/wa/") for version in ("new", "old"))
        number = [word(n) for n in range(300)].index(path.split("/")[4])
        return word(number) + a(f"../{word(number + 1)}/") * (number < 299)

    assert [*crawled(site).values()] == [None] * 601


@pytest.mark.parametrize("head", [NOFOLLOW, '<link rel="canonical" href="/">'])
def test_a_mark_that_the_start_has_means_nothing(head):
    def site(path, query):
        number = int(query.get("id", 0))
        links = a(f"/?id={number + 1}", rel="nofollow") * (number < 60)
        return f"{head} {word(number)} {links}"

    assert [*crawled(site).values()] == [None] * 61


@pytest.mark.parametrize(
    ("served", "named"), [("/", ""), ("", "/"), ("", ".html"), ("/", "/index.php")]
)
def test_a_canonical_link_to_the_page_itself_with_another_ending_marks_nothing(served, named):
    def site(path, query):
        number = int("0" + "".join(filter(str.isdigit, path[len("/2024/05/") :])))
        head = f'<link rel=canonical href="/2024/05/{number}{named}">' * bool(number)
        return head + word(number) + a(f"/2024/05/{min(number + 1, 60)}{served}")

    assert crawled(site)[f"/2024/05/60{served}"] is None


def test_pages_that_differ_only_in_their_picture_are_content():
    def site(path, query):
        number = int(query.get("page", 0))
        return f"<img src=/scans/{number}.jpg>" + a(f"/book?id=7&page={min(number + 1, 60)}")

    assert crawled(site)["/book?id=7&page=60"] is None


def test_a_known_finding_may_move_to_another_view(serve, crawl):
    def edit_link(name):
        return name + a(f"/{name}?do=edit", rel="nofollow")

    views = {f"/{name}?do=edit": a("/gone") for name in "ab"}
    site = serve({"/": a("/a") + a("/b"), "/a": "a", "/b": edit_link("b"), **views})
    crawl("linkcheck", site.url, "--baseline=old.json", "--update-baseline")
    site.routes["/a"] = edit_link("a")
    result = crawl("linkcheck", site.url, "--baseline=old.json")
    assert (result.status, result.summary["changes"]) == (0, {"known": 1})


def test_pages_that_now_count_as_a_trap_stay_in_a_copy(serve, crawl, tmp_path):
    site = serve({"*": lambda asked: empty_pager("", dict(parse_qsl(urlsplit(asked.path).query)))})
    command = ("mirror", "-u", site.url, "-d", "out", "-c", "80", "--overwrite")
    crawl(*command, "--follow-traps")
    assert (crawl(*command).status, len([*(tmp_path / "out").glob("P*")])) == (3, 80)


def wiki(asked):
    query = dict(parse_qsl(urlsplit(asked.path).query))
    if urlsplit(asked.path).path != "/" or query.get("id") == "missing":
        return Reply(status=404)
    name, revision = query.get("id", "start"), int(query.get("rev", 0))
    text = f"{name} " + a("/?id=tides") + a("/?id=start") + a("/") + a("#top")
    text += (a("/?id=missing") + a("#nowhere")) * (name == "tides")
    text += a("/deleted") * (name == "tides" and revision == 1)
    return NOFOLLOW * bool(revision) + text + a(f"/?id={name}&rev={revision + 1}", rel="nofollow")


def test_a_finding_is_laid_at_its_article_and_the_traps_are_counted(serve, crawl):
    site = serve({"*": wiki})
    result = crawl("linkcheck", site.url)
    rows = [row for row in result.rows if row["verdict"] != "ok"]
    short = [
        (row["url"].removeprefix(site.url), row["source"].removeprefix(site.url))
        for row in rows
        if row["reason"] != "trap"
    ]
    assert short == [
        ("/?id=missing", "/?id=tides"),
        ("/?id=tides#nowhere", "/?id=tides"),
        ("/deleted", "/?id=tides&rev=1"),
    ]
    traps = [row for row in rows if row["reason"] == "trap"]
    assert {row["verdict"] for row in traps} == {"skipped"}
    assert f"{len(traps)} trap (most like /?id=&rev=; follow_traps=true)" in result.stderr
    assert (result.status, len(site.paths) < 50) == (1, True)


def test_mirror_ends_and_only_it_and_linkcheck_avoid_traps(serve, crawl):
    site = serve({"*": lambda asked: empty_pager("", dict(parse_qsl(urlsplit(asked.path).query)))})
    copied = crawl("mirror", "-u", site.url, "-d", "a", "-c", "80")
    assert (copied.status, len(copied.lines) < 40, "1 trap" in copied.stderr) == (0, True, True)
    assert len(crawl("mirror", "-u", site.url, "-d", "b", "-c", "80", "--follow-traps").lines) == 80
    assert crawl("linkcheck", site.url, "--follow-traps", "--max-pages=80").status == 3
    assert len(crawl("websearch", "-l", "-d", "70", "Page", site.url).lines) > 70


def test_a_sitemap_lists_what_would_be_a_trap(serve, crawl):
    site = serve({"*": lambda asked: empty_pager("", dict(parse_qsl(urlsplit(asked.path).query)))})
    urls = "".join(f"<url><loc>{site.url}/?page={n}</loc></url>" for n in range(2, 50))
    site.routes["/sitemap.xml"] = Reply(f"<urlset>{urls}</urlset>", type="application/xml")
    assert crawl("linkcheck", site.url, "--all-pages").status == 0
    assert {f"/?page={n}" for n in range(2, 50)} <= {*site.paths}
