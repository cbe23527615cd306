"""Objects of which each crawler has one, whichever component asks first."""

from collections.abc import Callable
from typing import TypeVar

from scrapy.crawler import Crawler

T = TypeVar("T")


def per_crawler(make: Callable[[Crawler], T]) -> Callable[[Crawler], T]:
    key = f"_{make.__module__}.{make.__qualname__}"

    def get(crawler: Crawler) -> T:
        if key not in (known := crawler.__dict__):
            known[key] = make(crawler)
        made: T = known[key]
        return made

    return get
