"""Gathers the pages, learns each host's boilerplate, and writes Markdown when the crawl ends."""

import json
from collections.abc import Iterator
from contextlib import aclosing, suppress
from dataclasses import replace
from hashlib import blake2b
from random import Random
from typing import Any
from urllib.parse import quote

from scrapy.http import Response

from crawlerproj.crawl.records import Answer, Visit
from crawlerproj.jobs.mirror.browsable.names import Names
from crawlerproj.jobs.mirror.markdown import readers
from crawlerproj.jobs.mirror.readers import path_to
from crawlerproj.jobs.mirror.reading import Content, Page
from crawlerproj.jobs.mirror.rows import SavedRow, TextRow
from crawlerproj.jobs.mirror.writer import Writer, in_turn
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import FetchError
from crawlerproj.rules import boilerplate
from crawlerproj.rules.text import HTML_TYPES, media_type
from crawlerproj.rules.urls import Link, split_url
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

_Result = tuple[SavedRow, readers.Converted | None]
# These would end a link's destination, or a table's cell.
_UNSAFE_IN_A_LINK = {ord(each): quote(each) for each in ' ()<>|\\"`\t\n'}


class MarkdownWriter(Writer):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._names: Names | None = None
        self._rows: Queue[SavedRow] = Queue()
        self._bodies: Table[tuple[str, bytes]] = Table(lambda page: len(page[1]))
        self._samples: Table[tuple[int, list[str]]] = Table()
        """For each host, the number of its pages and a random sample of them."""
        self._chance = Random(0)
        self._files: Table[str] = Table()
        self._final_urls: Table[str] = Table()

    def save(self, page: Page, visit: Visit[Content]) -> tuple[str, None]:
        self._names = self._names or Names(page.url, ".md")
        self._bodies[page.url] = page.content_type, page.body
        if (kind := media_type(page.content_type)) in HTML_TYPES:
            count, sample = self._samples.get(host := _host(page.url)) or (0, [])
            place = count if count < boilerplate.MOST_PAGES else self._chance.randint(0, count)
            sample[place : place + 1] = [page.url] if place < boilerplate.MOST_PAGES else []
            self._samples[host] = count + 1, sample
        return self._names.give(self._run.secrets.masked(page.url), kind, page.body)[0], None

    async def add_row(self, row: SavedRow) -> None:
        self._rows.append(row)

    async def record(self, visit: Visit[Content]) -> None:
        if visit.reason is None and visit.url != visit.final_url:
            self._final_urls[visit.url] = visit.final_url
        await super().record(visit)

    async def finish(self, fetcher: Fetcher[Hop, Answer]) -> None:
        if self._run.error is None and not (self._store.earlier_urls and self._run.stopped):
            for row, text in self._write(await self._convert_all()):
                await super().add_row(TextRow(*row.column_values(), *text))
        await super().finish(fetcher)

    async def emit_failures(self) -> None:
        failures = (TextRow(*row.column_values()) for row in self._rows if row.error)
        await self._spider.emit_all(failures, to_the_end=True)

    async def _convert_all(self) -> Queue[_Result]:
        """Of pages with the same text, all get the first one's file."""
        select, results, by_text = self._spider.arguments.select, Queue[_Result](), Table[str]()
        sites = {
            host: await self._learn(sample)
            for host, (count, sample) in self._samples.items()
            if count >= boilerplate.FEWEST_PAGES and not select
        }
        work = (
            self._convert(row, sites.get(_host(row.url)) if row.file else None)
            for row in self._rows
        )
        async with aclosing(in_turn(work)) as converted:
            async for row, page in converted:
                if page and row.file:
                    # Pages that are only pictures differ only in where their links lead.
                    text = page[1] + (str(page[2]) if "![" in page[1] else "") or row.url
                    key = blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()
                    row.file = self._files[row.url] = by_text.setdefault(key, row.file)
                results.append((row, page), len(page[1]) + 200 * len(page[2]) if page else 0)
        if select and self._names and next(self._files.items(), None) is None:
            self._run.mark_incomplete(f"the selector '{select}' matched on no page")
        return results

    async def _learn(self, sample: list[str]) -> boilerplate.Boilerplate:
        async def of_each(reader: Any, *arguments: Any) -> list[Any]:
            async def read(url: str) -> Any:
                with suppress(FetchError):
                    return await self._spider.parser.run(reader, self._response(url), *arguments)

            return [each async for each in in_turn(map(read, sample)) if each]

        shared = boilerplate.shared_texts(await of_each(readers.distinct_texts))
        return boilerplate.learn(shared, await of_each(readers.measure, shared))

    async def _convert(self, row: SavedRow, site: boilerplate.Boilerplate | None) -> _Result:
        if row.file is None:
            return row, None
        select, run = self._spider.arguments.select, self._spider.parser.run
        try:
            page = await run(readers.to_markdown, self._response(row.url), site, select)
        except FetchError as error:
            self._run.mark_incomplete(f"{row.url}: {error}")
            return replace(row, file=None, error=error.reason), None
        return replace(row, file=page and row.file), page

    def _write(self, results: Queue[_Result]) -> Iterator[tuple[SavedRow, tuple[str, ...]]]:
        sizes: Table[int] = Table()
        for row, page in results:
            if page is None or row.file is None:
                yield row, ()
                continue
            title, text, links = page
            pieces = text.split(readers.MARK)
            pieces[1::2] = [self._target(links[int(each)], row.file) for each in pieces[1::2]]
            text = "".join(pieces)
            if sizes.get(row.file) is None:
                url = self._run.secrets.masked(row.url)
                head = "".join(f"{k}: {_quoted(v)}\n" for k, v in (("url", url), ("title", title)))
                data = self._run.secrets.masked(f"---\n{head}---\n\n{text}\n").encode(
                    errors="replace"
                )
                self._store.save(url, data, row.file)
                sizes[row.file] = len(data)
            yield replace(row, bytes=sizes[row.file]), (title, text)

    def _target(self, link: Link, own_file: str) -> str:
        url, fragment = link
        if file := self._files.get(self._final_urls.get(url) or url):
            url = "" if file == own_file and fragment else path_to(file, own_file.split("/")[:-1])
        return (url + f"#{fragment}" * bool(fragment)).translate(_UNSAFE_IN_A_LINK)

    def _response(self, url: str) -> Response:
        content_type, body = self._bodies[url]
        return Response(url, headers={"Content-Type": content_type.encode("latin-1")}, body=body)


def _host(url: str) -> str:
    return split_url(url).origin.authority


def _quoted(text: str) -> str:
    """YAML reads a JSON string, but refuses one with control characters."""
    return json.dumps("".join(filter(str.isprintable, text)), ensure_ascii=False)
