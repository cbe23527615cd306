"""The site as a tree of URL prefixes. It is bounded, and holds counts but no pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from crawlerproj.rules.urls import MASK

MOST_BRANCHES = 10_000
MOST_CHILDREN = 500
_MOST_LEVELS = 10
_LONGEST_PREFIX = 300
# A branch is a site, a folder, or a page with all its queries.
_END_OF_A_PREFIX = re.compile(r"https?://[^/?]*[/?]|[^/?]*[/?]")


@dataclass(slots=True)
class Branch:
    prefix: str = ""
    children: dict[str, "Branch"] = field(default_factory=dict)
    done: int = 0
    waiting: int = 0

    @property
    def pattern(self) -> str:
        """For `exclude`, which splits at white space and takes a # for a fragment."""
        escaped = re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", self.prefix).replace(MASK, ".+")
        return "^" + re.sub(r"[\s#]", lambda found: rf"\x{{{ord(found[0]):x}}}", escaped)


class Branches:
    """A URL for which there is no room counts in the nearest branch above it."""

    def __init__(self) -> None:
        self.root, self._size = Branch(), 0

    def count(self, url: str, *, is_done: bool) -> None:
        """Each URL is counted twice: first as waiting, and then as done."""
        for branch in self._path(url):
            branch.done += is_done
            branch.waiting += -1 if is_done else 1

    def _path(self, url: str) -> Iterator[Branch]:
        yield (branch := self.root)
        head = "".join(url[:_LONGEST_PREFIX].partition("?")[:2])
        for name in _END_OF_A_PREFIX.findall(head)[:_MOST_LEVELS]:
            if name not in branch.children:
                if self._size >= MOST_BRANCHES or len(branch.children) >= MOST_CHILDREN:
                    return
                branch.children[name] = Branch(branch.prefix + name)
                self._size += 1
            yield (branch := branch.children[name])
