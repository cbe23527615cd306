"""The spiders as watch runs them. They add what it compares to their feeds, which a node serves."""

import asyncio
import marshal
import time
from pathlib import Path
from typing import Any
from zlib import crc32

from scrapy.http import Response

from crawlerproj.crawl.records import Answer, Reading
from crawlerproj.crawl.spider import JobSpider
from crawlerproj.feeds.extension import Feeds
from crawlerproj.files import write_whole
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import FetchError, is_unwanted
from crawlerproj.parsing.rereading import in_turn, response_of
from crawlerproj.run.records import Step
from crawlerproj.spiders import audit, mirror, websearch  # type: ignore[attr-defined]
from crawlerproj.store.table import Table
from crawlerproj.watch.readers import page_text
from crawlerproj.watch.state import EMPTY, Page, rows_of

_A_MOMENT = 1.1  # A clock that shows seconds has moved on by then.


class _Recorder(Fetcher[Hop, Answer]):
    def __init__(self, fetcher: Fetcher[Hop, Answer], spider: "_Watched") -> None:
        self._fetcher, self._spider, self.in_transit = fetcher, spider, fetcher.in_transit
        self.pages: Table[tuple[Hop, Page]] = Table(lambda each: len(str(each)))

    async def fetch(self, hop: Hop) -> Answer:
        if (answer := await self._fetcher.fetch(hop)).reading is not None:
            page = Page(answer.url, read=time.time())
            try:
                page = await self._spider.with_text(page, answer.reading)
            except FetchError as error:
                page = page._replace(error=error.reason)
            self.pages[answer.url] = hop, page
        return answer


class _Watched(JobSpider[Any]):
    """Adds a `Page` for each URL, and asks once more for those whose text has changed."""

    async def with_text(self, page: Page, reading: Reading[Any]) -> Page:
        raise NotImplementedError

    async def work(self, fetcher: Fetcher[Hop, Answer]) -> None:
        await super().work(recorder := _Recorder(fetcher, self))
        # This file only spares the pages that have not changed a second request.
        path = Path(self.settings["WATCH_CHECKSUMS"])
        earlier, steady = {*path.read_bytes().split()} if path.exists() else (), [b"checksums"]
        assert self.run.journal

        async def read(step: Step) -> Page:
            if step.reason or not (found := recorder.pages.pop(step.final_url)):
                return Page(step.url, step.url, step.found_on, step.reason, time.time())
            hop, page = found
            texts = page.text, page.frame
            checksum = b"%d" % crc32(ascii((page.url, texts)).encode())
            if page.text and earlier and checksum not in earlier and not self.run.stopped:
                await asyncio.sleep(page.read + _A_MOMENT - time.time())
                await recorder.fetch(hop)
                _, again = recorder.pages.pop(step.final_url) or found
                texts = again.text, again.frame
            if texts == (page.text, page.frame):
                steady.append(checksum)
                texts = (), ()
            return page._replace(asked=step.url, found_on=step.found_on, again=texts)

        steps = (it for it in self.run.journal.steps if not is_unwanted(it.reason, it.status))
        async for page in in_turn(map(read, steps)):
            if self.run.stopped:
                return
            _add_to_feed(self, [*page])
        write_whole(path, b"\n".join(steady), "checksums")


class Websearch(_Watched, websearch.WebsearchSpider):  # type: ignore[misc]
    async def parse_page(self, response: Response) -> Reading[Any]:
        return await super().parse_page(response) if response.body.strip() else Reading()

    async def with_text(self, page: Page, reading: Reading[Any]) -> Page:
        texts = marshal.loads(reading.body) if reading.body else ()
        lines = {(line or "").strip(): None for _, text in texts for _, line in self._lines(text)}
        return page._replace(text=[*lines], error=EMPTY if reading.content is None else None)


class Mirror(_Watched, mirror.MirrorSpider):  # type: ignore[misc]
    async def with_text(self, page: Page, reading: Reading[Any]) -> Page:
        content: Any = reading.content
        if not content.page or content.noindex:
            return page
        response = response_of(page.url, content.content_type, reading.body)
        lines = await self.parser.run(page_text, response, self.settings["WATCH_SELECT"])
        return page._replace(text=lines[0], frame=lines[1]) if lines else page._replace(error=EMPTY)


class Audit(audit.AuditSpider):  # type: ignore[misc]
    async def work(self, fetcher: Fetcher[Hop, Answer]) -> None:
        await super().work(fetcher)
        for row in rows_of(Path(self.settings[self.arguments.comparison.findings_setting])):
            _add_to_feed(self, row)


def _add_to_feed(spider: JobSpider[Any], record: object) -> None:
    if feeds := spider.crawler.get_extension(Feeds):
        feeds.item_scraped({"watched": spider.run.secrets.masked(record)}, spider)
