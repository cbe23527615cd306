"""The middlewares that need one place, such as the archive's, as a replica calls them."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from inspect import isawaitable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.middlewares.base import Middleware
from crawlerproj.middlewares.unique_host import UniqueHost
from crawlerproj.middlewares.unique_ip import UniqueIp
from crawlerproj.net.messages import origin_of
from crawlerproj.net.meta import PIN, Pin, measured_in, purpose_of
from crawlerproj.net.network import network_of
from crawlerproj.outcomes import FetchError

judged: ContextVar[tuple[str, Pin | None]] = ContextVar("judged", default=("", None))
"""The host that the coordinator has granted to the present job, and its address if it has one."""
_JUDGES = (UniqueHost, UniqueIp)
_UNCHANGED = "unchanged"


class Central:
    """The coordinator's side."""

    def __init__(self, middlewares: list[Any]) -> None:
        self._middlewares = middlewares
        self._judges = [each for each in middlewares if isinstance(each, _JUDGES)]
        self.has_judges = bool(self._judges)

    async def judge(self, request: Request) -> None:
        """Raises FetchError if `unique` rules the request out."""
        try:
            for each in self._judges:
                if (verdict := each.process_request(request)) is not None:
                    await verdict
        except FetchError as error:
            error.meta = request.meta
            raise

    async def run_hook(self, place: int, hook: str, request: Request, *others: Any) -> Any:
        """Gives the request too, since a hook may change it."""
        try:
            result = getattr(self._middlewares[place], hook)(request, *others)
            result = await result if isawaitable(result) else result
        except FetchError as error:
            result = error
        return request, _UNCHANGED if others and result is others[0] else result


def stand_in(place: int, kind: type, ask: Callable[..., Awaitable[Any]]) -> type[Middleware]:
    """A middleware that calls those hooks which the coordinator's one of that `kind` has."""

    async def call(hook: str, request: Request, *others: Any) -> Any:
        changed, result = await ask(place, hook, request, *others)
        request.meta.clear()
        request.meta.update(changed.meta)
        request.headers = changed.headers
        if isinstance(result, FetchError):
            raise result
        if isinstance(result, Response):
            result.request = request
        return others[0] if result == _UNCHANGED else result

    class Judge(Middleware):
        async def process_request(self, request: Request) -> None:
            (host, pin), origin = judged.get(), origin_of(request)
            if origin is None or purpose_of(request).is_robots:
                return
            if origin.host != host:
                await call("process_request", request)
            elif pin is not None:
                request.meta[PIN] = pin

    class Answerer(Middleware):
        def __init__(self, crawler: Crawler) -> None:
            super().__init__(crawler)
            self._network = network_of(crawler)

        async def process_request(self, request: Request) -> Any:
            await self._network.turns.hold(request)
            if (response := await call("process_request", request)) is None:
                self._network.turns.let_go()
            elif origin := origin_of(request):
                self._network.health_of(origin).remember(request, response)
            return response

    class Recorder(Answerer):
        async def process_response(self, request: Request, response: Response) -> Any:
            if measured_in(request.meta).is_stored:
                return response
            return await call("process_response", request, response)

        async def process_exception(self, request: Request, exception: Exception) -> None:
            if isinstance(exception, FetchError):
                await call("process_exception", request, exception.copy())

    if issubclass(kind, _JUDGES):
        return Judge
    return Recorder if hasattr(kind, "process_response") else Answerer
