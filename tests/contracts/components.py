"""Components as other people write them, from Scrapy's documentation."""

import json
from collections import Counter
from pathlib import Path

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.exceptions import DropItem, IgnoreRequest, StopDownload
from scrapy.http import HtmlResponse


def use(setting, *names, order=543):
    listed = {f"tests.contracts.components.{name}": order for name in names}
    return "-s", f"{setting}={json.dumps(listed)}"


class Component:
    @classmethod
    def from_crawler(cls, crawler):
        component = cls()
        component.crawler = crawler
        for name in dir(cls):
            if name.startswith("on_"):
                crawler.signals.connect(getattr(component, name), getattr(signals, name[3:]))
        return component


class Replaces(Component):
    def process_request(self, request):
        if request.url.endswith("/old"):
            return request.replace(url=self.crawler.settings["NEW_URL"])
        return None


class MakesANewRequest(Component):
    def process_request(self, request):
        if request.url.endswith("/old"):
            return Request(self.crawler.settings["NEW_URL"])
        return None


class NeverSatisfied:
    def process_response(self, request, response):
        return request.copy() if request.url.endswith("/old") else response


class Ignores:
    def process_request(self, request):
        if request.url.endswith("/early"):
            raise IgnoreRequest("not this one")

    def process_response(self, request, response):
        if request.url.endswith("/late"):
            raise IgnoreRequest
        return response


class ReadsThePage:
    async def process_response(self, request, response):
        if response.status != 200:
            return response
        return response.replace(body=f"{response.css('b::text').get()} {len(response.text)}")


class Answers:
    def process_request(self, request):
        if request.url.endswith("/made-up"):
            return HtmlResponse(request.url, body=b"word", headers={"Content-Type": "text/html"})
        return None


class SetsAProxy(Component):
    def process_request(self, request):
        request.meta["proxy"] = self.crawler.settings["PROXY"]


class AddsByAdapter:
    def process_item(self, item):
        ItemAdapter(item)["added"] = 1
        return item


class AddsByKey:
    def process_item(self, item):
        item["added"] = 1
        return item


class AddsByAttribute:
    def process_item(self, item):
        item.added = 1
        return item


class GivesADict:
    def process_item(self, item):
        return {"added": 1, **ItemAdapter(item).asdict()}


class AddsLate:
    def process_item(self, item):
        if item["line_number"] == 2:
            item["added"] = "=late"
        return item


class DropsTheFirstLine:
    def process_item(self, item):
        if item["line_number"] == 1:
            raise DropItem("the first")
        return item


class Watcher(Component):
    """Writes the stats and the count of each signal to the file that WATCHED names."""

    NAMES = (
        *("request_scheduled", "request_reached_downloader", "request_left_downloader"),
        *("response_downloaded", "response_received", "headers_received", "bytes_received"),
        *("item_scraped", "item_dropped", "spider_idle"),
    )

    def on_spider_opened(self):
        self.seen = Counter()
        for name in self.NAMES:
            self.crawler.signals.connect(
                lambda name=name: self.seen.update([name]), getattr(signals, name), weak=False
            )

    def on_engine_stopped(self):
        found = {"signals": self.seen, "stats": self.crawler.stats.get_stats()}
        Path(self.crawler.settings["WATCHED"]).write_text(json.dumps(found, default=str))


class Vetoes(Component):
    def on_request_scheduled(self, request):
        if request.url.endswith("/early"):
            raise IgnoreRequest

    def on_headers_received(self, request):
        if request.url.endswith("/late"):
            raise StopDownload


class FailsToClose:
    def close_spider(self):
        raise RuntimeError("no commit")
