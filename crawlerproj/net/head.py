"""Mends the harmless faults in a reply's head that browsers read past and llhttp refuses."""

import re

END_OF_HEAD = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:(.*)", re.DOTALL)
_FOLD = re.compile(rb"\r?\n[ \t]+")


def tidy(head: bytes) -> bytes:
    """`head` includes its blank line. Lengths that disagree stay, and are refused."""
    status_line, *lines = _FOLD.sub(b" ", head).split(b"\n")
    kept = [status_line.rstrip(b"\r")]
    lengths: set[bytes] = set()
    for line in lines:
        if field := _FIELD.match(line.rstrip(b"\r")):
            name = field[1].lower()
            if name == b"content-length":
                lengths.update(each.strip() for each in field[2].split(b","))
            elif name != b"transfer-encoding" or field[2].strip().lower() != b"identity":
                kept.append(field[1] + b":" + field[2])
    kept += [b"Content-Length: " + length for length in lengths]
    return b"\r\n".join([*kept, b"", b""])
