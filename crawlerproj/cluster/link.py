"""Calls in both directions between the coordinator and one replica."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable
from contextvars import Context
from itertools import count
from typing import Any

from crawlerproj.cluster import pickling
from crawlerproj.errors import RunError
from crawlerproj.outcomes import FetchError

# A message through Ray costs as much as a page, so those that follow one another go together.
_SECONDS_BETWEEN_BATCHES = 0.01
_NO_REPLY = 0


class Lost(Exception):
    """The other side is gone."""


class Link:
    """Messages arrive in the order in which they were sent."""

    def __init__(
        self,
        spider: object,
        send: Callable[[bytes], None],
        on_call: Callable[..., Awaitable[Any]],
        on_note: Callable[..., None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._spider, self._send = spider, send
        self._on_call, self._on_note, self._on_error = on_call, on_note, on_error
        self._loop = asyncio.get_running_loop()
        self._numbers = count(1)
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._serving: set[asyncio.Task[None]] = set()
        self._outbox: list[tuple[int, bool, Any]] = []
        """The number of each call, whether this is its reply, and what it says."""
        self._next_batch = 0.0
        self.is_lost = False
        self.before_batch: Callable[[], None] = lambda: None

    def call(self, *message: Any) -> "asyncio.Future[Any]":
        """The future raises Lost, or what the other side raised."""
        reply = self._calls[number := next(self._numbers)] = self._loop.create_future()
        self._post(number, False, message)
        return reply

    def note(self, *message: Any) -> None:
        self._post(_NO_REPLY, False, message)

    def receive(self, batch: bytes) -> None:
        try:
            for number, is_reply, content in pickling.loads(batch, self._spider):
                if is_reply:
                    if not (reply := self._calls.pop(number)).done():
                        result, error = content
                        reply.set_exception(error) if error else reply.set_result(result)
                elif number == _NO_REPLY:
                    self._on_note(*content)
                else:
                    serving = self._loop.create_task(
                        self._serve(number, content), context=Context()
                    )
                    self._serving.add(serving)
        except Exception as error:
            self._on_error(error)

    def lose(self) -> None:
        """Work for the other side goes on, since others may be waiting for it too."""
        self.is_lost = True
        for reply in self._calls.values():
            if not reply.done():
                reply.set_exception(Lost())

    async def close(self) -> None:
        self.is_lost = True
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    async def _serve(self, number: int, message: tuple[Any, ...]) -> None:
        try:
            self._post(number, True, (await self._on_call(*message), None))
        except (FetchError, RunError) as error:
            self._post(number, True, (None, error))
        except Exception:
            self._post(number, True, (None, RuntimeError(traceback.format_exc())))
        self._serving.discard(asyncio.current_task())

    def _post(self, number: int, is_reply: bool, content: Any) -> None:
        if not self._outbox:
            self._loop.call_later(self._next_batch - self._loop.time(), self._flush)
        self._outbox.append((number, is_reply, content))

    def _flush(self) -> None:
        self.before_batch()
        batch, self._outbox = self._outbox, []
        self._next_batch = self._loop.time() + _SECONDS_BETWEEN_BATCHES
        try:
            if not self.is_lost:
                self._send(pickling.dumps(batch, self._spider))
        except RunError as error:
            self._on_error(error)
