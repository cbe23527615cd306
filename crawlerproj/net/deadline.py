"""A time cap that blames a server only for time in which we were listening."""

import asyncio
from types import TracebackType

from crawlerproj.outcomes import FetchError, Reason

_STALL_SECONDS = 0.25


class Deadline:
    """Raises FetchError in the block that outlasts it.

    A timer that fires late shows that this process stood still, behind a pager or Ctrl-Z for
    example. The reply may be waiting unread, so that time is given back.
    """

    def __init__(self, seconds: float | None, what: str, *, is_exact: bool = True) -> None:
        """Without `is_exact`, the message leaves out a number that differs from run to run."""
        self._seconds = seconds
        self._what = what
        self._is_exact = is_exact
        self._timer: asyncio.TimerHandle | None = None
        self._expired = False

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        if self._seconds:
            self._arm(self._seconds)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._timer:
            self._timer.cancel()
        if self._expired and not self._task.uncancel() and kind is asyncio.CancelledError:
            when = f"within {self._seconds:g} s" if self._is_exact else "in time"
            raise FetchError(Reason.TIMEOUT, f"{self._what} {when}") from None

    def _arm(self, seconds: float) -> None:
        loop = self._task.get_loop()
        self._timer = loop.call_later(seconds, self._fire, loop.time() + seconds)

    def _fire(self, due: float) -> None:
        late = self._task.get_loop().time() - due
        if late > _STALL_SECONDS:
            self._arm(min(late, self._seconds or late))
        else:
            self._expired = True
            self._task.cancel()
