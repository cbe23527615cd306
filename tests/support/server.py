"""A loopback web server whose every reply a test can script, and which notes what it is asked."""

import asyncio
import mimetypes
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from inspect import isawaitable
from urllib.parse import unquote

MADE_UP = "/crawlerproj-asks-for-a-missing-page"


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html"
    delay: float = 0

    def encode(self, with_body=True):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {"Content-Type": self.type, "Content-Length": len(body), **self.headers}
        lines = "".join(f"{k}: {v}\r\n" for k, v in headers.items() if v is not None)
        return f"HTTP/1.1 {self.status} X\r\n{lines}\r\n".encode() + (body if with_body else b"")


@dataclass
class Asked:
    method: str
    path: str
    headers: dict
    time: float
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    body: str = ""


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def page(*hrefs, text="", **options):
    return Reply(text + "".join(f'\n<a href="{href}">link</a>' for href in hrefs), **options)


def in_turn(*replies):
    """Gives these replies in order, and the last one ever after."""
    waiting = list(replies)
    return lambda asked: waiting.pop(0) if len(waiting) > 1 else waiting[0]


async def silence(asked):
    await asked.reader.read()


def folder(root):
    """A route that serves files as a static web server does."""

    def serve(asked):
        url_path = asked.path.partition("?")[0]
        path = root / unquote(url_path).lstrip("/")
        if path.is_dir():
            if not url_path.endswith("/"):
                return redirect(url_path + "/")
            path /= "index.html"
        if not path.is_file():
            return Reply(status=404)
        return Reply(path.read_bytes(), type=mimetypes.guess_type(path)[0])

    return serve


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class Server:
    """`routes` maps a path, or "*", to a Reply, an HTML string, or a function of the request.

    A function may be async. If it returns None, it has done its own writing, and the connection
    is closed.
    """

    def __init__(self, routes=None, address="127.0.0.1", tls=None, port=0):
        self.routes = {} if routes is None else routes
        self.asked = []
        self.connections = 0
        self.in_flight = 0
        self.most_in_flight = 0
        self._tasks = set()
        start = asyncio.start_server(
            self._serve, address, port, ssl=tls, backlog=1024, limit=1 << 20
        )
        self._server = asyncio.run_coroutine_threadsafe(start, _loop()).result()
        self.address = address
        self.port = self._server.sockets[0].getsockname()[1]
        host = f"[{address}]" if ":" in address else address
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"

    def named(self, label):
        """This server's URL under a name that the stub resolver knows."""
        name = f"{label}.{self.address.replace('.', '-')}.test"
        return self.url.replace(self.address, name)

    @property
    def pages(self):
        return [asked for asked in self.asked if asked.path not in ("/robots.txt", MADE_UP)]

    @property
    def paths(self):
        """Of all requests but those for robots.txt and linkcheck's made-up URL."""
        return [asked.path for asked in self.pages]

    def wait_until_asked(self, path, seconds=60):
        deadline = time.monotonic() + seconds
        while path not in self.paths:
            assert time.monotonic() < deadline, f"{path} was never requested"
            time.sleep(0.01)

    def close(self):
        async def stop():
            self._server.close()
            for task in self._tasks:
                task.cancel()

        asyncio.run_coroutine_threadsafe(stop(), _loop()).result()

    async def _serve(self, reader, writer):
        self.connections += 1
        self._tasks.add(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while await self._answer(await self._read(reader, writer)):
                pass
        writer.close()

    async def _read(self, reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        pairs = (line.partition(":") for line in lines)
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        method, path, _ = first.split(" ")
        self.asked.append(asked := Asked(method, path, headers, time.monotonic(), reader, writer))
        asked.body = (await reader.readexactly(int(headers.get("content-length", 0)))).decode()
        return asked

    async def _answer(self, asked):
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = Reply("missing", 404)
            if asked.path != "/robots.txt":
                reply = self.routes.get("*", reply)
            reply = self.routes.get(asked.path, reply)
            while callable(reply):
                reply = reply(asked)
                reply = await reply if isawaitable(reply) else reply
            if reply is None:
                return False
            reply = Reply(reply) if isinstance(reply, str) else reply
            await asyncio.sleep(reply.delay)
        finally:
            self.in_flight -= 1
        asked.writer.write(reply.encode(with_body=asked.method != "HEAD"))
        await asked.writer.drain()
        return asked.headers.get("connection") != "close"
