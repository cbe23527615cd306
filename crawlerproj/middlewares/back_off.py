from datetime import UTC, datetime

from scrapy import Request
from scrapy.http import Response

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import header, transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.rules.retry_after import seconds_to_wait
from crawlerproj.run import Run

BUSY_STATUSES = (429, 503)
MAX_RETRY_AFTER = 120
# One such reply may be about that URL alone.
_LONG_REFUSALS_TO_GIVE_UP = 3


class BackOff(Middleware):
    """Pauses a host that says it is busy, and tries the request again."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._retries = run.settings.getint("RETRY_TIMES")
        self._first_pause = run.settings.getfloat("BACK_OFF_SECONDS")
        self._long_refusals: dict[str, list[int]] = {}
        """Each host's latest statuses in a row that asked for more than we wait."""

    def process_request(self, request: Request) -> None:
        statuses = self._long_refusals.get(transfer_of(request).origin.host, [])
        if len(statuses) >= _LONG_REFUSALS_TO_GIVE_UP:
            raise FetchError(Reason.http(statuses[-1]), "", statuses[-1])

    def process_response(self, request: Request, response: Response) -> Response | Request:
        transfer = transfer_of(request)
        if response.status not in BUSY_STATUSES or transfer.is_stored:
            self._long_refusals.pop(transfer.origin.host, None)
            return response
        pause = self._first_pause * 2**transfer.retries
        asked = seconds_to_wait(
            header(response, b"Retry-After"), header(response, b"Date"), datetime.now(UTC)
        )
        worth_waiting = asked is None or asked <= MAX_RETRY_AFTER
        if asked is not None and worth_waiting:
            pause = asked
        if not worth_waiting:
            self._long_refusals.setdefault(transfer.origin.host, []).append(response.status)
        self.run.turns.pause(transfer.origin.host, min(pause, MAX_RETRY_AFTER))
        if worth_waiting and transfer.retries < self._retries:
            transfer.retries += 1
            return request
        return response
