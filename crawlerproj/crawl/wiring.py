"""The Scrapy components and settings that every spider brings along."""

from collections.abc import Callable, Mapping
from ipaddress import ip_network
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlerproj import __version__
from crawlerproj.errors import RunError

# A project's settings and -s win over these.
DEFAULTS: dict[str, Any] = {
    "USER_AGENT": f"crawlerproj/{__version__}",
    "DNS_LOOKUP": "crawlerproj.net.resolver.system_lookup",
    "DNS_TIMEOUT": 20,
    "KEEP_ALIVE": True,
    "RETRY_TIMES": 2,
    "BACK_OFF_SECONDS": 1,
    "PUBLIC_NETWORKS": [],
    "FEED_EXPORT_ENCODING": "utf-8",
    "FEED_URI_PARAMS": "crawlerproj.feeds.extension.uri_params",
}

# These replace Scrapy's own lists, so a user's DOWNLOADER_MIDDLEWARES and the like add to them.
COMPONENTS: dict[str, Any] = {
    "DOWNLOADER": "crawlerproj.net.downloader.PoliteDownloader",
    "DOWNLOAD_HANDLERS_BASE": dict.fromkeys(
        ("http", "https"), "crawlerproj.net.handler.HttpHandler"
    ),
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "crawlerproj.middlewares.unique_host.UniqueHost": 100,
        "crawlerproj.middlewares.unique_ip.UniqueIp": 150,
        "crawlerproj.middlewares.proxy.EnvironmentProxy": 200,
        "crawlerproj.middlewares.resolve.Resolve": 250,
        "crawlerproj.middlewares.private_address.PrivateAddressGuard": 300,
        "crawlerproj.middlewares.robots_head.RobotsByHead": 400,
        "crawlerproj.middlewares.robots_rules.ObeyRobots": 410,
        "crawlerproj.middlewares.size_cap.SizeCap": 500,
        "crawlerproj.middlewares.time_cap.TimeCap": 510,
        "crawlerproj.middlewares.no_compression.NoCompression": 520,
        "crawlerproj.middlewares.robots_reuse.ReuseRobotsReplies": 530,
        "crawlerproj.middlewares.replay.Replay": 600,
        "crawlerproj.middlewares.archive.Archive": 610,
        "crawlerproj.middlewares.back_off.BackOff": 700,
        "crawlerproj.middlewares.start_headers.StartHeaders": 800,
    },
    "SPIDER_MIDDLEWARES_BASE": {},
    "ITEM_PIPELINES_BASE": {
        "crawlerproj.pipelines.deduplicate.Deduplicate": 100,
        "crawlerproj.pipelines.export.Export": 1000,
    },
    "EXTENSIONS_BASE": {
        "scrapy.extensions.closespider.CloseSpider": 0,
        "crawlerproj.feeds.extension.Feeds": 10,
        "crawlerproj.reports.progress.Progress": 20,
        "crawlerproj.reports.closing.Closing": 30,
    },
    "FEED_EXPORTERS_BASE": {
        "json": "crawlerproj.feeds.exporters.JsonExporter",
        **dict.fromkeys(
            ("jsonlines", "jsonl", "jl"), "crawlerproj.feeds.exporters.JsonLinesExporter"
        ),
        "csv": "crawlerproj.feeds.exporters.CsvExporter",
        "xml": "crawlerproj.feeds.exporters.XmlExporter",
    },
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}

_STORAGES = {
    "": "crawlerproj.feeds.storages.FileStorage",
    "file": "crawlerproj.feeds.storages.FileStorage",
    "stdout": "crawlerproj.feeds.storages.StdoutStorage",
}

_ARGUMENT_FOR_SETTING = {
    "CONCURRENT_REQUESTS": "concurrency",
    "CONCURRENT_REQUESTS_PER_DOMAIN": "per_host",
    "DOWNLOAD_DELAY": "delay",
    "DOWNLOAD_MAXSIZE": "max_bytes",
    "DOWNLOAD_TIMEOUT": "max_seconds",
}


def wire(settings: BaseSettings, defaults: Mapping[str, Any]) -> None:
    settings.setdict({**DEFAULTS, **defaults}, priority="addon")
    settings.setdict(COMPONENTS, priority="spider")
    storages = {**settings.getdict("FEED_STORAGES_BASE"), **_STORAGES}
    settings.set("FEED_STORAGES_BASE", storages, priority="spider")


def arguments_from(settings: BaseSettings) -> dict[str, object]:
    """Scrapy's usual politeness settings, where a user set them, stand for our arguments."""
    return {
        argument: settings[setting]
        for setting, argument in _ARGUMENT_FOR_SETTING.items()
        if settings.getpriority(setting)
    }


def check(settings: BaseSettings) -> None:
    """Raises RunError for a setting that would otherwise fail with a traceback, or do harm."""
    if settings["JOBDIR"]:
        raise RunError("JOBDIR cannot resume these spiders; use archive=DIR")
    readers: dict[str, Callable[[str], object]] = {
        "BACK_OFF_SECONDS": settings.getfloat,
        "DNS_LOOKUP": lambda name: load_object(settings[name]),
        "DNS_TIMEOUT": settings.getfloat,
        "KEEP_ALIVE": settings.getbool,
        "PUBLIC_NETWORKS": lambda name: [*map(ip_network, settings.getlist(name))],
        "RETRY_TIMES": settings.getint,
    }
    for name, read in readers.items():
        try:
            read(name)
        except (ValueError, ImportError, NameError) as error:
            raise RunError(f"the setting {name} is not valid: {error}") from None
