"""Ways for a server to misbehave, each with the reason that it must be reported under."""

import asyncio
import gzip
import socket
import struct
import zlib

import brotli

from tests.support.server import Reply, redirect, silence

MAX_BYTES = 100_000
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


def zstd_compress(data):
    try:
        from compression import zstd
    except ImportError:
        from backports import zstd
    return zstd.compress(data)


def raw(data):
    return lambda asked: asked.writer.write(data)


def endless(start, piece, pause=0):
    async def send(asked):
        asked.writer.write(start)
        while not asked.writer.is_closing():
            asked.writer.write(piece)
            await asked.writer.drain()
            await asyncio.sleep(pause)

    return send


def reset_after(data):
    async def send(asked):
        asked.writer.write(data)
        await asyncio.sleep(0.05)
        connection = asked.writer.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        asked.writer.transport.abort()

    return send


def encoded(coding, body):
    return Reply(body, headers={"Content-Encoding": coding})


_BOMB = b"\0" * 20_000_000
_GZIP_HEADER = gzip.compress(b"")[:10]
# Each paragraph reopens the link, with all its attributes.
TREE_BOMB = f"<p><a {' '.join(f'a{n}' for n in range(3000))}></p>" + "<p>x" * 4000

# None means that the page is fine, however odd.
WAYS = {
    "endless-body": (endless(OK + b"\r\n", b"x" * 65536), "too-large"),
    "endless-chunks": (endless(CHUNKED, b"1000\r\n" + b"x" * 4096 + b"\r\n"), "too-large"),
    "endless-headers": (endless(OK, b"X-More: yes\r\n" * 1000), "too-large"),
    "endless-header-line": (endless(OK + b"X-Long: ", b"x" * 65536), "too-large"),
    "endless-trailer": (endless(CHUNKED + b"0\r\nX-Long: ", b"x" * 65536), "too-large"),
    "endless-continues": (endless(b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 1000), "too-large"),
    "endless-empty-gzip": (
        endless(OK + b"Content-Encoding: gzip\r\n\r\n" + _GZIP_HEADER, b"\0\0\0\xff\xff", 0.05),
        "timeout",
    ),
    "huge-length": (raw(OK + b"Content-Length: 99999999999\r\n\r\nx"), "too-large"),
    "one-byte-over": (Reply(b"x" * (MAX_BYTES + 1)), "too-large"),
    "exactly-the-cap": (Reply(b"x" * MAX_BYTES), None),
    "gzip-bomb": (encoded("gzip", gzip.compress(_BOMB)), "too-large"),
    "deflate-bomb": (encoded("deflate", zlib.compress(_BOMB)), "too-large"),
    "brotli-bomb": (encoded("br", brotli.compress(_BOMB, quality=1)), "too-large"),
    "zstd-bomb": (encoded("zstd", zstd_compress(_BOMB)), "too-large"),
    "nested-bomb": (encoded("gzip, gzip", gzip.compress(gzip.compress(_BOMB))), "too-large"),
    "tree-bomb": (Reply(TREE_BOMB), "too-large"),
    "drip": (endless(OK + b"\r\n", b"x", 0.2), "timeout"),
    "header-drip": (endless(OK + b"X-Slow: ", b"x", 0.2), "timeout"),
    "silence": (silence, "timeout"),
    "hang-up": (raw(b""), "connection-lost"),
    "hang-up-in-headers": (raw(OK), "connection-lost"),
    "reset-in-body": (reset_after(OK + b"\r\n<p>half"), "connection-lost"),
    "short-body": (raw(OK + b"Content-Length: 500\r\n\r\n<p>half"), "connection-lost"),
    "no-last-chunk": (raw(CHUNKED + b"3\r\nabc\r\n"), "connection-lost"),
    "cut-gzip": (encoded("gzip", gzip.compress(bytes(range(256)))[:-20]), "connection-lost"),
    "bad-gzip": (encoded("gzip", b"this is not gzip"), "bad-reply"),
    "bad-chunks": (raw(CHUNKED + b"zz\r\nabc\r\n"), "bad-reply"),
    "bad-length": (raw(OK + b"Content-Length: -5\r\n\r\n"), "bad-reply"),
    "not-http": (raw(b"SSH-2.0-OpenSSH_9.2\r\n"), "bad-reply"),
    "upgrade": (
        raw(b"HTTP/1.1 101 X\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n\0\0"),
        "bad-reply",
    ),
    "unknown-encoding": (encoded("rot13", b"abc"), None),
    "garbled-encoding": (encoded("lzma", b"\xfd7zXZ\0\0\x04"), "bad-reply"),
    "redirect-loop": (redirect("/redirect-loop"), "redirect-loop"),
    "redirect-to-file": (redirect("file:///etc/passwd"), "scheme"),
    "redirect-to-garbage": (redirect("http://[x"), "bad-redirect"),
    "redirect-to-nowhere": (Reply(status=302), "http-302"),
    "odd-status": (Reply(status=999), "http-999"),
    "long-header": (Reply("<p>fine", headers={"X-Long": "x" * 20_000}), None),
    "bare-line-feeds": (raw(b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n<p>fine"), None),
    "early-hints": (raw(b"HTTP/1.1 103 X\r\nLink: </a>\r\n\r\n" + OK + b"\r\n<p>fine"), None),
    "bytes-after-body": (raw(OK + b"Content-Length: 7\r\n\r\n<p>fine and more"), None),
    "odd-headers": (raw(OK + b"X-A : 1\r\nCache Control: no\r\n\r\n<p>fine"), None),
    "no-colon": (raw(OK + b"no colon\r\n\r\n<p>fine"), "bad-reply"),
    "repeated-length": (raw(OK + b"Content-Length: 1, 1\r\n" * 2 + b"\r\nx"), None),
    "two-lengths": (raw(OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nxx"), "bad-reply"),
    "identity-transfer": (Reply("<p>fine", headers={"Transfer-Encoding": "identity"}), None),
    "gzip-transfer": (raw(OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"), "bad-reply"),
    "partial": (Reply("half", 206, {"Content-Range": "bytes 0-3/999"}), "bad-reply"),
    "ends-in-meta": (Reply("<p>fine<meta"), None),
    "unknown-charset": (Reply(b"<p>\xff\xfe\0", type="text/html; charset=nonsense"), None),
}
