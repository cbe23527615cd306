from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.rules.links import Kind, checkable, links, refresh_url, targets
from crawlerproj.rules.markup import parse_html
from crawlerproj.rules.text import HTML_TYPES, decode, media_type
from crawlerproj.rules.urls import LinkResolver


class Source:
    """A body, and its text and tree where those are asked for."""

    def __init__(self, url: str, content_type: str, body: bytes, refresh: str = "") -> None:
        self.url = url
        self.content_type = content_type
        self.body = body
        self.refresh = refresh
        """The Refresh header, which a browser follows like a meta refresh."""

    @property
    def is_html(self) -> bool:
        return media_type(self.content_type) in HTML_TYPES

    @property
    def text(self) -> str:
        return self._decoded[1]

    @property
    def encoding(self) -> str:
        return self._decoded[0]

    @cached_property
    def tree(self) -> LexborHTMLParser:
        return parse_html(self.text, self.content_type)

    def links(self, kinds: Kind) -> list[tuple[str, str]]:
        found = links(self.tree, self.url, kinds, self.encoding)
        if self.refresh and Kind.FRAME in kinds and (written := refresh_url(self.refresh)):
            found += checkable(map(LinkResolver(self.url).resolve, [written]))
        return found

    def targets(self, kinds: Kind) -> tuple[str, ...]:
        return targets(self.links(kinds))

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        return decode(self.body, self.content_type)
