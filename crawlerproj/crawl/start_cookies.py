"""Makes the cookies of the starts' redirects hold for every link, at any speed."""

from collections import Counter, defaultdict
from collections.abc import Callable

from crawlerproj.net.redirects import Chain
from crawlerproj.net.session import Session
from crawlerproj.rules.addresses import is_address
from crawlerproj.rules.cookies import Cookie
from crawlerproj.rules.urls import split_url


class StartCookies:
    """A link waits for the starts on its own domain, and so for none that is slow elsewhere.

    With starts on several domains, each start therefore keeps only its own domain's cookies.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._chains: defaultdict[str, list[Chain]] = defaultdict(list)
        self._open: Counter[str] = Counter()
        self._domains: dict[int, str] = {}
        self._held: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)
        self._is_closed = False
        """Starts that come after the first answer, such as a sitemap, set no cookies."""
        self._are_one = bool(session.withheld)
        """Any start may bring in the cookies of any host, so links wait for them all."""

    @property
    def are_open(self) -> bool:
        return bool(self._open)

    @property
    def is_one_start_open(self) -> bool:
        return len(self._domains) == 1 and bool(self._open)

    def begin(self, chain: Chain, host: str) -> None:
        if not self._is_closed:
            self._domains[id(chain)] = domain = "" if self._are_one else _domain_of(host)
            self._chains[domain].append(chain)
            self._open[domain] += 1

    def enter(self, chain: Chain, host: str) -> list[Cookie]:
        """A redirect leads to another host. Gives the cookies of the file that this puts to use."""
        return self._session.admit(host) if id(chain) in self._domains else []

    def hold(self, host: str, submit: Callable[[], None]) -> bool:
        """Whether a link must wait. `submit` is then called when it may go."""
        domain = next(iter(self._chains)) if len(self._chains) == 1 else _domain_of(host)
        if domain in self._open:
            self._held[domain].append(submit)
        return domain in self._open

    def end(self, chain: Chain) -> None:
        self._is_closed = True
        if (domain := self._domains.get(id(chain))) is None:
            return
        self._open[domain] -= 1
        if self._open[domain]:
            return
        del self._open[domain]
        for url, headers in (
            each for start in self._chains[domain] for each in start.cookies_set()
        ):
            if len(self._chains) == 1 or _domain_of(split_url(url)[0].host) == domain:
                self._session.take(url, headers)
        for submit in self._held.pop(domain, ()):
            submit()


def _domain_of(host: str) -> str:
    return host if is_address(host) else ".".join(host.split(".")[-2:])
