from scrapy import Request

from crawlerproj.middlewares.base import Middleware
from crawlerproj.net.transfer import transfer_of
from crawlerproj.run import Run


class RobotsByHead(Middleware):
    """Stays away from every origin that may have a robots.txt, without reading one."""

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.arguments.robots == "head"

    async def process_request(self, request: Request) -> None:
        transfer = transfer_of(request)
        if transfer.is_robots:
            return
        file = await self.run.robots_files.ask_head(transfer)
        transfer.robots, transfer.robots_refused = file.transfer, file.refusal is not None
        if file.refusal is not None:
            raise file.refusal.copy()
