"""Turns a WARC record back into a reply, by the same reader and caps as a live one."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from scrapy import Request
from scrapy.http import Response

from crawlerproj.archive import fields
from crawlerproj.internals import response_with_headers
from crawlerproj.net.body import codings
from crawlerproj.net.reply import ReplyReader
from crawlerproj.net.transfer import transfer_of
from crawlerproj.outcomes import FetchError, Reason, is_success

# Marks the rest of a redirect chain, whose records were made with the real one.
STAND_IN_COOKIE = b"archived=1"
_STEP = 512 * 1024
_VERSION = re.compile(rb"HTTP/[0-9.]+")
_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_CHUNK_SIZE = re.compile(rb"[0-9A-Fa-f]+[ \t]*[;\r\n]")
_TRANSFER_ENCODING = re.compile(rb"\r?\nTransfer-Encoding:[^\r\n]*", re.IGNORECASE)


@dataclass
class Stored:
    response: Response | None = None
    error: FetchError | None = None
    digest: str = ""
    measured: dict[str, Any] = field(default_factory=dict)
    opens_session: bool = False
    is_masked: bool = False
    body_dropped: bool = False

    def deliver(self, request: Request) -> Response:
        """As the download handler would. Raises FetchError."""
        transfer = transfer_of(request)
        transfer.is_stored, transfer.body_dropped = True, self.body_dropped
        for name in fields.MEASURED:
            setattr(transfer, name, self.measured.get(name))
        if self.error is not None:
            raise self.error
        assert self.response is not None
        transfer.status = self.response.status
        if self.opens_session:
            self.response.headers[b"Set-Cookie"] = STAND_IN_COOKIE + b"; Path=/"
        return self.response


def read_record(record: Any, request: Request) -> Stored | None:
    """None if the record lacks what this request needs."""
    warc = record.rec_headers.get_header
    stored = Stored(
        digest=warc("WARC-Payload-Digest", ""),
        measured=json.loads(warc(fields.TRANSFER, "{}")),
        opens_session=warc(fields.OPENS_SESSION) is not None,
        is_masked=warc(fields.MASKED) is not None,
    )
    transfer = transfer_of(request)
    if record.rec_type == "metadata" and record.content_type == fields.JSON:
        cause = json.loads(record.raw_stream.read())
        status, kind = cause["status"] or 0, cause.get("media_type", "")
        if is_success(status) and not transfer.wants_body(request.url, status, kind):
            # The fault was in a body that this request does without.
            headers = {b"Content-Type": [kind.encode("latin-1", "replace")]}
            stored.response = response_with_headers(request, status, headers, b"")
            stored.body_dropped = True
            return stored
        stored.error = FetchError(cause["reason"], cause["detail"], cause["status"])
        was_stricter = (
            cause["reason"] == Reason.TOO_LARGE and cause["max_bytes"] < transfer.max_bytes
        )
        return None if was_stricter else stored

    reader = ReplyReader(
        transfer, request.url, head=request.method == "HEAD" or record.rec_type == "revisit"
    )
    try:
        body = _feed(record, reader)
    except FetchError as error:
        if error.reason not in (Reason.TOO_LARGE, Reason.ENCODING):
            return None  # A record that was cut short says nothing about the site.
        stored.error = FetchError(error.reason, error.detail, reader.status)
        return stored
    finally:
        reader.close()
    assert reader.status is not None
    if warc("WARC-Truncated") and not reader.dropped:
        return None
    coding = b",".join(reader.headers.get(fields.ORIGINAL_ENCODING, ())).decode("latin-1")
    if codings(coding) and not (transfer.accepts_compression or reader.dropped):
        stored.error = FetchError(Reason.ENCODING, f"Content-Encoding {coding[:40]}", reader.status)
        return stored
    stored.response = response_with_headers(request, reader.status, reader.headers, body)
    stored.body_dropped = reader.dropped
    return stored


def refreshed(old: Response, not_modified: Response) -> Response:
    """The stored reply with the headers that a 304 brought up to date."""
    for name, values in not_modified.headers.items():
        if not name.startswith(b"Content-") and name != fields.ORIGINAL_ENCODING:
            old.headers[name] = values
    return old


def _feed(record: Any, reader: ReplyReader) -> bytes:
    data = record.raw_stream.read(_STEP)
    if record.rec_type == "resource":
        data = f"HTTP/1.1 200 OK\r\nContent-Type: {record.content_type}\r\n\r\n".encode() + data
    elif not record.rec_headers.get_header(fields.METHOD):
        data = _as_on_the_wire(data)
    while data:
        reader.feed(data)
        data = b"" if reader.complete else record.raw_stream.read(_STEP)
    if not reader.complete:
        reader.feed_end(clean=True)
    return reader.body()


def _as_on_the_wire(start: bytes) -> bytes:
    """Some tools record HTTP/2, or undo the chunking and leave its header."""
    if not ((version := _VERSION.match(start)) and (end := _END_OF_HEAD.search(start))):
        return start
    head = b"HTTP/1.1" + start[version.end() : end.start()]
    if not _CHUNK_SIZE.match(start, end.end()):
        head = _TRANSFER_ENCODING.sub(b"", head)
    return head + start[end.start() :]
