"""From the outcome of a URL to the verdict on the links that lead there."""

from itertools import takewhile
from typing import Any, NamedTuple

from crawlerproj.crawl.records import Visit
from crawlerproj.jobs.linkcheck.rows import Verdict
from crawlerproj.outcomes import SKIPS, Reason

_UNSURE = {
    *map(Reason.http, (401, 403, 407, 408, 429, 503)),
    Reason.TIMEOUT,
    Reason.TOO_LARGE,
    Reason.CONNECTION_LOST,
    Reason.BAD_REPLY,
    Reason.ENCODING,
    Reason.PROXY,
    Reason.RENDER,
    Reason.UNREADABLE_FILE,
}


class Finding(NamedTuple):
    verdict: Verdict
    reason: str
    status: int | None = None
    suggestion: str | None = None


def judge(visit: Visit[Any], *, is_inside: bool) -> Finding | None:
    """None if a link there is plainly fine."""
    reason, status = visit.reason, visit.status
    # A page that is too large exists. Only one of our own leaves links unchecked.
    if reason is None or (reason == Reason.TOO_LARGE and status and not is_inside):
        return _moved(visit)
    if reason in _UNSURE or (status or 0) >= 600:
        return Finding(Verdict.UNSURE, reason, status)
    return Finding(Verdict.SKIPPED if reason in SKIPS else Verdict.BROKEN, reason, status)


def _moved(visit: Visit[Any]) -> Finding | None:
    """Beyond a temporary redirect, no URL is safe to suggest."""
    permanent = list(takewhile(lambda redirect: redirect.is_permanent, visit.redirects))
    if not permanent or visit.url in (permanent[-1].url, visit.final_url):
        return None
    fragment = next((each.fragment for each in reversed(permanent) if each.fragment), "")
    status = permanent[0].status
    new_url = permanent[-1].url + (f"#{fragment}" if fragment else "")
    return Finding(Verdict.REDIRECTED, Reason.http(status), status, new_url)
