"""Drives libcurl's transfers from the event loop.

pycurl's AsyncCurlMulti gives the loop each socket anew for each request, which takes uvloop seven
system calls. Here the loop watches one selector, and that watches libcurl's sockets.
"""

import asyncio
import selectors
from collections.abc import Callable

import pycurl

OnEnd = Callable[[pycurl.error | None], None]
_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}


class Multi:
    def __init__(self, max_connections: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._selector = selectors.DefaultSelector()
        self._watched: set[int] = set()
        self._timer: asyncio.Handle | None = None
        self._transfers: dict[pycurl.Curl, OnEnd] = {}
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max_connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)
        self._loop.add_reader(self._selector.fileno(), self._on_ready)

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
        self._loop.remove_reader(self._selector.fileno())
        self._multi.close()
        self._set_timer(-1)
        self._selector.close()

    def _watch(self, what: int, descriptor: int, *others: object) -> None:
        if descriptor in self._watched:
            self._watched.remove(descriptor)
            self._selector.unregister(descriptor)
        if events := _EVENTS.get(what):
            self._watched.add(descriptor)
            self._selector.register(descriptor, events)

    def _set_timer(self, milliseconds: int) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None
        if milliseconds >= 0:
            self._timer = self._loop.call_later(milliseconds / 1000, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        self._report_ends()

    def _on_ready(self) -> None:
        for key, _ in self._selector.select(0):
            self._multi.socket_action(key.fd, 0)
        self._report_ends()

    def _report_ends(self) -> None:
        _, worked, failed = self._multi.info_read()
        ends = [(curl, None) for curl in worked]
        for curl, error in ends + [(curl, pycurl.error(*cause)) for curl, *cause in failed]:
            on_end = self._transfers[curl]
            self.remove(curl)
            on_end(error)
