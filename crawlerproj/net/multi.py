"""Drives libcurl's transfers from the event loop, at less cost than pycurl's AsyncCurlMulti."""

import asyncio
from collections.abc import Callable, Iterable
from math import inf
from time import monotonic

import pycurl

from crawlerproj.net.sockets import Sockets

OnEnd = Callable[[pycurl.error | None], None]


class Multi:
    def __init__(self, max_connections: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._sockets = Sockets(self._act)
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = self._wanted_at = inf
        self._is_kicked = False
        self._transfers: dict[pycurl.Curl, OnEnd] = {}
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max_connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._sockets.watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._want_call)

    def add(self, curl: pycurl.Curl, on_end: OnEnd) -> None:
        self._transfers[curl] = on_end
        self._multi.add_handle(curl)

    def remove(self, curl: pycurl.Curl) -> None:
        """Give the transfer up, unless it has ended."""
        if self._transfers.pop(curl, None):
            self._multi.remove_handle(curl)

    def close(self) -> None:
        for curl in list(self._transfers):
            self.remove(curl)
        self._multi.close()
        self._sockets.close()
        self._is_kicked, self._wanted_at = False, inf

    def _want_call(self, milliseconds: int) -> None:
        """libcurl changes its mind several times for each request, so a timer is left to run."""
        self._wanted_at = monotonic() + milliseconds / 1000 if milliseconds > 0 else inf
        if not (milliseconds or self._is_kicked):
            self._is_kicked = True
            self._loop.call_soon(self._on_kick)
        elif self._wanted_at < self._timer_due:
            self._arm()

    def _arm(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer_due = self._wanted_at
        self._timer = self._loop.call_later(
            max(self._timer_due - monotonic(), 0.001), self._on_timer
        )

    def _on_kick(self) -> None:
        if self._is_kicked:
            self._is_kicked = False
            self._act([(pycurl.SOCKET_TIMEOUT, 0)])

    def _on_timer(self) -> None:
        self._timer, self._timer_due = None, inf
        if self._wanted_at <= monotonic():
            self._wanted_at = inf
            self._act([(pycurl.SOCKET_TIMEOUT, 0)])
        elif self._wanted_at < inf:
            self._arm()

    def _act(self, ready: Iterable[tuple[int, int]]) -> None:
        for socket, flags in ready:
            self._multi.socket_action(socket, flags)
        _, worked, failed = self._multi.info_read()
        for curl in worked:
            self._end(curl, None)
        for curl, *cause in failed:
            self._end(curl, pycurl.error(*cause))

    def _end(self, curl: pycurl.Curl, error: pycurl.error | None) -> None:
        on_end = self._transfers.pop(curl)
        self._multi.remove_handle(curl)
        on_end(error)
