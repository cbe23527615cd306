"""All that a replica must know to be the coordinator's spider."""

import os
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.misc import load_object

from crawlerproj.cluster.core_roles import Clustered
from crawlerproj.errors import RunError
from crawlerproj.middlewares.base import Middleware
from crawlerproj.run.status import run_of

_TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR")
# Rows and outputs stay with the coordinator, and so do lookups.
_NOT_FOR_REPLICAS: dict[str, Any] = {
    **{name: {} for name in ("ADDONS", "FEEDS", "ITEM_PIPELINES", "ITEM_PIPELINES_BASE")},
    "EXTENSIONS": {},
    "EXTENSIONS_BASE": {"scrapy.extensions.throttle.AutoThrottle": 0},
    "SPIDER_MODULES": [],
    "DNS_LOOKUP": None,
    "LOG_FILE": None,
}


class Briefing(NamedTuple):
    spider_class: type
    arguments: Any
    settings: Settings
    central_middlewares: list[tuple[type, float]]
    """Each that runs on the coordinator, with its order."""
    folder: str
    environment: dict[str, str]
    started: datetime
    nonce: str
    secrets: list[str]
    fingerprint: str


def central_middlewares(crawler: Crawler) -> list[Any]:
    running = crawler.engine.downloader.middleware.middlewares
    return [each for each in running if isinstance(each, Middleware) and each.is_central]


def briefing_of(crawler: Crawler, spider: Clustered) -> Briefing:
    settings, run = crawler.settings.copy(), run_of(crawler)
    settings.frozen = False
    listed = settings.getwithbase("DOWNLOADER_MIDDLEWARES").items()
    orders = {load_object(name): order for name, order in listed if order is not None}
    own = {kind: order for kind, order in orders.items() if not getattr(kind, "is_central", False)}
    changes = {
        **_NOT_FOR_REPLICAS,
        "DOWNLOADER_MIDDLEWARES_BASE": own,
        "DOWNLOADER_MIDDLEWARES": {},
    }
    for name, value in changes.items():
        settings.pop(name, None)
        settings.set(name, value, "cmdline")
    central = [(type(each), orders[type(each)]) for each in central_middlewares(crawler)]
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.lower().endswith("_proxy") or name in _TRUST
    }
    return Briefing(
        type(spider),
        spider.arguments,
        settings,
        central,
        str(Path.cwd()),
        environment,
        run.started,
        run.nonce,
        run.secrets.values,
        spider.fingerprint(),
    )


def move_in(briefing: Briefing) -> None:
    """Take on the coordinator's folder, proxies and trusted authorities. Raises RunError."""
    os.chdir(briefing.folder if os.access(briefing.folder, os.X_OK) else "/")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(briefing.environment)
    for name in _TRUST:
        path = briefing.environment.get(name)
        if path and not any(map(os.path.exists, path.split(os.pathsep))):
            raise RunError(f"{name} names {path}, which is missing")
