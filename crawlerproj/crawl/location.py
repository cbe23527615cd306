"""Where a URL lives, and whether a crawl goes there."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scrapy.http import Response

from crawlerproj.arguments.shared import CrawlArguments
from crawlerproj.net.messages import BodyFilter
from crawlerproj.outcomes import Reason
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.rules.patterns import ParameterStripper, UrlFilter, compile_pattern
from crawlerproj.rules.urls import is_well_formed, without_credentials, without_dot_segments
from crawlerproj.run.status import Run


class StartsResolved(NamedTuple):
    ends: Mapping[str, str]
    """Each start, and where its redirects lead."""


class LeftOut(NamedTuple):
    pattern: str


class GrowingFilter(UrlFilter):
    def exclude(self, pattern: str) -> None:
        self._exclude.append(compile_pattern(pattern))
        self.is_active = True


class Scope:
    """The part of the web in which links are followed. It is fixed once the starts are fetched."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._prefixes: tuple[str, ...] = ()
        self.is_fixed = kind == "web"

    def fix(self, ends: Mapping[str, str]) -> None:
        for url, final_url in ends.items():
            self.add_start(url, final_url)
        self.is_fixed = True

    def add_start(self, url: str, final_url: str) -> None:
        # A server that adds the slash to /docs says that the start is that folder.
        for each in (final_url,) if final_url == url + "/" else (url, final_url):
            place = without_dot_segments(each).partition("://")[2].partition("?")[0]
            end = place.rfind("/") if self._kind == "directory" else place.find("/")
            if f"http://{place[: end + 1]}" not in self._prefixes:
                self._prefixes += (f"http://{place[: end + 1]}", f"https://{place[: end + 1]}")

    def admits(self, url: str) -> bool:
        """Until the scope is fixed only starts are fetched, and they are inside it."""
        return self._kind == "web" or not self.is_fixed or url.startswith(self._prefixes)


class Site:
    """A site on the web. A subclass may serve some of its URLs from elsewhere, such as a folder."""

    def __init__(self, arguments: CrawlArguments, run: Run, scope: str = "") -> None:
        self.arguments, self.run = arguments, run
        self.scope = Scope(scope or arguments.scope)
        self.stripper = ParameterStripper(arguments.stripped_params or ())
        self.filter: UrlFilter = (growing := GrowingFilter(arguments.include, arguments.exclude))
        run.bus.subscribe(LeftOut, growing.exclude)
        if not self.scope.is_fixed:
            run.bus.subscribe(StartsResolved, self.scope.fix)

    async def load(self, parser: ParserPool) -> None:
        """Learn what must be known before the crawl. Raises RunError."""

    def fingerprint(self) -> str:
        """A hash of the site's files, if it has any."""
        return ""

    def starts(self) -> Sequence[str]:
        return [without_credentials(url) for url in self.arguments.start_urls]

    def locate(self, url: str) -> str:
        """The URL to request for a link. Raises ValueError if there is none."""
        if not is_well_formed(url):
            raise ValueError(url)
        return self.stripper.stripped(url) if "?" in url or ";" in url else url

    def locate_redirect(self, source: str, target: str) -> str:
        return target

    def locate_resource(self, page: str, url: str) -> str:
        """For a request of a rendered page. Raises FetchError if it is not made."""
        return url

    def refusal(self, url: str) -> str | None:
        """Why a link or a redirect is not followed, if it is not."""
        if not self.scope.admits(url):
            return Reason.OUT_OF_SCOPE
        return Reason.EXCLUDED if self.filter.is_active and self.filter.rejects(url) else None

    def is_internal(self, url: str) -> bool:
        return self.scope.admits(url)

    def shown(self, url: str) -> str:
        """The URL as the user knows it."""
        return url

    def open(self, url: str, needs_body: BodyFilter) -> Response | None:
        """A reply that needs no request. None leaves the URL to the downloader."""
        return None
