"""Each spider's arguments, declared once for `-a`, the console command and the docs.

Only the checks of settings import Scrapy, so that `--help` and a bad argument are answered at once.
"""

from crawlerproj.arguments.audit import AuditArguments
from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.arguments.mirror import MirrorArguments
from crawlerproj.arguments.probe import ProbeArguments
from crawlerproj.arguments.rurls import RurlsArguments
from crawlerproj.arguments.shared import Arguments
from crawlerproj.arguments.websearch import WebsearchArguments

BY_SPIDER: dict[str, type[Arguments]] = {
    "rurls": RurlsArguments,
    "websearch": WebsearchArguments,
    "linkcheck": LinkcheckArguments,
    "audit": AuditArguments,
    "mirror": MirrorArguments,
    "probe": ProbeArguments,
}
