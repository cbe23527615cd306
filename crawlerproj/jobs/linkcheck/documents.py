"""Reads pages, style sheets and sitemaps: once for their links, and again to place findings."""

from enum import StrEnum, auto
from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.crawl.records import Reading
from crawlerproj.jobs.linkcheck import readers
from crawlerproj.jobs.linkcheck.readers import Link
from crawlerproj.net.messages import content_type
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.positions import Occurrence
from crawlerproj.workers.pool import Parser


class Form(StrEnum):
    PAGE = auto()
    OUTSIDE_PAGE = auto()
    STYLE_SHEET = auto()
    SITEMAP = auto()


_READERS = {
    Form.PAGE: readers.page,
    Form.OUTSIDE_PAGE: readers.outside_page,
    Form.STYLE_SHEET: readers.style_sheet,
    Form.SITEMAP: readers.sitemap,
}


class Document(NamedTuple):
    """Occurrences are not kept at all. The few that are findings are found again in the source."""

    form: Form
    anchors: str | None = None
    """Joined by NUL, which no attribute holds. A set of them would be ten times the size."""
    fragment_links: tuple[Link, ...] = ()
    content_type: str = ""
    is_wall: bool = False
    """It is a login page or a parked domain."""


class Documents:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser

    async def read(self, form: Form, response: Response) -> Reading[Document]:
        contents = await self._parser.run(_READERS[form], response)
        if contents is None:
            return Reading()
        if isinstance(contents, str):
            raise FetchError(Reason.BAD_REPLY, f"the sitemap is not well formed: {contents}")
        targets, links, anchors, is_wall = contents
        document = Document(form, anchors, tuple(links), content_type(response), is_wall)
        return Reading(targets, document, response.body if targets else b"")

    async def occurrences(
        self, document: Document, url: str, body: bytes, to_targets: set[str], to_anchors: set[Link]
    ) -> list[Occurrence]:
        headers = {"Content-Type": document.content_type.encode("latin-1")}
        response = Response(url, headers=headers, body=body)
        try:
            placed = await self._parser.run(
                readers.occurrences, response, document.form.value, to_targets, to_anchors
            )
        except FetchError:
            placed = []  # This parse takes more than the first.
        # A finding stands without its place, as for the link in a Refresh header.
        lacking = {(target, "") for target in to_targets - {each[0] for each in placed}}
        lacking |= to_anchors - {each[:2] for each in placed}
        placed += [(*link, None, None, None) for link in sorted(lacking)]
        return [Occurrence(*each) for each in placed]
