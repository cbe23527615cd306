"""Reads one HTTP/1.x reply from the bytes of a connection."""

import httptools

from crawlerproj.net.body import Body
from crawlerproj.net.head import END_OF_HEAD, tidy
from crawlerproj.net.transfer import Transfer
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.text import media_type


class _Complete(Exception):
    """Stops the parser, which would read on into whatever follows."""


class ReplyReader:
    """The `on_` methods are httptools' callbacks."""

    def __init__(self, transfer: Transfer, url: str, *, head: bool) -> None:
        self._transfer = transfer
        self._url = url
        self._head = head
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        self._unparsed: bytearray | None = bytearray()
        self._body: Body | None = None
        self._header_bytes = 0
        self._bytes_without_body = 0
        self._ends_at_close = False
        self._keep_alive = False
        self.status: int | None = None
        self.headers: dict[bytes, list[bytes]] = {}
        self.received = 0
        self.complete = False
        self.reusable = False
        self.dropped = False

    def feed(self, data: bytes) -> None:
        """Raises FetchError. Afterwards, `complete` says whether more is needed."""
        self.received += len(data)
        self._bytes_without_body += len(data)
        if self._unparsed is not None:
            data = self._with_tidy_head(self._unparsed, data)
        self._parse(data)
        # Counted on the wire too, since the parser holds an endless line without a callback.
        if not self.complete and self._bytes_without_body > self._transfer.max_header_bytes:
            raise self._headers_too_large()
        if self.dropped:
            self.complete = True

    def _with_tidy_head(self, held: bytearray, data: bytes) -> bytes:
        """Nothing, until the first head is whole."""
        searched = max(0, len(held) - len("\n\r"))
        if held:
            held += data
        start = held or data
        if (end := END_OF_HEAD.search(start, searched)) is None and b"HTTP/".startswith(start[:5]):
            if not held:
                held += data
            return b""
        self._unparsed = None
        if end is None:
            return bytes(start)
        if end.end() > self._transfer.max_header_bytes:
            raise self._headers_too_large()
        return tidy(bytes(start[: end.end()])) + start[end.end() :]

    def _parse(self, data: bytes) -> None:
        assert self._parser is not None
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserCallbackError as error:
            if not isinstance(error.__context__, _Complete | FetchError):
                raise
            if isinstance(error.__context__, FetchError):
                raise error.__context__.copy() from None
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if not (self.complete or self.dropped):
                raise FetchError(Reason.BAD_REPLY, f"not valid HTTP: {error}") from None
            self.complete, self.reusable = True, False

    def feed_end(self, *, clean: bool) -> None:
        if not (clean and self._ends_at_close):
            detail = "the body was cut off" if self.status else "closed without a reply"
            raise FetchError(Reason.CONNECTION_LOST, detail)
        self.complete = True

    def body(self) -> bytes:
        return self._body.finish() if self._body else b""

    def close(self) -> None:
        """Break the cycle with the parser, so that the body is freed without the collector."""
        self._parser = self._body = None

    def on_message_begin(self) -> None:
        if self.complete:
            self.reusable = False
            raise _Complete

    def on_header(self, name: bytes, value: bytes) -> None:
        self._header_bytes += len(name) + len(value) + len(": \r\n")
        if self._header_bytes > self._transfer.max_header_bytes:
            raise self._headers_too_large()
        if self.status is None:
            self.headers.setdefault(name.title(), []).append(value.rstrip())

    def on_headers_complete(self) -> None:
        assert self._parser is not None
        status = self._parser.get_status_code()
        if status < 200:
            self.headers = {}
            return
        self.status = status
        self._bytes_without_body = 0
        self._keep_alive = self._parser.should_keep_alive()
        if self._head or status in (204, 304):
            self.complete, self.reusable = True, self._keep_alive
            raise _Complete
        self._transfer.media_type = media_type(self._header(b"Content-Type"))
        if not self._transfer.wants_body(self._url, status, self._transfer.media_type):
            # What has arrived with the headers is read past; the rest is never waited for.
            self.dropped = True
            return
        length = self._header(b"Content-Length")
        chunked = self._header(b"Transfer-Encoding").lower()
        if chunked not in ("", "chunked"):
            raise FetchError(Reason.BAD_REPLY, f"Transfer-Encoding {chunked[:40]}")
        if status == 206 and self._header(b"Content-Range").rpartition("/")[2] != length:
            raise FetchError(Reason.BAD_REPLY, "only a part of the body")
        self._ends_at_close = not (length or chunked)
        self._body = Body(self._header(b"Content-Encoding"), self._transfer)
        if length.isdigit() and not chunked:
            self._body.expect(int(length))

    def on_body(self, data: bytes) -> None:
        self._bytes_without_body = 0
        if self._body is not None:
            self._body.feed(data)
            if self._body.is_full:
                self.complete = True
                raise _Complete

    def on_message_complete(self) -> None:
        if self.status is not None:
            self.complete, self.reusable = True, self._keep_alive

    def _header(self, name: bytes) -> str:
        values = self.headers.get(name)
        if not values:
            return ""
        return (b",".join(values) if name.endswith(b"Encoding") else values[-1]).decode("latin-1")

    def _headers_too_large(self) -> FetchError:
        cap = self._transfer.max_header_bytes
        return FetchError(Reason.TOO_LARGE, f"more than {cap} bytes of headers")
