"""Each of these fails when an upgrade of Scrapy moves what `net.internals` relies on."""

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.net.internals import signals_heard
from crawlerproj.net.messages import new_response


def test_listeners_are_found():
    crawler = Crawler(Spider)
    assert signals.item_scraped not in signals_heard(crawler)
    crawler.signals.connect(test_listeners_are_found, signals.item_scraped)
    assert signals.item_scraped in signals_heard(crawler)


def test_headers_are_stored_as_scrapy_stores_them():
    headers = {b"etag".title(): [b"1"], b"set-cookie".title(): [b"a", b"b"]}
    ours = new_response(Request("http://a.test/"), 200, headers, b"")
    assert ours.headers == Response("http://a.test/", headers=headers).headers
    assert ours.headers.get("ETag") == b"1"
