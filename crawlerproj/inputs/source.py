"""The argument of every reader and of every format's `parse`."""

from functools import cached_property

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import read_bom

from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.links import (
    Kind,
    base_url,
    checkable,
    links,
    parse_html,
    refresh_url,
    targets,
    without_plain_spans,
)
from crawlerproj.rules.text import HTML_TYPES, decode, media_type
from crawlerproj.rules.urls import Link, LinkResolver, RouteResolver

_LARGE_PAGE = 50_000


class Source:
    """A body. Its text and its tree are made when they are first used."""

    def __init__(
        self,
        url: str,
        content_type: str,
        body: bytes | str,
        refresh: str = "",
        has_routes: bool = False,
    ) -> None:
        """If `body` is a string, it is the path of a file. Raises FetchError if unreadable."""
        self.url, self.content_type = url, content_type
        self.media_type = media_type(content_type)
        self.is_html = self.media_type in HTML_TYPES
        self.path, self.body = (body, read_file(body)) if isinstance(body, str) else ("", body)
        self.refresh = refresh
        """The Refresh header, which a browser follows like a meta refresh."""
        self._resolver_class = RouteResolver if has_routes else LinkResolver

    @property
    def text(self) -> str:
        return self._decoded[1]

    def resolver(self, base: str) -> LinkResolver:
        return self._resolver_class(base, self._decoded[0])

    @cached_property
    def tree(self) -> LexborHTMLParser:
        encoding, text = self._decoded
        is_exact = encoding == "utf-8" and "\ufffd" not in text and not read_bom(self.body)[1]
        return parse_html(self.body if is_exact else text, self.content_type)

    def use_smaller_tree(self) -> None:
        """For a reader that needs only links and anchors."""
        if len(self.body) > _LARGE_PAGE:
            self.tree = parse_html(without_plain_spans(self.text), self.content_type)

    def page_resolver(self) -> LinkResolver:
        """For the links of an HTML page, which may have a <base>."""
        return self.resolver(self._base_url)

    def targets(self, kinds: Kind) -> tuple[str, ...]:
        found = links(self.tree, kinds, self.page_resolver())
        return targets(found + self.refresh_links() if Kind.FRAME in kinds else found)

    def refresh_links(self) -> list[Link]:
        written = self.refresh and refresh_url(self.refresh)
        return checkable([LinkResolver(self.url).resolve(written)]) if written else []

    @cached_property
    def _base_url(self) -> str:
        return base_url(self.tree, self.url)

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        return decode(self.body, self.content_type)


def read_file(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()
    except OSError as error:
        raise FetchError(Reason.UNREADABLE_FILE, error.strerror or "") from None
