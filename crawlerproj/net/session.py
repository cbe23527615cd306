"""The one cookie jar: for a whole run, for a chain of redirects, or for a rendered page."""

from collections.abc import Iterable, Sequence

from crawlerproj.rules.cookies import Cookie, parse_set_cookie
from crawlerproj.rules.urls import Origin, split_url


class Session:
    """No cookie expires in mid-run, since a slow crawl would then see another site."""

    def __init__(self, withheld: Sequence[Cookie] = ()) -> None:
        self.cookies: dict[tuple[str, str, str], Cookie] = {}
        self.withheld = withheld
        """The cookies of the user's file that are not in use. It may hold a whole browser's."""

    def admit(self, host: str) -> list[Cookie]:
        """Start using the file's cookies for this host, and return them."""
        admitted = [cookie for cookie in self.withheld if cookie.is_for_host(host)]
        if admitted:
            self.withheld = [cookie for cookie in self.withheld if not cookie.is_for_host(host)]
            self.cookies = {cookie[:3]: cookie for cookie in admitted} | self.cookies
        return admitted

    def take(self, url: str, set_cookie: Sequence[bytes]) -> list[Cookie]:
        """Apply the Set-Cookie headers of a reply, and return the cookies that they set."""
        made = []
        for cookie, has_expired in filter(None, (parse_set_cookie(url, h) for h in set_cookie)):
            if has_expired:
                self.cookies.pop(cookie[:3], None)
            else:
                self.cookies[cookie[:3]] = cookie
                made.append(cookie)
        return made

    def for_url(self, origin: Origin, url: str) -> list[Cookie]:
        target = split_url(url).target
        found = (each for each in self.cookies.values() if each.is_for(origin, target))
        return sorted(found, key=lambda cookie: -len(cookie.path))


def cookie_header(cookies: Iterable[Cookie]) -> bytes:
    pairs = (f"{each.name}={each.value}" for each in cookies)
    return "; ".join(pairs).encode(errors="surrogateescape")
