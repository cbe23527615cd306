"""Hands bodies to workers, each with its allowance of time and memory.

30 KB of markup can make an HTML parser build a tree of gigabytes, or work for hours. Nothing
stops that within a process, and no cheap test tells such markup beforehand.
"""

import asyncio
import inspect
import os
import signal
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from scrapy.http import Response

from crawlerproj.errors import RunError
from crawlerproj.net.messages import content_type
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.workers.messages import OUT_OF_MEMORY
from crawlerproj.workers.process import Ended, WorkerProcess
from crawlerproj.workers.source import Source

T = TypeVar("T")
P = ParamSpec("P")

_MB = 1024 * 1024
_LEAST_MEMORY = 256 * _MB
_MEMORY_PER_BYTE = 128  # Prose takes up to 20, and nothing but <p>x about 80.
_SLOWEST_HONEST_BYTES_PER_SECOND = _MB
# More than four would wait for the crawl; with one, a slow page would hold up all others.
_WORKERS = min(4, max(2, os.cpu_count() or 0))


class Parser:
    def __init__(self, max_seconds: float) -> None:
        self._max_seconds = max_seconds
        self._turns = asyncio.Semaphore(_WORKERS)
        self._idle: list[WorkerProcess] = []

    async def run(
        self,
        reader: Callable[Concatenate[Source, P], T],
        response: Response,
        /,
        *arguments: P.args,
        **options: P.kwargs,
    ) -> T:
        """`reader` stands at the top of a module, and takes and gives only built-in types.

        Raises FetchError for a body that takes more than its allowance.
        """
        size = len(response.body)
        seconds = self._max_seconds + size // _SLOWEST_HONEST_BYTES_PER_SECOND
        memory = _LEAST_MEMORY + _MEMORY_PER_BYTE * size
        source = response.url, content_type(response), response.body
        call = _address(reader), source, arguments, options, seconds, memory
        try:
            result, fault = await self._ask(call)
        except Ended as ended:
            raise _cause(ended.status, seconds, memory) from None
        if fault:
            raise RuntimeError(f"{reader.__name__} failed on {response.url}:\n{fault}")
        answer: T = result
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _ask(self, call: Any) -> Any:
        async with self._turns:
            if self._idle:
                try:
                    return await self._ask_of(self._idle.pop(), call)
                except Ended as ended:
                    # Memory that earlier bodies left behind must not decide about this one.
                    if ended.status == -signal.SIGPROF:
                        raise
            return await self._ask_of(WorkerProcess(), call)

    async def _ask_of(self, worker: WorkerProcess, call: Any) -> Any:
        try:
            answer = await worker.call(call)
        except BaseException:
            worker.close()
            raise
        self._idle.append(worker)
        return answer


@cache
def _address(reader: Callable[..., Any]) -> tuple[str, str, str]:
    """With the module's folder, which `scrapy runspider` does not leave on the path."""
    folder = Path(inspect.getfile(reader)).parent
    return str(folder), reader.__module__, reader.__name__


def _cause(status: int, seconds: float, memory: int) -> Exception:
    if status == -signal.SIGPROF:
        return FetchError(Reason.TIMEOUT, f"not parsed within {seconds:g} s")
    # Native code that is refused memory may well abort or crash, and the system kills for it.
    # Where SIGCHLD is ignored, every status reads as 0.
    if status in (OUT_OF_MEMORY, 0, -signal.SIGABRT, -signal.SIGSEGV, -signal.SIGKILL):
        return FetchError(Reason.TOO_LARGE, f"not parsed within {memory // _MB} MB")
    return RunError(f"a parsing process ended with status {status}")
