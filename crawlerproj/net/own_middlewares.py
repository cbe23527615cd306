"""Calls the downloader middlewares as Scrapy's manager does, at a fraction of its cost."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from scrapy import Request
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.http import Response


def are_our_own(components: Iterable[object]) -> bool:
    """A user's components may lie in `crawlerproj.spiders`."""
    ours = ("crawlerproj.middlewares.", "crawlerproj.pipelines.", "crawlerproj.cluster.")
    return all(type(each).__module__.startswith(ours) for each in components)


class OwnMiddlewares:
    """For our own middlewares only, whose results need no checking and are no Deferreds."""

    def __init__(self, manager: DownloaderMiddlewareManager) -> None:
        names = ("process_request", "process_response", "process_exception")
        self._on_request, self._on_response, self._on_exception = (
            [hook for hook in manager.methods[name] if hook] for name in names
        )

    async def download_async(
        self, send: Callable[[Request], Awaitable[Response]], request: Request
    ) -> Response | Request:
        result: Any = None
        try:
            for hook in self._on_request:
                if (result := hook(request)) is not None and (
                    isinstance(result, _MESSAGES) or (result := await result) is not None
                ):
                    break
            else:
                result = await send(request)
        except Exception as error:
            for hook in self._on_exception:
                if (result := hook(request, error)) is not None and (
                    isinstance(result, _MESSAGES) or (result := await result) is not None
                ):
                    break
            else:
                raise
        for hook in self._on_response:
            if isinstance(result, Request):
                break
            if not isinstance(result := hook(request, result), _MESSAGES):
                result = await result
        outcome: Response | Request = result
        return outcome


_MESSAGES = (Response, Request)
