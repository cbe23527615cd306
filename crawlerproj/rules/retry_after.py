"""The Retry-After header."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def seconds_to_wait(retry_after: str, date: str, now: datetime) -> float | None:
    """None if the header makes no sense. A date counts from the server's own Date, if sent."""
    retry_after = retry_after.strip()
    if retry_after.isascii() and retry_after.replace(".", "", 1).isdigit():
        return float(retry_after)
    if (then := _moment(retry_after)) is None:
        return None
    return max(0.0, (then - (_moment(date) or now)).total_seconds())


def _moment(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
