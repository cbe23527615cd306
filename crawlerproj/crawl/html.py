from scrapy.http import Response
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.net.transfer import content_type
from crawlerproj.rules.links import Kind, links, targets
from crawlerproj.rules.markup import parse_html
from crawlerproj.rules.text import HTML_TYPES, decode, media_type


class Html:
    """A response as text, and as a tree if that is asked for."""

    def __init__(self, response: Response) -> None:
        self._url = response.url
        self._content_type = content_type(response)
        self.is_html = media_type(self._content_type) in HTML_TYPES
        self._encoding, self.text = decode(response.body, self._content_type)
        self._tree: LexborHTMLParser | None = None  # cached_property would lock other threads out.

    @property
    def tree(self) -> LexborHTMLParser:
        if self._tree is None:
            self._tree = parse_html(self.text, self._content_type)
        return self._tree

    def links(self, kinds: Kind) -> list[tuple[str, str]]:
        return links(self.tree, self._url, kinds, self._encoding)

    def targets(self, kinds: Kind) -> tuple[str, ...]:
        return targets(self.links(kinds))
