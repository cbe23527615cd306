"""What the `parse` of every input format returns."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from crawlerproj.inputs.formats import module_of
from crawlerproj.inputs.source import Source
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.links import checkable
from crawlerproj.rules.mentions import Mention
from crawlerproj.rules.urls import Link, LinkResolver

Wanted = Callable[[str], bool]


def parse_as(format: str, source: Source) -> Any:
    """The format's kind of `Parsed`, or None if the body is not of that format after all."""
    try:
        return module_of(format).parse(source)
    except ValueError as error:
        raise FetchError(Reason.BAD_REPLY, str(error)) from None


def any_link(written: str) -> bool:
    return True


class Parsed:
    """A document's links and anchors. A format that can find them faster subclasses this."""

    ignores_some = False
    """The document asks that some of its links are not checked."""
    title = ""

    def __init__(
        self, source: Source, mentions: Iterable[Mention] = (), anchors: list[str] | None = None
    ) -> None:
        """If `anchors` is None, the fragments of links to this document are not checked."""
        self.source = source
        self._mentions, self._anchors = [*mentions], anchors
        self.resolved: dict[str, Link] = {}
        """The links that have been resolved so far, by their spelling."""
        self.embedded: list[str] = []
        """Links to images, scripts and style sheets without a typical file ending."""

    @cached_property
    def text(self) -> str:
        """What the offsets of the mentions count in."""
        return self.source.text

    @cached_property
    def texts(self) -> list[str]:
        """One for each page of a PDF, else one. Raises FetchError for a scan."""
        return [self.text]

    def resolver(self) -> LinkResolver:
        return LinkResolver(self.source.url)

    def anchors(self) -> list[str] | None:
        return self._anchors

    def mentions(self, wanted: Wanted = any_link) -> Iterable[Mention]:
        return (each for each in self._mentions if wanted(each.written))

    def links(self) -> list[Link]:
        return self._resolve(each.written for each in self._mentions)

    def _resolve(self, written: Iterable[str]) -> list[Link]:
        resolve = self.resolver().resolve
        self.resolved = {each: resolve(each) for each in dict.fromkeys(written)}
        return checkable(self.resolved.values())
