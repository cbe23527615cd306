from collections.abc import Hashable

from scrapy.exceptions import DropItem

from crawlerproj.items import Row


class Deduplicate:
    """No row appears twice. A page's lines come in order, so one number stands for them all."""

    def __init__(self) -> None:
        self._last: dict[Hashable, int] = {}

    def process_item(self, item: Row) -> Row:
        identity, position = item.identity(), item.position()
        if position <= self._last.get(identity, -1):
            raise DropItem("duplicate row")
        self._last[identity] = position
        return item
