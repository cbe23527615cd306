"""What passes between the crawl and a worker: plain data, behind its length."""

import marshal
from struct import Struct
from typing import Any

LENGTH = Struct("!Q")
OUT_OF_MEMORY = 100
"""A worker's exit status."""


def packed(message: Any) -> tuple[bytes, bytes]:
    data = marshal.dumps(message)
    return LENGTH.pack(len(data)), data


unpacked = marshal.loads
