"""Runs blocking calls that may never return, without holding up the loop or the exit."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class DaemonThreads:
    """Starts a thread whenever none is idle; the caller bounds how many calls are under way.

    The standard executor joins its threads at exit, so one stuck call would outlast Ctrl-C.
    """

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[asyncio.Future[Any], Callable[[], Any]]] = SimpleQueue()
        self._idle = 0

    def run(self, call: Callable[[], T]) -> "asyncio.Future[T]":
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        if self._idle:
            self._idle -= 1
        else:
            threading.Thread(target=self._serve, daemon=True).start()
        self._calls.put((future, call))
        return future

    def _serve(self) -> None:
        while True:
            self._answer(*self._calls.get())

    def _answer(self, future: "asyncio.Future[Any]", call: Callable[[], Any]) -> None:
        result, error = None, None
        try:
            result = call()
        except Exception as caught:
            error = caught
        with suppress(RuntimeError):  # The loop has closed.
            future.get_loop().call_soon_threadsafe(self._deliver, future, result, error)

    def _deliver(self, future: "asyncio.Future[Any]", result: Any, error: Exception | None) -> None:
        self._idle += 1
        if future.done():
            return
        if error is None:
            future.set_result(result)
        else:
            future.set_exception(error)
