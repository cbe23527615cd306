"""The coordinator's end of the relay: the cluster's nodes, and a stream to each worker."""

import asyncio
import os
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from time import monotonic
from typing import Any, NamedTuple

from crawlerproj.cluster import messages
from crawlerproj.cluster.messages import Node
from crawlerproj.errors import RunError, describe, require_extra
from crawlerproj.net.tasks import DaemonThreads
from crawlerproj.parsing import spawning

_SECONDS_TO_CONNECT = 30
_SECONDS_TO_CHECK_PORT = 5
_TLS_FILES = ("RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT")
# Under `uv run`, Ray would otherwise upload the current folder to the cluster.
_ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}


class RemoteWorker(NamedTuple):
    node: Node
    send: Callable[[bytes], None]
    inbox: asyncio.Queue[Any]
    """Its last message is WorkerLost."""


class Connection:
    def __init__(self, address: str, lease_seconds: float) -> None:
        require_extra("cluster", "cluster", "ray")
        uses_tls = os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true")
        for name in _TLS_FILES:
            if uses_tls and not os.access(os.environ.get(name, ""), os.R_OK):
                raise RunError(f"RAY_USE_TLS is set, but {name} names no file that can be read")
        self.address, self._lease_seconds = address, lease_seconds
        self.nodes: list[Node] = []
        self.suspected_since: dict[str, float] = {}
        self._numbers = count()
        self._workers: dict[int, RemoteWorker] = {}
        self._relay: spawning.Child | None = None
        self._receiving: asyncio.Task[None] | None = None

    @property
    def other_machine(self) -> Node | None:
        return next((node for node in self.nodes if not node.is_this_machine), None)

    async def open(self) -> None:
        """Raises RunError. If the connection breaks later, it is opened again."""
        await self._connect()
        self._receiving = asyncio.create_task(self._receive())

    def close(self) -> None:
        """Ray ends the workers once the relay is gone."""
        if self._receiving is not None:
            self._receiving.cancel()
        self._end_relay()

    def choose_node(self) -> Node | None:
        """The least busy. Suspects come last, since Ray takes long to notice a dead node."""
        taken = Counter(worker.node for worker in self._workers.values())
        return min(
            self.nodes,
            key=lambda node: (self.suspected_since.get(node.id, 0), taken[node] / node.cores),
            default=None,
        )

    def suspect(self, node: Node) -> None:
        self.suspected_since[node.id] = monotonic()

    def start_worker(self, node: Node) -> RemoteWorker:
        channel, number = self._channel, next(self._numbers)
        channel.send(messages.StartWorker(number, node, self._lease_seconds))
        self._workers[number] = worker = RemoteWorker(
            node, lambda data: channel.send(messages.Envelope(number, data)), asyncio.Queue()
        )
        return worker

    async def _connect(self) -> None:
        try:
            await DaemonThreads().run(self._check_port)
            async with asyncio.timeout(_SECONDS_TO_CONNECT):
                await self._start_relay()
                match await self._inbox.get():
                    case messages.Nodes(nodes):
                        self.nodes = nodes
                        return
                    case messages.Failed(text):
                        cause = _without_advice(text)
                    case _:
                        cause = "Ray gave up; is this machine one of its nodes?"
        except TimeoutError:
            cause = "it does not answer as Ray; check that it runs, and the token and TLS"
        except OSError as error:
            cause = describe(error)
        self._end_relay()
        raise RunError(f"cannot reach the cluster at {self.address}: {cause}")

    def _check_port(self) -> None:
        """Ray would keep trying a closed port for minutes."""
        if self.address != "auto":
            host, _, port = self.address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CHECK_PORT).close()

    async def _start_relay(self) -> None:
        environment = {**os.environ, **_ENVIRONMENT}
        environment.pop("RAY_ADDRESS", None)  # Its value `local` would start a cluster.
        self._relay = spawning.start("crawlerproj.cluster.relay", self.address, environment)
        self._inbox: asyncio.Queue[Any] = asyncio.Queue()
        put = self._inbox.put_nowait
        self._channel = messages.Channel(put, partial(put, None))
        await self._channel.connect(self._relay.channel)

    async def _receive(self) -> None:
        while True:
            match await self._inbox.get() if self._relay else None:
                case messages.Nodes(nodes):
                    self.nodes = nodes
                case messages.Envelope(number, messages.WorkerLost() as lost):
                    self._workers.pop(number).inbox.put_nowait(lost)
                case messages.Envelope(number, content):
                    self._workers[number].inbox.put_nowait(content)
                case None:
                    await self._reconnect()

    async def _reconnect(self) -> None:
        self.nodes = []
        self._end_relay()
        await asyncio.sleep(self._lease_seconds)  # Until then, a worker may still send requests.
        while self._workers:
            self._workers.popitem()[1].inbox.put_nowait(messages.WorkerLost(None))
        with suppress(RunError):
            await self._connect()

    def _end_relay(self) -> None:
        if self._relay is not None:
            self._relay.process.kill()
            self._relay.process.communicate()
            self._relay = None


def _without_advice(error: str) -> str:
    """Ray's errors end with advice about its own commands."""
    sentences = " ".join(error.split()).partition(". Please")[0].split(". ")
    return ". ".join(sentences[:2]).removesuffix(".")
