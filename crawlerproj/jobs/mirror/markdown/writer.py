"""Gathers the pages, learns each host's boilerplate, and writes Markdown when the crawl ends."""

import json
from contextlib import aclosing, suppress
from dataclasses import replace
from hashlib import blake2b
from random import Random
from typing import Any
from urllib.parse import quote

from scrapy.http import Response

from crawlerproj.crawl.records import Visit
from crawlerproj.jobs.mirror.browsable.names import Names
from crawlerproj.jobs.mirror.markdown import readers
from crawlerproj.jobs.mirror.readers import path_to
from crawlerproj.jobs.mirror.reading import Content, Page
from crawlerproj.jobs.mirror.rows import SavedRow, TextRow
from crawlerproj.jobs.mirror.writer import Writer
from crawlerproj.net.messages import media_type_of
from crawlerproj.outcomes import FetchError
from crawlerproj.parsing.rereading import in_turn, response_of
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
        self._chance, self._has_a_page = Random(0), False
        self._files: Table[str] = Table()
        self._final_urls: Table[str] = Table()

    def save(self, page: Page, visit: Visit[Content]) -> tuple[str, None]:
        self._names = self._names or Names(page.url, ".md")
        self._bodies[page.url] = page.content_type, page.body
        if (kind := media_type(page.content_type)) in HTML_TYPES:
            self._add_to_sample(page.url)
        return self._names.give(self._run.secrets.masked(page.url), kind, page.body)[0], None

    async def add_row(self, row: SavedRow) -> None:
        self._rows.append(row)

    async def record(self, visit: Visit[Content]) -> None:
        if visit.reason is None and visit.url != visit.final_url:
            self._final_urls[visit.url] = visit.final_url
        await super().record(visit)

    async def emit_failures(self) -> None:
        failures = (TextRow(*row.column_values()) for row in self._rows if row.error)
        await self._spider.emit_all(failures, to_the_end=True)

    def _add_to_sample(self, url: str) -> None:
        """This is reservoir sampling, so each page of a host has the same chance."""
        count, sample = self._samples.get(host := _host(url)) or (0, [])
        if count < boilerplate.MOST_PAGES:
            sample.append(url)
        elif (place := self._chance.randint(0, count)) < boilerplate.MOST_PAGES:
            sample[place] = url
        self._samples[host] = count + 1, sample

    async def _write_files(self) -> None:
        sizes: Table[int] = Table()
        results, select = await self._convert_all(), self._spider.arguments.select
        if select and self._names and not self._has_a_page:
            self._run.mark_incomplete(f"the selector '{select}' matched on no page")
            if self._store.earlier_urls:
                return  # The documents alone must not replace the earlier copy.
        for row, page in results:
            full = TextRow(*row.column_values())
            if page and row.file:
                full.title, full.text = page[0], self._with_targets(page, row.file)
                full.bytes = sizes.get(row.file) or self._save_file(full)
                sizes[row.file] = full.bytes
            await super().add_row(full)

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
                    row.file = by_text.setdefault(_digest(page, row.url), row.file)
                    self._files[row.url] = row.file
                results.append((row, page), len(page[1]) + 200 * len(page[2]) if page else 0)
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
            page = await run(readers.to_markdown, source := self._response(row.url), site, select)
        except FetchError as error:
            self._run.mark_incomplete(f"{row.url}: {error}")
            return replace(row, file=None, error=error.reason), None
        self._has_a_page |= page is not None and media_type_of(source) in HTML_TYPES
        return replace(row, file=page and row.file), page

    def _save_file(self, row: TextRow) -> int:
        """Returns its size."""
        masked = self._run.secrets.masked
        head = f"url: {_quoted(masked(row.url))}\ntitle: {_quoted(row.title or '')}"
        data = masked(f"---\n{head}\n---\n\n{row.text}\n").encode(errors="replace")
        self._store.save(masked(row.url), data, row.file)
        return len(data)

    def _with_targets(self, page: readers.Converted, own_file: str) -> str:
        _, text, links = page
        pieces = text.split(readers.MARK)
        pieces[1::2] = [self._target(links[int(number)], own_file) for number in pieces[1::2]]
        return "".join(pieces)

    def _target(self, link: Link, own_file: str) -> str:
        url, fragment = link
        if file := self._files.get(self._final_urls.get(url) or url):
            url = "" if file == own_file and fragment else path_to(file, own_file.split("/")[:-1])
        return (url + f"#{fragment}" * bool(fragment)).translate(_UNSAFE_IN_A_LINK)

    def _response(self, url: str) -> Response:
        return response_of(url, *self._bodies[url])


def _digest(page: readers.Converted, url: str) -> str:
    """Pages of pictures differ only in where their links lead. Empty pages share no file."""
    _, text, links = page
    content = f"{text}{links}" if "![" in text else text or url
    return blake2b(content.encode(errors="replace"), digest_size=16).hexdigest()


def _host(url: str) -> str:
    return split_url(url).origin.authority


def _quoted(text: str) -> str:
    """YAML reads a JSON string, but refuses one with control characters."""
    return json.dumps("".join(filter(str.isprintable, text)), ensure_ascii=False)
