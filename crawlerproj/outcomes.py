"""The closed set of ways in which an accepted URL ends."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Self


class Outcome(StrEnum):
    FETCHED = "fetched"
    FAILED = "failed"
    SKIPPED = "skipped"


class Reason:
    """Why a URL was not fetched. Plain strings, because `http-NNN` belongs to the set too."""

    BAD_URL = "bad-url"
    DNS = "dns"
    REFUSED = "refused"
    TLS = "tls"
    PROXY = "proxy"
    TIMEOUT = "timeout"
    TOO_LARGE = "too-large"
    CONNECTION_LOST = "connection-lost"
    BAD_REPLY = "bad-reply"
    BAD_REDIRECT = "bad-redirect"
    REDIRECT_LOOP = "redirect-loop"
    RENDER = "render"
    MISSING_FILE = "missing-file"
    UNREADABLE_FILE = "unreadable-file"
    SYMLINK_LOOP = "symlink-loop"
    SOFT_404 = "soft-404"
    DAMAGED = "damaged"

    ROBOTS = "robots"
    PRIVATE_ADDRESS = "private-address"
    DUPLICATE_HOST = "duplicate-host"
    DUPLICATE_IP = "duplicate-ip"
    URL_TOO_LONG = "url-too-long"
    SCHEME = "scheme"
    ENCODING = "encoding"
    NOT_ARCHIVED = "not-archived"
    IGNORED = "ignored"
    LOGOUT = "logout"
    ACTION = "action"
    TRAP = "trap"
    NEEDS_BUILD = "needs-build"
    ENCRYPTED = "encrypted"
    SCANNED = "scanned"
    LIMIT = "limit"
    INTERRUPTED = "interrupted"
    DEPTH = "depth"
    OUT_OF_SCOPE = "out-of-scope"
    EXCLUDED = "excluded"
    CONTENT_TYPE = "content-type"

    @staticmethod
    def http(status: int) -> str:
        return f"http-{status}"


# The arguments or the nature of the job leave these out, so the user is not told of each.
UNWANTED = frozenset({Reason.DEPTH, Reason.OUT_OF_SCOPE, Reason.EXCLUDED, Reason.CONTENT_TYPE})
# The run ended before it came to these. It says so once, and not for each URL.
UNREACHED = frozenset({Reason.LIMIT, Reason.INTERRUPTED})
SKIPS = (
    UNWANTED
    | UNREACHED
    | {
        Reason.ROBOTS,
        Reason.PRIVATE_ADDRESS,
        Reason.DUPLICATE_HOST,
        Reason.DUPLICATE_IP,
        Reason.URL_TOO_LONG,
        Reason.SCHEME,
        Reason.ENCODING,
        Reason.NOT_ARCHIVED,
        Reason.IGNORED,
        Reason.LOGOUT,
        Reason.ACTION,
        Reason.TRAP,
        Reason.NEEDS_BUILD,
        Reason.ENCRYPTED,
        Reason.SCANNED,
    }
)
# The file is there, so a link to it works, but what it holds is unknown.
UNOPENED = frozenset({Reason.TOO_LARGE, Reason.ENCRYPTED, Reason.DAMAGED})
# The URL may well work for a reader.
INCONCLUSIVE = {
    *map(Reason.http, (401, 403, 407, 408, 429, 503)),
    Reason.TIMEOUT,
    Reason.TOO_LARGE,
    Reason.CONNECTION_LOST,
    Reason.BAD_REPLY,
    Reason.DAMAGED,
    Reason.ENCODING,
    Reason.PROXY,
    Reason.RENDER,
    Reason.UNREADABLE_FILE,
}

TRANSIENT_STATUSES = (408, 429, *range(500, 600))
# The same request may well work a moment later.
TRANSIENT = frozenset(
    {Reason.TIMEOUT, Reason.CONNECTION_LOST, *map(Reason.http, TRANSIENT_STATUSES)}
)


def is_success(status: int | None) -> bool:
    return status is not None and 200 <= status < 300


def is_unwanted(reason: str | None, status: int | None) -> bool:
    """A link to another scheme is of no interest, but a redirect to one is worth reporting."""
    return reason in UNWANTED or (reason == Reason.SCHEME and status is None)


def outcome_of(reason: str | None) -> Outcome:
    if reason is None:
        return Outcome.FETCHED
    return Outcome.SKIPPED if reason in SKIPS else Outcome.FAILED


class FetchError(Exception):
    """One URL cannot be had."""

    meta: Mapping[str, Any] = {}
    """The meta of the request that failed, with what was measured on its way."""

    def __init__(
        self, reason: str, detail: str = "", status: int | None = None, is_conclusive: bool = True
    ) -> None:
        super().__init__(reason, detail, status, is_conclusive)
        self.reason = reason
        self.detail = detail
        self.status = status
        """Set when the reply's headers had arrived."""
        self.is_conclusive = is_conclusive
        """False if the error says nothing about the URL itself, as when the resolver is down."""

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else self.reason

    def copy(self) -> Self:
        """A remembered error is raised as a copy, or its traceback would grow with each use."""
        return type(self)(self.reason, self.detail, self.status, self.is_conclusive)
