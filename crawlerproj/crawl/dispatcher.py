"""Works through a queue for each host with a few tasks, so that a slow host delays only itself."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from scrapy.crawler import Crawler

from crawlerproj.net.network import network_of
from crawlerproj.net.tasks import on_long_wait
from crawlerproj.parsing.pool import PARSER_PROCESSES
from crawlerproj.run.status import run_of

Item = TypeVar("Item")

# While some tasks wait for a parser, others keep the host's connections busy.
_SPARE_TASKS_PER_HOST = 60 * PARSER_PROCESSES
# Tasks that wait for a paused host hold no connection, so there are many more of them.
_SPARE_TASKS = 2000
_ITEMS_BETWEEN_YIELDS = 32


class _HostQueue(Generic[Item]):
    __slots__ = ("host", "is_task_starting", "items", "most_tasks", "tasks")

    def __init__(self, host: str, most_tasks: int) -> None:
        self.host, self.most_tasks, self.tasks = host, most_tasks, 0
        self.items: deque[Item] = deque()
        self.is_task_starting = False
        """No further task is made meanwhile, since this one may well do all the items."""


class Dispatcher(Generic[Item]):
    """Hosts get their first task in the order in which they were first named."""

    def __init__(
        self, crawler: Crawler, work: Callable[[Item], Awaitable[None]], extra_tasks: int
    ) -> None:
        self._run, self._work = run_of(crawler), work
        self._limiter = (network := network_of(crawler)).limiter
        self._most_tasks = network.concurrency + _SPARE_TASKS + extra_tasks
        self._spare_per_host = _SPARE_TASKS_PER_HOST + extra_tasks
        self._queues: dict[str, _HostQueue[Item]] = {}
        self._unserved: deque[_HostQueue[Item]] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False
        self._run.on_stop(self._cancel)

    def submit(self, host: str, item: Item, *, first: bool = False) -> None:
        if self._closed:
            return
        if (queue := self._queues.get(host)) is None:
            most_tasks = self._limiter.limit_of(host) + self._spare_per_host
            queue = self._queues[host] = _HostQueue(host, most_tasks)
            self._unserved.append(queue)
        (queue.items.appendleft if first else queue.items.append)(item)
        if self._unserved or not queue.is_task_starting:
            self._start_tasks(queue)

    def backlog(self, host: str) -> int:
        """How many of the host's items have no task yet."""
        return len(queue.items) if (queue := self._queues.get(host)) else 0

    async def aclose(self) -> None:
        self._cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _cancel(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()

    def _start_tasks(self, queue: _HostQueue[Item]) -> None:
        while not self._closed and len(self._tasks) < self._most_tasks:
            if self._unserved:
                served = self._unserved.popleft()
            elif queue.items and queue.tasks < queue.most_tasks and not queue.is_task_starting:
                served = queue
            else:
                return
            served.tasks += 1
            served.is_task_starting = True
            self._tasks.add(asyncio.create_task(self._serve(served)))

    async def _serve(self, queue: _HostQueue[Item]) -> None:
        def make_room(is_waiting: bool) -> None:
            """An item that waits for a retry keeps its task, so the host gets one more."""
            queue.most_tasks += 1 if is_waiting else -1
            self._start_tasks(queue)

        on_long_wait.set(make_room)
        queue.is_task_starting, done = False, 0
        try:
            while queue.items and queue.tasks <= queue.most_tasks and not self._closed:
                item = queue.items.popleft()
                if queue.items:
                    self._start_tasks(queue)
                await self._work(item)
                if not (done := done + 1) % _ITEMS_BETWEEN_YIELDS:
                    await asyncio.sleep(0)  # Items served from disk never wait for anything.
        except Exception as error:
            self._run.fail(error)
        queue.tasks -= 1
        if not queue.tasks:
            del self._queues[queue.host]
        self._tasks.discard(asyncio.current_task())
        if queue.items or self._unserved:
            self._start_tasks(queue)
