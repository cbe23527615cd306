"""Regular expressions. The user's own run in linear time on any input."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any


class _LazyPattern:
    def __init__(self, pattern: Any, flags: int = 0) -> None:
        self._given = pattern, flags

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(re.compile(*self._given), name))


if TYPE_CHECKING:
    lazy_compile = re.compile
else:
    lazy_compile = _LazyPattern
"""Compiles on first use. Most runs need few of our patterns, and all would take 20 ms."""


def compile_pattern(pattern: str, *, ignore_case: bool = False, longest: bool = False) -> Any:
    """An RE2 expression that searches UTF-8 bytes."""
    import re2  # Most runs have no pattern, and need not wait for it.

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.case_sensitive = not ignore_case
    options.longest_match = longest
    try:
        return re2.compile(pattern.encode(errors="replace"), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"is not a valid regular expression: {cause}") from None


class UrlFilter:
    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include = [compile_pattern(each) for each in include]
        self._exclude = [compile_pattern(each) for each in exclude]
        self.is_active = bool(include or exclude)

    def rejects(self, url: str) -> bool:
        if not self.is_active:
            return False
        data = url.encode(errors="replace")
        if any(each.search(data) for each in self._exclude):
            return True
        return bool(self._include) and not any(each.search(data) for each in self._include)


WELL_KNOWN = (
    "PHPSESSID jsessionid ASPSESSIONID* CFID CFTOKEN osCsid zenid "
    "utm_* gclid dclid fbclid msclkid yclid mc_cid mc_eid _ga _gl"
)


class ParameterStripper:
    def __init__(self, names: Sequence[str]) -> None:
        """A * in a name stands for any text, and letter case makes no difference."""
        name = "|".join(re.escape(each).replace(r"\*", "[^=&;/]*") for each in names) or "(?!)"
        self._in_query = re.compile(rf"(?:{name})(?:=|$)", re.IGNORECASE).match
        self._in_path = re.compile(rf";(?:{name})=[^;/]*", re.IGNORECASE)

    def stripped(self, url: str) -> str:
        if "?" not in url and ";" not in url:
            return url
        head, mark, route = url.partition("#")
        path, _, query = head.partition("?")
        pairs = query.split("&")
        if len(kept := [pair for pair in pairs if not self._in_query(pair)]) < len(pairs):
            head = f"{path}?{'&'.join(kept)}" if any(kept) else path
        return self._in_path.sub("", path) + head[len(path) :] + mark + route
