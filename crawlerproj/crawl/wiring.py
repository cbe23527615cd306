"""The Scrapy components and settings of this project, on top of the guards."""

from collections.abc import Mapping
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlerproj import __version__
from crawlerproj.addon import Guards, add_components, add_defaults, add_guards
from crawlerproj.arguments.guards import GuardArguments
from crawlerproj.arguments.settings import guards_in, write
from crawlerproj.arguments.shared import Arguments
from crawlerproj.errors import SettingError
from crawlerproj.net.curl import check_trusted_certificates

_DEFAULTS = {
    "USER_AGENT": f"crawlerproj/{__version__}",
    "FEED_EXPORT_ENCODING": "utf-8",
    "FEED_URI_PARAMS": "crawlerproj.feeds.extension.uri_params",
}
_JSON_LINES = ("jsonlines", "jsonl", "jl")
_COMPONENTS: dict[str, dict[str, Any]] = {
    "ITEM_PIPELINES": {
        "crawlerproj.pipelines.export.MaskSecrets": -1,
        "crawlerproj.pipelines.export.Export": 10_000,
    },
    "EXTENSIONS": {
        "scrapy.extensions.feedexport.FeedExporter": None,
        "crawlerproj.feeds.extension.Feeds": 10,
        "crawlerproj.reports.summary.Progress": 20,
        "crawlerproj.crawl.plain.PlainRun": 25,
        "crawlerproj.crawl.summary_writer.SummaryWriter": 30,
    },
    "FEED_EXPORTERS": {
        "json": "crawlerproj.feeds.exporters.JsonExporter",
        **dict.fromkeys(_JSON_LINES, "crawlerproj.feeds.exporters.JsonLinesExporter"),
        "csv": "crawlerproj.feeds.exporters.CsvExporter",
        "xml": "crawlerproj.feeds.exporters.XmlExporter",
    },
    "FEED_STORAGES": {
        **dict.fromkeys(("", "file"), "crawlerproj.feeds.storages.FileStorage"),
        "stdout": "crawlerproj.feeds.storages.StdoutStorage",
    },
}

# These replace Scrapy's own lists for a job, whose walk does the work of what is left out.
_BASES_OF_A_JOB = {
    "DOWNLOAD_HANDLERS_BASE": {},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "crawlerproj.middlewares.job.DefaultHeaders": 500,
        "crawlerproj.middlewares.job.ReuseRobotsReplies": 610,
        "crawlerproj.middlewares.archive.Archive": 630,
        "crawlerproj.middlewares.job.LearnCookies": 640,
        "crawlerproj.middlewares.job.DownloaderStats": 850,
    },
    "SPIDER_MIDDLEWARES_BASE": {},
    "EXTENSIONS_BASE": {
        "crawlerproj.crawl.extensions.JobStats": 0,
        "crawlerproj.crawl.extensions.CloseJob": 0,
        "scrapy.extensions.logcount.LogCount": 0,
        "scrapy.extensions.logstats.LogStats": 0,
        "scrapy.extensions.memdebug.MemoryDebugger": 0,
        "scrapy.extensions.memusage.MemoryUsage": 0,
        "scrapy.extensions.throttle.AutoThrottle": 0,
    },
}
_DEFAULTS_OF_A_JOB = {
    # A URL that fails is a row, so Scrapy's log need not call it an error too.
    "RETRY_GIVE_UP_LOG_LEVEL": "INFO",
    "STATS_CLASS": "crawlerproj.net.internals.QuickStats",
}
_READ_BY_COMPONENTS = (*GuardArguments.options(), "archive", "replay", "summary", "report")


class Project:
    """The add-on that gives any spider our feeds, summary and exit statuses."""

    def update_settings(self, settings: BaseSettings) -> None:
        add_defaults(settings, _DEFAULTS)
        for name, components in _COMPONENTS.items():
            add_components(settings, name, components)


def wire_job(settings: BaseSettings, defaults: Mapping[str, Any]) -> None:
    """A job brings all its components along, so it runs in any project."""
    settings.setdict(_BASES_OF_A_JOB, priority="spider")
    add_defaults(settings, {**_DEFAULTS_OF_A_JOB, **defaults})
    Project().update_settings(settings)
    settings.setdefault_in_component_priority_dict("ADDONS", Guards, 0)


def write_arguments(settings: BaseSettings, arguments: Arguments, spider_class: type) -> None:
    """Raises RunError for a wrong setting."""
    if settings["JOBDIR"]:
        raise SettingError("JOBDIR cannot resume these spiders; use archive=DIR")
    for name, option in arguments.options().items():
        if name in _READ_BY_COMPONENTS:
            is_default = getattr(arguments, name) == option.field().default
            priority = SETTINGS_PRIORITIES["addon" if is_default else "cmdline"]
            write(settings, arguments, [name], priority)
    settings.setdict(arguments.implied_settings(), priority="cmdline")
    add_guards(settings, spider_class)
    if arguments.verify_tls and _needs_the_network(arguments):
        check_trusted_certificates()
    arguments.override("headers", guards_in(settings).headers)


def _needs_the_network(given: Arguments) -> bool:
    is_local = given.starts_on_disk and not (given.start_urls or getattr(given, "external", False))
    return not (is_local or getattr(given, "replay", None))
