"""Reads pages, style sheets and sitemaps: once for their links, and again to place findings."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.crawl.html import Html
from crawlerproj.crawl.records import Reading
from crawlerproj.crawl.spool import Spool, Ticket
from crawlerproj.net.transfer import content_type
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.css import css_links
from crawlerproj.rules.fragments import is_met
from crawlerproj.rules.links import Kind, anchors, checkable, targets
from crawlerproj.rules.positions import LinkFilter, Occurrence, css_occurrences, html_occurrences
from crawlerproj.rules.sitemaps import locations
from crawlerproj.rules.text import decode
from crawlerproj.rules.urls import LinkResolver

Link = tuple[str, str]
"""A target and a fragment."""


class Form(Enum):
    PAGE = auto()
    OUTSIDE_PAGE = auto()
    STYLE_SHEET = auto()
    SITEMAP = auto()


class Document(NamedTuple):
    """Occurrences are not kept at all. The few that are findings are found again in the source."""

    form: Form
    anchors: str | None = None
    """Joined by NUL, which no attribute holds. A set of them would be ten times the size."""
    fragment_links: tuple[Link, ...] = ()
    source: Ticket = b""
    content_type: str = ""


class Documents:
    def __init__(self) -> None:
        self._spool = Spool()
        self._shared_links: dict[Link, Link] = {}

    def read(self, form: Form, response: Response) -> Reading:
        url, body, kind = response.url, response.body, content_type(response)
        names = None
        if form is Form.SITEMAP:
            if (found := _sitemap_links(body, url)) is None:
                return Reading()
        elif form is Form.STYLE_SHEET:
            written = css_links(decode(body, kind)[1])
            found = checkable(map(LinkResolver(url).resolve, (each.reference for each in written)))
        else:
            page = Html(response)
            names = anchors(page.tree)
            if form is Form.OUTSIDE_PAGE:
                return Reading((), Document(form, "\0".join(names)))
            found = page.links(Kind.ALL)
        own = set(names or ())
        share = self._shared_links.setdefault
        fragment_links = tuple(
            [
                share(link, link)
                for link in found
                if link[1] and not (link[0] == url and is_met(link[1], own))
            ]
        )
        joined = None if names is None else "\0".join(names)
        document = Document(form, joined, fragment_links, self._spool.put(body), kind)
        return Reading(targets(found), document)

    def occurrences(self, document: Document, url: str, wanted: LinkFilter) -> Iterator[Occurrence]:
        """Once for each document."""
        body = self._spool.take(document.source)
        if document.form is Form.SITEMAP:
            resolver = LinkResolver(url)
            for written, line, column in locations(body) or ():
                if wanted(*(link := resolver.resolve(written))):
                    yield Occurrence(*link, line, column, None)
            return
        locate = html_occurrences if document.form is Form.PAGE else css_occurrences
        yield from locate(body, document.content_type, url, wanted)


def _sitemap_links(body: bytes, url: str) -> list[Link] | None:
    try:
        listed = locations(body)
    except ValueError as error:
        raise FetchError(Reason.BAD_REPLY, f"the sitemap is not well formed: {error}") from None
    if listed is None:
        return None
    return checkable(map(LinkResolver(url).resolve, (each.url for each in listed)))
