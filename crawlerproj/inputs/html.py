"""HTML pages."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from crawlerproj.inputs.parsed import Parsed, Wanted, any_link
from crawlerproj.inputs.source import Source
from crawlerproj.rules.editing import Span, html_spans
from crawlerproj.rules.links import Kind, anchors, base_url, embeds, references
from crawlerproj.rules.mentions import IGNORING_ATTRIBUTE, Mention, html_mentions, marked_tree
from crawlerproj.rules.urls import Link, LinkResolver, has_asset_name

SYMBOL = "\1symbol"
"""Among a page's anchors, this stands before the id of an SVG symbol that a script may add."""


class Html(Parsed):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._has_one_tree = False
        self.ignores_some = IGNORING_ATTRIBUTE in source.text

    @cached_property
    def _marked(self) -> Any:
        return marked_tree(self.source.text, self.source.content_type, only_link_tags=True)

    @cached_property
    def _references(self) -> list[tuple[Any, str]]:
        return [*references(self._marked, Kind.ALL)]

    @cached_property
    def _resolver(self) -> LinkResolver:
        tree = vars(self.source).get("tree") or self._marked  # Either tree will do.
        return self.source.resolver(base_url(tree, self.source.url))

    def use_one_tree(self) -> None:
        """Saves a parse when both links and mentions are going to be asked for."""
        self.source.tree, self._has_one_tree = self._marked, True

    def resolver(self) -> LinkResolver:
        return self._resolver

    def anchors(self) -> list[str] | None:
        names = anchors(tree := self.source.tree)
        if (uses := [node.attrs for node in tree.tags("use")]) and tree.tags("script"):
            hrefs = {use.get("href") or use.get("xlink:href") or "" for use in uses}
            used = {href[1:] for href in hrefs if href.startswith("#")}
            names += [SYMBOL + name for name in sorted(used.difference(names))]
        return names

    def mentions(self, wanted: Wanted = any_link) -> Iterable[Mention]:
        text = self.source.text
        found = [*html_mentions(text, self._marked, wanted, self._references)]
        if all(each.start >= 0 for each in found):
            return found
        del self._marked, self._references  # Only one tree is in memory at a time.
        return html_mentions(text, marked_tree(text, self.source.content_type), wanted)

    def links(self) -> list[Link]:
        source = self.source
        found = self._references if self._has_one_tree else [*references(source.tree, Kind.ALL)]
        self.embedded = [
            written
            for node, written in found
            if node.tag != "a" and not has_asset_name(written) and embeds(node)
        ]
        return self._resolve([written for _, written in found]) + source.refresh_links()


parse = Html


def editable(text: str, content_type: str) -> tuple[list[Mention], list[Span]]:
    """Returns the links, and the pieces of the text that spell them."""
    tree = marked_tree(text, content_type)
    return [*html_mentions(text, tree)], [*html_spans(text, tree)]
