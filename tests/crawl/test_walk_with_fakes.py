"""The walk alone, with a fetcher that answers from a dict."""

import asyncio
import random
from collections import Counter, deque
from types import SimpleNamespace

import pytest
from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.statscollectors import DummyStatsCollector

from crawlerproj.addon import add_guards
from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.arguments.websearch import WebsearchArguments
from crawlerproj.crawl.location import Site
from crawlerproj.crawl.records import Answer, Reading
from crawlerproj.crawl.walk import walking
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Redirect
from crawlerproj.run.status import run_of

HOME = "http://127.0.0.1/"


class FakeFetcher(Fetcher):
    """A page is a list of names to link to, or one name to redirect to."""

    def __init__(self, pages, seed=0):
        self.pages, self.asked, self._chance = pages, Counter(), random.Random(seed)

    async def fetch(self, hop):
        self.asked[name := hop.url.removeprefix(HOME)] += 1
        for _ in range(self._chance.randrange(20)):
            await asyncio.sleep(0)
        if (page := self.pages.get(name)) is None:
            return Answer(hop.url, 404, "http-404")
        if isinstance(page, str):
            return Answer(hop.url, 301, redirect=Redirect(HOME + page, "", 301))
        return Answer(hop.url, 200, reading=Reading(tuple(HOME + each for each in page)))


def visits(fetcher, change=lambda visit: visit, spider="websearch", **given):
    arguments = WebsearchArguments.parse({"pattern": "x", "urls": HOME, "depth": "99", **given})
    if spider == "mirror":
        arguments = MirrorArguments.parse({"start": HOME, "directory": "out", "max_pages": "3000"})
    crawler = Crawler(Spider)
    add_guards(crawler.settings, Spider)
    crawler.spider = SimpleNamespace(start_urls=[HOME], arguments=arguments)
    crawler.stats = DummyStatsCollector(crawler)

    async def walk_all():
        found = []
        async with walking(crawler, Site(arguments, run_of(crawler)), fetcher) as walk:
            await walk.begin()
            async for visit in walk.visits():
                found.append(visit)
                walk.follow(change(visit), counts=visit.cost_a_request)
        run_of(crawler).tally.check()
        return found

    return {visit.url.removeprefix(HOME): visit for visit in asyncio.run(walk_all())}


@pytest.mark.parametrize("seed", range(10))
def test_the_order_is_that_of_a_sequential_search_whatever_the_timing(seed):
    chance, names = random.Random(seed), ["", *map(str, range(80))]
    pages = {name: chance.sample(names, 4) for name in names[:70]}
    depths, queue = {"": 0}, deque([""])
    while queue:
        for link in pages.get(name := queue.popleft(), ()):
            if link not in depths:
                depths[link] = depths[name] + 1
                queue.append(link)
    found = visits(fetcher := FakeFetcher(pages, seed))
    assert [(name, visit.depth) for name, visit in found.items()] == [*depths.items()]
    assert fetcher.asked == Counter([*depths])


def test_only_the_first_visit_that_ends_at_a_page_has_its_reading():
    found = visits(fetcher := FakeFetcher({"": ["old", "new"], "old": "new", "new": []}))
    assert (found["old"].final_url, found["old"].reading) == (HOME + "new", Reading())
    assert (found["new"].reading, found["new"].is_repeat, fetcher.asked["new"]) == (None, True, 1)


def test_a_redirect_loop_is_an_outcome():
    assert visits(FakeFetcher({"": ["a"], "a": "b", "b": "a"}))["a"].reason == "redirect-loop"


@pytest.mark.parametrize(
    ("given", "reason"), [({"depth": "1"}, "depth"), ({"max_pages": "2"}, "limit")]
)
def test_a_url_beyond_a_limit_is_visited_but_not_fetched(given, reason):
    found = visits(fetcher := FakeFetcher({"": ["a"], "a": ["b"], "b": []}), **given)
    assert ([visit.reason for visit in found.values()], [*fetcher.asked]) == (
        [None, None, reason],
        ["", "a"],
    )


def test_the_links_are_those_that_the_spider_hands_back():
    def only_the_first(visit):
        return visit._replace(reading=Reading(visit.reading.links[:1]))

    assert [*visits(FakeFetcher({"": ["a", "b"], "a": [], "b": []}), only_the_first)] == ["", "a"]
