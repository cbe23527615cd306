"""For a job that keeps bodies, and hands them to the parser processes outside the walk."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Coroutine, Iterable
from typing import Any, TypeVar

from scrapy.http import Response

T = TypeVar("T")


def response_of(url: str, content_type: str, body: bytes) -> Response:
    return Response(url, headers={"Content-Type": content_type.encode("latin-1")}, body=body)


async def in_turn(
    work: Iterable[Coroutine[Any, Any, T]], at_once: int = 16
) -> AsyncGenerator[T, None]:
    """Does several at once, and gives their results in order."""
    tasks: deque[asyncio.Task[T]] = deque()
    try:
        for each in work:
            tasks.append(asyncio.create_task(each))
            if len(tasks) == at_once:
                yield await tasks.popleft()
        while tasks:
            yield await tasks.popleft()
    finally:
        for task in tasks:
            task.cancel()
