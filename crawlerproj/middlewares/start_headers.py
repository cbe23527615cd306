from scrapy import Request
from w3lib.http import basic_auth_header

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import transfer_of
from crawlerproj.rules.urls import credentials, is_well_formed, split_url
from crawlerproj.run import Run


class StartHeaders(Middleware):
    """Sends the user's headers, and a start URL's own credentials, to the start origins only."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._given = given = [(name, _encode(value)) for name, value in run.arguments.headers]
        self._by_origin = {origin.text: list(given) for origin in run.start_origins}
        has_authorization = any(name.lower() == "authorization" for name, _ in given)
        for url in filter(is_well_formed, run.arguments.start_urls):
            if (login := credentials(url)) and not has_authorization:
                authorization = ("Authorization", basic_auth_header(*login, encoding="utf-8"))
                self._by_origin[split_url(url)[0].text] = [*given, authorization]

    @classmethod
    def applies(cls, run: Run) -> bool:
        return bool(run.arguments.headers) or any("@" in url for url in run.arguments.start_urls)

    def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        listed = self._given if transfer.origin == transfer.listed_origin else []
        for name, value in self._by_origin.get(transfer.origin.text, listed):
            if value not in request.headers.getlist(name):
                request.headers.appendlist(name, [value])


def _encode(value: str) -> bytes:
    return value.encode(errors="surrogateescape")
