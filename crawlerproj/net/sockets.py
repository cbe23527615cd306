"""Watches libcurl's sockets from the event loop."""

import asyncio
import select
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

import pycurl

OnReady = Callable[[Iterable[tuple[int, int]]], None]
"""It gets each socket that is ready, with libcurl's flags for what it is ready for."""

if sys.platform == "linux":
    _MASKS = {
        pycurl.POLL_IN: select.EPOLLIN,
        pycurl.POLL_OUT: select.EPOLLOUT,
        pycurl.POLL_INOUT: select.EPOLLIN | select.EPOLLOUT,
    }
    # With no flag, libcurl asks the system itself.
    _FLAGS = {select.EPOLLIN: pycurl.CSELECT_IN, select.EPOLLOUT: pycurl.CSELECT_OUT}

    class Sockets:
        """The loop watches one epoll, and that watches the sockets.

        libcurl gives a socket up after each request, and uvloop would take seven system calls to
        drop it and watch it again. Here it stays until it is closed, or is ready for nobody.
        """

        def __init__(self, on_ready: OnReady) -> None:
            self._on_ready = on_ready
            self._epoll = select.epoll()
            self._masks: dict[int, int] = {}
            self._wanted: set[int] = set()
            self._loop = asyncio.get_running_loop()
            self._loop.add_reader(self._epoll.fileno(), self._poll)

        def watch(self, what: int, socket: int, *others: object) -> None:
            if (mask := _MASKS.get(what)) is None:
                self._wanted.discard(socket)
                return
            if socket in self._wanted:
                self._epoll.modify(socket, mask)
            else:
                self._wanted.add(socket)
                try:
                    self._epoll.register(socket, mask)
                except FileExistsError:
                    if self._masks[socket] != mask:
                        self._epoll.modify(socket, mask)
            self._masks[socket] = mask

        def close(self) -> None:
            self._loop.remove_reader(self._epoll.fileno())
            self._epoll.close()

        def _poll(self) -> None:
            ready = []
            for socket, mask in self._epoll.poll(0, 256):
                if socket in self._wanted:
                    ready.append((socket, _FLAGS.get(mask, 0)))
                else:
                    with suppress(OSError):
                        self._epoll.unregister(socket)
            self._on_ready(ready)

else:

    class Sockets:
        def __init__(self, on_ready: OnReady) -> None:
            self._on_ready = on_ready
            self._loop = asyncio.get_running_loop()

        def watch(self, what: int, socket: int, *others: object) -> None:
            self._loop.remove_reader(socket)
            self._loop.remove_writer(socket)
            if what in (pycurl.POLL_IN, pycurl.POLL_INOUT):
                self._loop.add_reader(socket, self._on_ready, [(socket, pycurl.CSELECT_IN)])
            if what in (pycurl.POLL_OUT, pycurl.POLL_INOUT):
                self._loop.add_writer(socket, self._on_ready, [(socket, pycurl.CSELECT_OUT)])

        def close(self) -> None:
            """libcurl has given up every socket by now."""
