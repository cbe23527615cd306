"""A time cap that blames a server only for time in which we were listening."""

import asyncio
from time import monotonic
from types import TracebackType

from crawlerproj.outcomes import FetchError, Reason

_STALL_SECONDS = 0.25
_TICK_SECONDS = 0.05


class Deadline:
    """Raises FetchError in the block that outlasts it.

    A timer that fires late shows that this process stood still, behind a pager or Ctrl-Z for
    example. The reply may be waiting unread, so that time is given back.
    """

    __slots__ = ("_expired", "_is_exact", "_task", "_what", "seconds")

    def __init__(self, seconds: float | None, what: str, *, is_exact: bool = True) -> None:
        """Without `is_exact`, the message leaves out a number that differs from run to run."""
        self.seconds = seconds
        self._what = what
        self._is_exact = is_exact
        self._expired = False

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        if self.seconds:
            loop = task.get_loop()
            if (watch := _watches.get(loop)) is None:
                watch = _watches[loop] = _Watch(loop)
            watch.dues[self] = monotonic() + self.seconds

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self.seconds and (watch := _watches.get(self._task.get_loop())):
            watch.dues.pop(self, None)
        if self._expired and not self._task.uncancel() and kind is asyncio.CancelledError:
            when = f"within {self.seconds:g} s" if self._is_exact else "in time"
            raise FetchError(Reason.TIMEOUT, f"{self._what} {when}") from None

    def expire(self) -> None:
        self._expired = True
        self._task.cancel()


class _Watch:
    """One timer for all the deadlines of a loop, since one for each would cost more."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.dues: dict[Deadline, float] = {}
        self._loop = loop
        self._arm()

    def _arm(self) -> None:
        self._loop.call_later(_TICK_SECONDS, self._tick, monotonic() + _TICK_SECONDS)

    def _tick(self, due: float) -> None:
        now = monotonic()
        for deadline, end in [*self.dues.items()]:
            if end > due and now - due > _STALL_SECONDS:
                self.dues[deadline] = min(end + now - due, now + (deadline.seconds or 0))
            elif end <= now:
                del self.dues[deadline]
                deadline.expire()
        if self.dues:
            self._arm()
        else:
            del _watches[self._loop]


_watches: dict[asyncio.AbstractEventLoop, _Watch] = {}
