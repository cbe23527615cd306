"""Downloads a page as ever, and has an engine run its scripts."""

import logging
import re
from collections import Counter
from typing import Self

from scrapy import Request
from scrapy.http import Response

from crawlerproj.escaping import printable
from crawlerproj.net.internals import headers_of
from crawlerproj.net.messages import content_type, media_type_of, new_response
from crawlerproj.net.meta import purpose_of
from crawlerproj.outcomes import UNWANTED, FetchError, Reason
from crawlerproj.render.browser import Browser
from crawlerproj.render.downloads import Downloads
from crawlerproj.render.engine import Engine, Source, too_large
from crawlerproj.render.loads import HELD_BACK, Loads
from crawlerproj.render.setup import Setup
from crawlerproj.render.splash import Splash
from crawlerproj.rules.text import HTML_TYPES, decode

logger = logging.getLogger("crawlerproj")
# A meta refresh runs on real time. Hidden from the engine, it stays the link that it always is.
_REFRESH = re.compile(r"""(http-equiv\s*=\s*["']?)(?=refresh)""", re.IGNORECASE)
_DISGUISE = "held-by-crawlerproj-"


class Renderer:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._engine: Engine = (
            Splash(setup) if setup.arguments.render == "splash" else Browser(setup)
        )
        self._downloads = Downloads(setup)
        self._misses: dict[str, str] = {}

    async def __aenter__(self) -> Self:
        try:
            await self._setup.run.unless_stopped(self._engine.start())
        except Exception:
            await self._engine.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._engine.close()
        if self._misses and not self._setup.run.stopped:
            counts = sorted(Counter(self._misses.values()).items())
            reasons = ", ".join(f"{count} {reason}" for reason, count in counts)
            self._setup.run.say(
                f"pages were rendered without some files ({reasons}); -L INFO lists them"
            )

    async def download(self, request: Request, route: str) -> Response:
        """Raises FetchError. A script that navigates gives a 302."""
        response = (await self._downloads.get(request, for_script=False)).result
        if isinstance(response, FetchError):
            raise response
        kind = media_type_of(response)
        is_read = purpose_of(request).wants_body(request.url, response.status, kind)
        if not (is_read and kind in HTML_TYPES and response.body):
            return response
        try:
            return await self._render(request, response, route)
        except FetchError as error:
            error.status = response.status
            raise

    async def _render(self, request: Request, response: Response, route: str) -> Response:
        encoding, text = decode(response.body, content_type(response))
        kind = f"{media_type_of(response)}; charset=utf-8"
        url = f"{request.url}#{route}" if route else request.url
        source = Source(url, _REFRESH.sub(rf"\1{_DISGUISE}", text), kind)
        loads = Loads(self._setup, self._downloads, request, response, encoding, self._note_miss)
        html, destination = await self._engine.render(source, loads)
        if destination is not None:
            location = destination.encode(errors="replace")
            return new_response(request, 302, {b"Location": [location]}, b"")
        body = html.replace(_DISGUISE, "").encode(errors="replace")
        if len(body) > self._setup.arguments.max_bytes:
            raise too_large(self._setup.arguments.max_bytes)
        headers = headers_of(response)
        headers[b"Content-Type"] = [kind.encode()]
        return new_response(request.replace(url=url), response.status, headers, body)

    def _note_miss(self, url: str, error: FetchError) -> None:
        reason = HELD_BACK if error.reason == Reason.OUT_OF_SCOPE else error.reason
        if reason not in UNWANTED and url not in self._misses:
            self._misses[url] = reason
            logger.info("Not loaded for a page: %s: %s", printable(url), error)
