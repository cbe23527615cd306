from scrapy import Request

from crawlerproj.middlewares.robots_files import RobotsFile
from crawlerproj.middlewares.robots_gate import RobotsGate
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.urls import Origin


class RobotsByHead(RobotsGate):
    """Stays away from every origin that may have a robots.txt, without reading one."""

    mode = "head"

    async def judge(self, request: Request, origin: Origin) -> tuple[RobotsFile, FetchError | None]:
        file = await self.files.ask_head(request, origin)
        return file, file.refusal
