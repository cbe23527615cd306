"""mirror's site and its page reader. Each calls one of the spider's hooks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.crawl.location import Site
from crawlerproj.crawl.records import Reading
from crawlerproj.inputs.formats import BY_MEDIA_TYPE, document_format
from crawlerproj.jobs.mirror.base_tag import ExistingBase, existing_base
from crawlerproj.jobs.mirror.readers import document_links, plan_links, read_page
from crawlerproj.net.messages import content_type, media_type_of
from crawlerproj.outcomes import Reason
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.rules.links import targets
from crawlerproj.rules.text import HTML_TYPES, decode
from crawlerproj.rules.urls import LinkResolver, is_web_url, split_url
from crawlerproj.rules.variations import Hints
from crawlerproj.run.status import Run


@dataclass
class Page:
    """An HTML page, as mirror's hooks see it."""

    url: str
    """The URL after any redirects."""
    content_type: str
    body: bytes
    """As the server sent it, uncompressed."""
    links: tuple[str, ...]
    """The pages that it leads to: absolute, distinct, without fragments, in document order."""
    noindex: bool = False
    nofollow: bool = False
    file: str | None = None
    """The name of its file, once it is saved."""
    size: int | None = None

    @cached_property
    def text(self) -> str:
        return decode(self.body, self.content_type)[1]


class Content(NamedTuple):
    """What mirror keeps of a reply until its visit, apart from the body."""

    content_type: str
    links: tuple[str, ...] = ()
    loaded: tuple[str, ...] = ()
    frames: tuple[str, ...] = ()
    """Those of `loaded` that may be pages, with files of their own."""
    noindex: bool = False
    nofollow: bool = False
    base: ExistingBase | None = None
    plan: bytes = b""
    page: Page | None = None
    hints: Hints | None = None


class PagesDone(NamedTuple):
    """From now on, only the files that the pages load are fetched."""


class MirrorSite(Site):
    arguments: MirrorArguments

    def __init__(self, given: MirrorArguments, run: Run, is_page_link: Callable[[str], bool]):
        super().__init__(given, run)
        self._is_page_link = is_page_link

    def refusal(self, url: str) -> str | None:
        return super().refusal(url) or (None if self._is_page_link(url) else Reason.CONTENT_TYPE)

    def has_links_to_follow(self, page: Page) -> bool:
        urls = (url for url in page.links if url != page.url and is_web_url(url))
        has_room = self.arguments.max_depth > 0 and self.arguments.max_pages > 1
        return has_room and any(not self.refusal(url) for url in urls)


class PageParser:
    def __init__(
        self,
        site: MirrorSite,
        parser: ParserPool,
        agent: str,
        new_links: Callable[[Page], Iterable[str]],
    ) -> None:
        self._given, self._parser = site.arguments, parser
        self._agent, self._new_links = agent, new_links
        self._wants_pages = True
        site.run.bus.subscribe(PagesDone, self._end_pages)

    def wants(self, url: str, media_type: str) -> bool:
        is_page = media_type in HTML_TYPES
        return is_page or self._given.browsable or self._is_document(url, media_type)

    async def parse(self, response: Response) -> Reading[Content]:
        format = BY_MEDIA_TYPE.get(media_type_of(response))
        if self._wants_pages and self._is_document(response.url, media_type_of(response)):
            links = await self._parser.run(document_links, response, self._given.markdown)
            content = Content(content_type(response), links)
        elif format not in ("html", "css", "svg"):
            return Reading((), Content(content_type(response)), response.body)
        else:
            content = await self._read(response)
            if format != "html" or not self._wants_pages:
                followed = () if self._wants_pages or format == "html" else content.loaded
                return Reading(followed, content, response.body)
        page = Page(response.url, content.content_type, response.body, content.links)
        page.noindex, page.nofollow = content.noindex, content.nofollow
        if (chosen := self._new_links(page)) is not page.links:
            chosen = targets([*map(LinkResolver(page.url).resolve, chosen)])
        # The hook may have changed the body.
        if page.body is not response.body and self._given.browsable:
            content = await self._read(response.replace(body=page.body))
        elif page.body is not response.body:
            content = content._replace(base=existing_base(page.body, page.content_type, page.url))
        kept = content._replace(page=replace(page, body=b""), hints=None)
        return Reading(tuple(chosen), kept, page.body, hints=content.hints)

    async def _read(self, response: Response) -> Content:
        headers = [each.decode("latin-1") for each in response.headers.getlist("X-Robots-Tag")]
        obeys = self._given.robots_for(split_url(response.url).origin.host) != "ignore"
        reader = plan_links if self._given.browsable else read_page
        fields = await self._parser.run(reader, response, headers, self._agent if obeys else None)
        return Content(content_type(response), **fields)

    def _is_document(self, url: str, media_type: str) -> bool:
        return self._given.documents and document_format(url, media_type) is not None

    def _end_pages(self) -> None:
        self._wants_pages = False
