"""What nginx cannot do: a fixed delay, every 127.x address, an endless body and a gzip bomb."""

import asyncio
import socket
import sys
import zlib
from contextlib import suppress
from functools import cache, partial
from mimetypes import guess_type
from pathlib import Path

import uvloop

_OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
_MEGABYTE = b"\0" * 1024**2


@cache
def _gigabyte_of_gzip() -> bytes:
    packer = zlib.compressobj(wbits=31)
    return b"".join(packer.compress(_MEGABYTE) for _ in range(1024)) + packer.flush()


@cache
def _reply(root: Path, path: str) -> bytes:
    head, path = _OK, path.partition("?")[0]
    if path == "/bomb":
        body, more = _gigabyte_of_gzip(), b"Content-Encoding: gzip\r\n"
    elif (file := root / (path.lstrip("/") or "index.html")).is_file():
        body, more = file.read_bytes(), b""
        head = _OK.replace(b"text/html", (guess_type(file)[0] or "text/plain").encode())
    else:
        return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
    return b"%s%sContent-Length: %d\r\n\r\n%s" % (head, more, len(body), body)


async def _serve(
    root: Path, delay: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with suppress(OSError, RuntimeError, asyncio.IncompleteReadError):
        while True:
            path = (await reader.readuntil(b"\r\n\r\n")).split(b" ")[1].decode()
            if delay:
                await asyncio.sleep(delay)
            writer.write(_OK + b"\r\n" if path == "/endless" else _reply(root, path))
            while path == "/endless":
                writer.write(_MEGABYTE)
                await writer.drain()
    writer.close()


async def main(port: int, root: Path, delay: float) -> None:
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    listener.bind(("0.0.0.0", port))
    server = await asyncio.start_server(partial(_serve, root, delay), sock=listener, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3])))
