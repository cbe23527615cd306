"""A spider that knows nothing of crawlerproj."""

SOURCE = """
import scrapy


class PlainSpider(scrapy.Spider):
    name = "plain"

    async def start(self):
        for url in self.urls.split():
            yield scrapy.Request(url)

    def parse(self, response):
        if "boom" in response.text:
            raise ZeroDivisionError
        yield {"text": response.css("::text").get().strip()}
        yield from response.follow_all(css="a", meta=dict(is_start_request=True))
        if form := response.css("form::attr(action)").get():
            yield scrapy.Request(response.urljoin(form), method="POST", body="a=1")
"""
