"""Talks to the Splash server, and tells a page that broke it from a server that is gone."""

import asyncio
import json
from typing import Any

from scrapy.utils.misc import load_object

from crawlerproj.errors import RunError
from crawlerproj.net.deadline import Deadline
from crawlerproj.net.handler import HttpHandler
from crawlerproj.net.resolver import Resolver
from crawlerproj.net.transfer import new_request
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.plugins import SplashRequests
from crawlerproj.rules.urls import split_url, without_credentials
from crawlerproj.run import Run

_HOW_TO_START = (
    "start one with `tools/splash start` or `docker run -p 127.0.0.1:8050:8050 scrapinghub/splash`,"
    " or name yours with -s SPLASH_URL=URL"
)
_GREETING = {"lua_source": "function main() return {ready = true} end"}
_GREETING_SECONDS = 20
_RECOVERY_SECONDS = 30
_SECONDS_BETWEEN_GREETINGS = 0.25


class SplashClient:
    def __init__(self, run: Run) -> None:
        self._run = run
        # The run's own resolver answers from the archive in a replay.
        self._resolver = Resolver(load_object(run.settings["DNS_LOOKUP"]), 1, _GREETING_SECONDS)
        self._requests = SplashRequests(run.crawler)
        self._handler = HttpHandler(run.crawler)
        self._server = without_credentials(self._requests.server)
        try:
            split_url(self._server)
        except ValueError:
            raise RunError(f"SPLASH_URL is not an http or https URL: {self._server}") from None

    async def execute(self, arguments: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        """The status and the JSON of the reply. Raises FetchError when there is none."""
        posted = self._requests.execute(arguments)
        request, transfer = new_request(without_credentials(posted.url), None, "POST")
        request = request.replace(body=posted.body, headers=posted.headers)
        request.headers[b"Connection"] = b"close"
        transfer.addresses = (await self._resolver.lookup(transfer.origin.host)).addresses
        response = await self._handler.download_request(request)
        try:
            answer = json.loads(response.body)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise FetchError(Reason.BAD_REPLY, f"status {response.status} and no JSON")
        return response.status, answer

    async def expect_splash(self) -> None:
        try:
            with Deadline(_GREETING_SECONDS, "no reply"):
                await self._greet()
        except FetchError as error:
            cause = error.detail or error.reason
            raise RunError(f"no Splash at {self._server} ({cause}); {_HOW_TO_START}") from None

    async def await_recovery(self) -> None:
        """A Splash that a page froze or crashed is back soon, if something restarts it."""
        seconds = self._run.settings.getfloat("SPLASH_RECOVERY_SECONDS", _RECOVERY_SECONDS)
        try:
            async with asyncio.timeout(seconds):
                while not await self._is_back():
                    await asyncio.sleep(_SECONDS_BETWEEN_GREETINGS)
        except TimeoutError:
            raise RunError(f"Splash at {self._server} stopped answering; {_HOW_TO_START}") from None

    async def _is_back(self) -> bool:
        try:
            await self._greet()
        except FetchError:
            return False
        return True

    async def _greet(self) -> None:
        status, answer = await self.execute(dict(_GREETING))
        if answer != {"ready": True}:
            raise FetchError(Reason.BAD_REPLY, f"status {status} for a Lua script")
