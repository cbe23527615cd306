"""Works on the items of a long list side by side, and gives them back in the list's order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from scrapy.crawler import Crawler

from crawlerproj.crawl.dispatcher import Dispatcher
from crawlerproj.outcomes import Reason
from crawlerproj.run.status import run_of

T = TypeVar("T")

# How far the work may run ahead of an unfinished item. This is what bounds memory.
_WINDOW = 50_000
_BATCH = 500


@dataclass(slots=True)
class _Slot(Generic[T]):
    item: T
    is_done: bool


async def in_order(
    crawler: Crawler,
    items: Iterator[tuple[T, str | None]],
    work: Callable[[T], Awaitable[None]],
    extra_tasks: int,
) -> AsyncGenerator[T, None]:
    """`items` pairs each with its host, or with None if it needs no work.

    Yields each item that is done. It counts the items as accepted, and as interrupted those that
    it does not yield.
    """
    run = run_of(crawler)
    window: deque[_Slot[T]] = deque()
    wake = asyncio.Event()
    run.on_stop(wake.set)

    async def fill(slot: _Slot[T]) -> None:
        await work(slot.item)
        slot.is_done = True
        if slot is window[0]:
            wake.set()

    def count_the_rest() -> None:
        run.tally.endings[Reason.INTERRUPTED] += len(window)

    async with AsyncExitStack() as stack:
        stack.callback(count_the_rest)
        dispatcher = Dispatcher(crawler, fill, extra_tasks)
        stack.push_async_callback(dispatcher.aclose)
        while True:
            has_room = len(window) < _WINDOW and not run.stopped
            batch = list(islice(items, _BATCH)) if has_room else []
            run.tally.accepted += len(batch)
            for item, host in batch:
                window.append(slot := _Slot(item, is_done=host is None))
                if host is not None:
                    dispatcher.submit(host, slot)
            if not window:
                return
            if not (batch or window[0].is_done or run.stopped):
                wake.clear()
                await wake.wait()
            for _ in range(2 * _BATCH):
                if not (window and (window[0].is_done or run.stopped)):
                    break
                slot = window.popleft()
                if slot.is_done:
                    yield slot.item
                else:
                    run.tally.endings[Reason.INTERRUPTED] += 1
            await asyncio.sleep(0)
