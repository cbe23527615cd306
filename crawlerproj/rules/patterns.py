"""Regular expressions that run in linear time on any input."""

from collections.abc import Sequence
from typing import Any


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
