"""A share of the hosts, and the replica that owns it for now."""

import asyncio
from collections.abc import Callable
from typing import Any, Protocol

from crawlerproj.cluster.connection import Connection, Node
from crawlerproj.cluster.edition import edition
from crawlerproj.cluster.link import Link, Lost
from crawlerproj.errors import RunError

_MOST_LOSSES_IN_A_ROW = 5
_SECONDS_BETWEEN_LOOKS = 0.2


class Employer(Protocol):
    connection: Connection
    briefing: bytes
    patience: float

    def choose_node(self) -> Node | None: ...
    def new_link(self, seat: "Seat", send: Callable[[bytes], None]) -> Link: ...
    def note_loss(self, node: Node, *, was_silent: bool) -> None: ...


class Seat:
    def __init__(self, employer: Employer, rest: float) -> None:
        self._employer = employer
        self.node: Node | None = None
        self.link: Link | None = None
        self.is_filled = asyncio.Event()
        self.calls = 0
        self.rest = rest
        """The longest that any of its hosts wants to be left alone after a request."""
        self._losses = 0

    async def call(self, *message: Any, is_job: bool) -> Any:
        """What a lost replica had not answered goes to the next one."""
        self.calls += 1
        try:
            while True:
                if not self.is_filled.is_set():
                    await self.is_filled.wait()
                elif self.link is not None:
                    try:
                        result = await self.link.call(*message, is_job=is_job)
                    except Lost:
                        continue
                    self._losses = 0
                    return result
        finally:
            self.calls -= 1

    async def keep_filled(self) -> None:
        """It ends only by raising RunError."""
        patience = self._employer.patience
        while True:
            try:
                async with asyncio.timeout(patience):
                    while (lost := await self._hire()) is None:
                        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            except TimeoutError:
                address = self._employer.connection.address
                raise RunError(
                    f"the cluster at {address} has had no worker for {patience:g} s"
                ) from None
            self.is_filled.set()
            await lost
            self._losses += bool(self.calls)
            if self._losses == _MOST_LOSSES_IN_A_ROW:
                raise RunError(
                    f"{self._losses} workers in a row were lost before they did anything"
                )
            await asyncio.sleep(self.rest)

    async def _hire(self) -> "asyncio.Future[None] | None":
        """Start a replica, and give the future of its loss. None if that came to nothing."""
        if (node := self._employer.choose_node()) is None:
            return None
        self.node = node
        verdict: asyncio.Future[str | None] = asyncio.Future()
        lost: asyncio.Future[None] = asyncio.Future()
        link: Link | None = None

        def on_message(message: Any) -> None:
            nonlocal link
            match message:
                case bytes() if link is not None:
                    link.receive(message)
                case "edition", theirs if theirs == edition():
                    send(self._employer.briefing)
                case "edition", theirs if not verdict.done():
                    verdict.set_result(f"it has crawlerproj {theirs}, and this machine {edition()}")
                case "verdict", complaint if not verdict.done():
                    link = self.link = self._employer.new_link(self, send)
                    verdict.set_result(complaint)

        def on_lost(last_words: str | None) -> None:
            self.is_filled.clear()
            self.node = self.link = None
            if link is not None or not last_words:
                self._employer.note_loss(node, was_silent=last_words is None)
            if link is not None:
                link.lose()
            if not verdict.done():
                verdict.set_result(last_words and f"it cannot run this crawlerproj ({last_words})")
            if not lost.done():
                lost.set_result(None)

        send = self._employer.connection.start(node, on_message, on_lost)
        if complaint := await verdict:
            raise RunError(f"the node {node.address} cannot take part: {complaint}")
        return None if lost.done() else lost
