from crawlerproj.middlewares.cap import Cap
from crawlerproj.outcomes import Reason


class TimeCap(Cap):
    """Gives each attempt its time. The handler starts the clock once the request has its turn."""

    argument = "max_seconds"
    meta_key = "download_timeout"
    reason = Reason.TIMEOUT
