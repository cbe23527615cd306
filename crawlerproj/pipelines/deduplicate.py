from collections.abc import Hashable

from scrapy.exceptions import DropItem

from crawlerproj.items import Row


class Deduplicate:
    """No row appears twice."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()

    def process_item(self, item: Row) -> Row:
        identity = item.identity()
        if identity in self._seen:
            raise DropItem("duplicate row")
        self._seen.add(identity)
        return item
