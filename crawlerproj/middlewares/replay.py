from scrapy import Request
from scrapy.http import Response

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.resolver import Lookup
from crawlerproj.net.transfer import transfer_of
from crawlerproj.outcomes import FetchError, Reason
from crawlerproj.run import Run


class Replay(Middleware):
    """Answers every request from an archive, so that none reaches a turn or the network."""

    def __init__(self, run: Run) -> None:
        from crawlerproj.archive.replaying import open_for_replay

        super().__init__(run)
        assert run.arguments.replay_path is not None
        self._catalog = open_for_replay(run.arguments.replay_path, run.say)
        self._has_met_mask = False
        run.resolver.ask = self._lookup

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.arguments.replay_path is not None

    def process_request(self, request: Request) -> Response:
        if stored := self._catalog.find(request):
            if stored.is_masked and not self._has_met_mask:
                self._has_met_mask = True
                self.run.say("where pages repeated a credential, the archive has it redacted")
            return stored.deliver(request)
        if transfer_of(request).is_robots:
            return Response(request.url, status=404)
        raise FetchError(Reason.NOT_ARCHIVED)

    async def _lookup(self, host: str) -> Lookup:
        if (lookup := self._catalog.lookup(host)) is None:
            raise FetchError(Reason.NOT_ARCHIVED, f"no address for {host}")
        return lookup
