"""Talks to the Splash server, and tells a page that broke it from a server that is gone."""

import asyncio
import json
from typing import Any

from scrapy import Request

from crawlerproj.errors import RunError
from crawlerproj.net.deadline import Deadline
from crawlerproj.net.handler import HttpHandler
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.render.plugins import SplashRequests
from crawlerproj.render.setup import Setup
from crawlerproj.rules.urls import split_url, without_credentials

_HOW_TO_START = (
    "start one with `tools/splash start` or `docker run -p 127.0.0.1:8050:8050 scrapinghub/splash`,"
    " or name yours with -s SPLASH_URL=URL"
)
_GREETING = {"lua_source": "function main() return {ready = true} end"}
_GREETING_SECONDS = 20
_RECOVERY_SECONDS = 30
_SECONDS_BETWEEN_GREETINGS = 0.25


class SplashClient:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._requests = SplashRequests(setup.crawler)
        self._handler = HttpHandler(setup.crawler)
        self._server = without_credentials(self._requests.server)
        try:
            split_url(self._server)
        except ValueError:
            raise RunError(f"SPLASH_URL is not an http or https URL: {self._server}") from None

    async def execute(self, arguments: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        """The status and the JSON of the reply. Raises FetchError when there is none."""
        posted = self._requests.execute(arguments)
        url = without_credentials(posted.url)
        request = Request(url, method="POST", headers=posted.headers, body=posted.body)
        request.meta["proxy"] = None
        request.headers[b"Connection"] = b"close"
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
        seconds = self._setup.settings.getfloat("SPLASH_RECOVERY_SECONDS", _RECOVERY_SECONDS)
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
