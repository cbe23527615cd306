import re
from itertools import count

import pytest

from crawlerproj.rules.patterns import WELL_KNOWN, ParameterStripper
from tests.support.files import findings
from tests.support.server import page, redirect


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/a?PHPSESSID=1", "/a"),
        ("/a;JSESSIONID=1.b/c;v=2?x=&utm_source=y&z", "/a/c;v=2?x=&z"),
        ("/a?not_utm_x=1&q=utm_x&", "/a?not_utm_x=1&q=utm_x&"),
        ("/a?", "/a?"),
    ],
)
def test_stripping(target, expected):
    assert (
        ParameterStripper(WELL_KNOWN.split()).stripped(f"http://a.test{target}")
        == f"http://a.test{expected}"
    )


def test_session_ids_make_no_new_page_but_are_shown_as_written(serve, crawl):
    ids = count()
    site = serve()
    site.routes |= dict.fromkeys(
        ("/a", "/b"),
        lambda asked: page(*(f"/{name}?PHPSESSID={next(ids)}" for name in ("a", "b", "gone"))),
    )
    site.routes |= {"/": redirect("/?PHPSESSID=x"), "/?PHPSESSID=x": page("/a;jsessionid=1")}
    assert len(crawl("mirror", "-u", site.url, "-d", "out").lines) == 3
    broken = findings(crawl("linkcheck", site.url), site.url)
    assert [url.partition("=")[0] for url in broken] == ["/gone?PHPSESSID"] * 2


def test_an_archive_with_the_parameters_still_replays(serve, crawl):
    site = serve({"/": page("/a?utm_source=x"), "/a?utm_source=x": "word"})
    command = ("websearch", "-d1", "word", site.url)
    crawl(*command, "--strip-params=none", "--archive=a")
    assert crawl(*command, "--replay=a").lines == [f"{site.url}/a: word"]


def test_depth(serve, crawl):
    site = serve(
        {"/": page("/1"), "/1": page("/2#no", "/gone"), "/2": page("/3", "/gone"), "/3": ""}
    )
    result = crawl("linkcheck", site.url, "--depth=1")
    assert findings(result, site.url) == {"/2#no": "broken-anchor", "/gone": "broken"}
    assert (result.summary["pages"], "1 depth (depth" in result.stderr) == (2, True)
    assert len(crawl("mirror", "-u", site.url, "-d", "out", "--depth=1").lines) == 2


@pytest.mark.parametrize("form", ["/list?sort={}", "/calendar/2020-{}/day"])
def test_the_limit_names_an_argument_that_ends_the_trap(serve, crawl, form):
    ids = count()
    real = {"/": page("/about", "/team", form.format("0")), "/about": "", "/team": ""}
    site = serve({**real, "*": lambda asked: page(*(form.format(next(ids)) for _ in "ab"))})
    result = crawl("linkcheck", site.url, "--max-pages=50", "--follow-traps")
    assert (result.status, "strip_params=default,sort" in result.stderr) == (3, "sort" in form)
    pattern = re.search("exclude='(.*?)'", result.stderr)[1]
    assert crawl("linkcheck", site.url, "--exclude", pattern).summary["pages"] == 3


@pytest.mark.parametrize(
    ("article", "view", "named"),
    [
        ("/shore/finds/{}", "/shore/finds?_sort={}&_facet=a", {"_sort", "_facet"}),
        ("/index.php?title=T{}", "/index.php?title=T{}&action=history", {"action"}),
        ("/?option=news&art={}", "/?option=news&art={}&print=1", {"print"}),
    ],
)
def test_the_advice_at_a_limit_spares_the_content(serve, crawl, article, view, named):
    links = [each.format(number) for number in range(40) for each in (article, view)]
    site = serve({"*": page("/shore/finds", *links)})
    result = crawl("linkcheck", f"{site.url}/shore/", "--max-pages=60")
    (pattern,) = re.findall("exclude='(.*?)'", result.stderr)
    assert {*re.findall(r"\w+", pattern)} == named
    assert [url for url in links if re.search(pattern, url)] == links[1::2]
