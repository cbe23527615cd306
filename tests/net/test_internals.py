"""Each of these fails when an upgrade of Scrapy moves what `crawlerproj.internals` relies on."""

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.pipelines import ItemPipelineManager

from crawlerproj.internals import has_listeners, hooks, response_with_headers


def test_listeners_are_found():
    crawler = Crawler(Spider)
    assert not has_listeners(crawler, signals.item_scraped)
    crawler.signals.connect(test_listeners_are_found, signals.item_scraped)
    assert has_listeners(crawler, signals.item_scraped)


def test_hooks_come_in_order():
    class Suffix(str):
        def process_item(self, item):
            return item + self

    crawler = Crawler(Spider)
    manager = ItemPipelineManager(Suffix("a"), Suffix("b"), crawler=crawler)
    assert [hook("") for hook in hooks(crawler, manager, "process_item")] == ["a", "b"]


def test_headers_are_stored_as_scrapy_stores_them():
    headers = {b"etag".title(): [b"1"], b"set-cookie".title(): [b"a", b"b"]}
    ours = response_with_headers(Request("http://a.test/"), 200, headers, b"")
    assert ours.headers == Response("http://a.test/", headers=headers).headers
    assert ours.headers.get("ETag") == b"1"
