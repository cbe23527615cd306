from dataclasses import replace
from email.utils import parsedate_tz
from typing import TYPE_CHECKING

from scrapy import Request, signals
from scrapy.http import Response

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import header, transfer_of
from crawlerproj.outcomes import FetchError, Reason, is_success
from crawlerproj.rules.text import TEXT_TYPES
from crawlerproj.run import Run

if TYPE_CHECKING:
    from crawlerproj.archive.stored import Stored

# These follow from the arguments and from other records, so a later run works them out anew.
_NOT_RECORDED = (Reason.ROBOTS, Reason.DUPLICATE_HOST, Reason.DUPLICATE_IP, Reason.ENCODING)
_OLD_COPY = "archive_old_copy"


class Archive(Middleware):
    """Records every reply. Resumes an unfinished crawl, and refreshes after a finished one."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        assert run.recording is not None
        self._recording = run.recording
        self._writer = run.recording.writer
        if "ip" in run.arguments.unique:
            run.resolver.ask = run.recording.recorded(run.resolver.ask)
        # A crawl is finished only once its feeds are safely stored.
        has_feeds = run.settings["FEEDS"]
        closed = signals.feed_exporter_closed if has_feeds else signals.spider_closed
        run.crawler.signals.connect(self._close, closed)

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.recording is not None

    def process_request(self, request: Request) -> Response | None:
        if _OLD_COPY in request.meta:
            return None  # A retry.
        if stored := self._recording.resumable(request):
            return stored.deliver(request)
        _keep_text_too(request)
        request.meta[_OLD_COPY] = self._ask_if_changed(request)
        return None

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        transfer = transfer_of(request)
        if transfer.is_stored:
            return response
        old: Stored | None = request.meta.get(_OLD_COPY)
        if response.status != 304 or old is None or old.response is None:
            self._writer.response(request, response)
            return response
        if not await self._is_confirmed(request, response):
            del request.headers[b"If-Modified-Since"]
            request.meta[_OLD_COPY] = None
            return request
        from crawlerproj.archive.stored import refreshed

        transfer.status, transfer.body_dropped = old.response.status, old.body_dropped
        self._writer.revisit(request, response, old.digest)
        return refreshed(old.response, response)

    def process_exception(self, request: Request, exception: Exception) -> None:
        transfer = transfer_of(request)
        if not isinstance(exception, FetchError) or transfer.is_stored:
            return
        if exception.reason not in _NOT_RECORDED:
            self._writer.failure(request, exception)

    def _ask_if_changed(self, request: Request) -> "Stored | None":
        if request.method != "GET" or transfer_of(request).has_cookies:
            return None
        old = self._recording.catalog.find(request)
        if old is None or old.is_masked or old.response is None or old.response.status != 200:
            return None
        modified = header(old.response, b"Last-Modified")
        if tag := old.response.headers.get(b"ETag"):
            request.headers[b"If-None-Match"] = tag
        # A page that was fetched in the second of its last change may have changed again in it.
        elif modified and parsedate_tz(modified) != parsedate_tz(header(old.response, b"Date")):
            request.headers[b"If-Modified-Since"] = modified
        else:
            return None
        return old

    async def _is_confirmed(self, request: Request, reply: Response) -> bool:
        """A 304 to a date says only "not newer", which a file that was rolled back is too."""
        if (date := request.headers.get(b"If-Modified-Since")) is None:
            return True
        if b"Last-Modified" not in reply.headers:
            meta = {**request.meta, "transfer": replace(transfer_of(request)), _OLD_COPY: None}
            head = request.replace(method="HEAD", meta=meta)
            del head.headers[b"If-Modified-Since"]
            try:
                reply = await self.run.download(head)
            except FetchError:
                return False
        return reply.headers.get(b"Last-Modified") == date

    def _close(self) -> None:
        with self.run.guard():
            self._recording.close(finished=not self.run.is_unfinished)


def _keep_text_too(request: Request) -> None:
    """So that one spider's archive can answer the others."""
    transfer = transfer_of(request)
    own_filter = transfer.wants_body

    def wants_body(url: str, status: int, media_type: str) -> bool:
        is_needed = own_filter(url, status, media_type)
        transfer.body_is_optional = not is_needed
        return is_needed or (is_success(status) and media_type in TEXT_TYPES)

    transfer.wants_body = wants_body
