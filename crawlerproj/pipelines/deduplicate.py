from collections.abc import Mapping, Set
from typing import Any
from uuid import uuid4

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from crawlerproj.items import Row
from crawlerproj.middlewares.base import Component
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.table import Table


class Deduplicate(Component):
    """Drops repeated items. A row is compared by its identity, any other item by all its fields."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._seen = HashedSet()
        # A page's lines come in order, so only the last position needs to be remembered.
        self._last_positions: Table[int] = Table()

    def process_item(self, item: Any) -> Any:
        if not self._is_new(item):
            self.crawler.stats.inc_value("crawlerproj/dropped/duplicate-item")
            raise DropItem("duplicate item", log_level="DEBUG")
        return item

    def _is_new(self, item: Any) -> bool:
        if not isinstance(item, Row):
            return self._seen.add(repr(_comparable(item)))
        identity = item.identity()
        identity = identity if type(identity) is str else repr(identity)
        if type(item).position is Row.position or not (position := item.position()):
            return self._seen.add(identity)
        if is_new := position > (self._last_positions.get(identity) or 0):
            self._last_positions[identity] = position
        return is_new


def _comparable(value: Any) -> Any:
    """Returns the value in a form whose repr does not depend on the order of keys."""
    if isinstance(value, Mapping) or is_item(value):
        pairs = (value if isinstance(value, Mapping) else ItemAdapter(value)).items()
        return dict(sorted((repr(name), _comparable(each)) for name, each in pairs))
    if isinstance(value, Set):
        return {repr(sorted(map(repr, value)))}
    if isinstance(value, list | tuple):
        return [*map(_comparable, value)]
    # The default repr holds only an address, which a later object may get too.
    return uuid4() if repr(value) == object.__repr__(value) else value
