from dataclasses import dataclass

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import option, switch
from crawlerproj.arguments.shared import Comparison, CrawlArguments
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.rurl import is_rurl


class HttpsRootError(ArgumentError):
    hint = "https URLs are RURLs only with https=true (--https)"


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class RurlsArguments(CrawlArguments):
    """docs/rurls.md explains these."""

    spider = "rurls"
    purpose = "list every restricted URL within DEPTH links of ROOT"
    usage = "ROOT [DEPTH]"
    examples = ("http://example.com/ 2", "--https https://example.com/ -O urls.json")
    positional = ("root", "depth")
    bad_argument_status = 1
    comparison = Comparison(first_row="the root")

    root: str = option(str, None, "the RURL to start from", required=True)
    depth: int = option(values.integer(0, 4), "1", "most links from the root, 0 to 4", metavar="N")
    https: bool = switch("count https URLs as RURLs too")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_rurl(self.root, https=self.https):
            needs_https = not self.https and self.root.lower().startswith("https://")
            raise (HttpsRootError if needs_https else ArgumentError)("root is not an RURL")

    @property
    def max_depth(self) -> int:
        return self.depth - 1  # The last level is listed, not fetched.

    @property
    def stripped_params(self) -> None:
        """No parameter is removed, because RURLs are compared by their exact text."""

    @property
    def start_urls(self) -> tuple[str, ...]:
        return (self.root,)
