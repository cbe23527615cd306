from collections.abc import Iterable
from dataclasses import dataclass

from crawlerproj.arguments.declare import Option
from crawlerproj.arguments.settings import FOR_ANY_SPIDER
from crawlerproj.arguments.shared import CrawlArguments


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PlainArguments(CrawlArguments):
    """The command line of a spider that declares no arguments, and so may take any."""

    purpose = "run a plain Scrapy spider under the guards"
    usage = "[-a NAME=VALUE]"
    examples = ("-a category=books --unique host",)
    positional = ()

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {name: each for name, each in super().options().items() if name in FOR_ANY_SPIDER}

    @classmethod
    def check_names(cls, names: Iterable[str]) -> None:
        pass

    @property
    def start_urls(self) -> tuple[str, ...]:
        return ()
