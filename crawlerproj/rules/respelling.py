"""Points a link somewhere else, in the manner in which it was written."""

import re
from urllib.parse import unquote

from crawlerproj.rules.urls import split_url

_IS_ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/\\]{2}").match
_NOT_ASCII = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")


def is_absolute(written: str) -> bool:
    return _IS_ABSOLUTE(written.strip()) is not None


def respelled(written: str, old: str, new: str) -> str:
    """`written` leads to the URL `old`. The result leads to `new`, which may have a fragment."""
    head, _, old_fragment = written.strip().partition("#")
    new, _, fragment = new.partition("#")
    if unquote(fragment) == unquote(old_fragment):
        fragment = old_fragment
    elif "%" not in old_fragment:
        fragment = _readable(fragment, old_fragment)
    return (head if new == old else _head(head, old, new)) + (f"#{fragment}" if fragment else "")


def relative(folder: list[str], path: list[str]) -> list[str]:
    """The segments of the way from a folder to a path."""
    shared = 0
    while shared < min(len(folder), len(path) - 1) and folder[shared] == path[shared]:
        shared += 1
    return [".."] * (len(folder) - shared) + path[shared:]


def _head(written: str, old: str, new: str) -> str:
    (origin, old_target), (new_origin, new_target) = split_url(old), split_url(new)
    if is_absolute(written) or origin != new_origin:
        keeps_no_scheme = written.startswith("//") and origin.scheme == new_origin.scheme
        return _readable(new.partition(":")[2] if keeps_no_scheme else new, written)
    path, mark, query = new_target.partition("?")
    spelled = written.partition("?")[0].split("/")
    as_before = {unquote(each): each for each in spelled}
    old_path, new_path = old_target.partition("?")[0].split("/"), path.split("/")
    lead = 0
    while lead < len(spelled) - 1 and spelled[lead] in (".", ".."):
        lead += 1
    rest = spelled[lead:]
    is_plain = [*map(unquote, rest)] == [*map(unquote, old_path[-len(rest) :])]
    segments = new_path
    if is_plain and spelled[0]:
        way = relative(old_path[: -len(rest)], new_path)
        segments = (spelled[:lead] if way[0] != ".." or spelled[0] == ".." else []) + way
        if not segments[0] or ":" in segments[0]:
            segments.insert(0, ".")
    kept = (as_before.get(unquote(each)) or _readable(each, written) for each in segments)
    return "/".join(kept) + mark + query


def _readable(new: str, written: str) -> str:
    """Spaces and other scripts stay unescaped if they were."""
    if " " in written:
        new = new.replace("%20", " ")
    return new if written.isascii() else _NOT_ASCII.sub(_unescaped, new)


def _unescaped(escapes: re.Match[str]) -> str:
    text = unquote(escapes[0], errors="surrogateescape")
    return text if text.isprintable() else escapes[0]
