"""The Scrapy add-on that puts the guards into any project."""

import sys
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlerproj.arguments.checking import check_settings, ineffective_settings
from crawlerproj.arguments.guards import GuardArguments
from crawlerproj.arguments.settings import guards_in, write
from crawlerproj.errors import Exit, RunError, print_error
from crawlerproj.middlewares.base import Component
from crawlerproj.net.credentials import client_certificate
from crawlerproj.net.curl import check_trusted_certificates
from crawlerproj.net.health import RETRY_DEFAULTS
from crawlerproj.rules.credential_names import is_credential_name
from crawlerproj.run.status import run_of

_DEFAULTS: dict[str, Any] = {
    "DOWNLOADER": "crawlerproj.net.downloader.PoliteDownloader",
    "DNS_LOOKUP": "crawlerproj.net.resolver.system_lookup",
    "DNS_TIMEOUT": 20,
    "KEEP_ALIVE": True,
    "PUBLIC_NETWORKS": [],
    **RETRY_DEFAULTS,
}
_SCRAPYS = "scrapy.downloadermiddlewares"
# These go into Scrapy's *_BASE lists, so that a project can move them or set them to None.
_COMPONENTS: dict[str, dict[str, Any]] = {
    "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), "crawlerproj.net.handler.HttpHandler"),
    "DOWNLOADER_MIDDLEWARES": {
        "crawlerproj.middlewares.unique_host.UniqueHost": 100,
        "crawlerproj.middlewares.unique_ip.UniqueIp": 150,
        "crawlerproj.middlewares.stay_logged_in.StayLoggedIn": 180,
        "crawlerproj.middlewares.skip_actions.SkipActions": 190,
        "crawlerproj.middlewares.size_cap.SizeCap": 200,
        "crawlerproj.middlewares.time_cap.TimeCap": 210,
        "crawlerproj.middlewares.private_address.PrivateAddressGuard": 310,
        "crawlerproj.middlewares.robots_head.RobotsByHead": 410,
        "crawlerproj.middlewares.robots_rules.ObeyRobots": 420,
        "crawlerproj.middlewares.replay.Replay": 620,
        "crawlerproj.middlewares.back_off.BackOff": 710,
        f"{_SCRAPYS}.robotstxt.RobotsTxtMiddleware": None,
        f"{_SCRAPYS}.retry.RetryMiddleware": None,
        f"{_SCRAPYS}.httpproxy.HttpProxyMiddleware": None,
    },
    "ITEM_PIPELINES": {"crawlerproj.pipelines.deduplicate.Deduplicate": 100},
}


class Guards(Component):
    """`ADDONS = {"crawlerproj.addon.Guards": 0}`"""

    def update_settings(self, settings: BaseSettings) -> None:
        spider_class, run = self.crawler.spidercls, run_of(self.crawler)
        try:
            add_guards(settings, spider_class)
        except RunError as error:
            # Scrapy's own commands would print a traceback and exit 1.
            print_error(run.name, error)
            sys.exit(Exit.FAILED)
        for line in ineffective_settings(settings, spider_class):
            run.say(line)


def add_guards(settings: BaseSettings, spider_class: type) -> None:
    """Raises RunError for a wrong setting. Calling it again changes nothing."""
    check_settings(settings, spider_class)
    _confine_credentials(settings)
    guards = guards_in(settings)
    client_certificate(guards)
    if guards.verify_tls and not hasattr(spider_class, "arguments_class"):
        check_trusted_certificates()  # Our own spiders check only if they need the network.
    write(settings, guards, GuardArguments.options())
    add_defaults(settings, _DEFAULTS)
    for name, components in _COMPONENTS.items():
        add_components(settings, name, components)
    if settings["HTTPCACHE_ENABLED"]:
        cache = {
            f"{_SCRAPYS}.httpcache.HttpCacheMiddleware": None,
            "crawlerproj.middlewares.http_cache.HttpCache": 900,
        }
        add_components(settings, "DOWNLOADER_MIDDLEWARES", cache)


def add_defaults(settings: BaseSettings, defaults: dict[str, Any]) -> None:
    for name, value in defaults.items():
        if not settings.getpriority(name):
            settings.set(name, value, "addon")


def add_components(settings: BaseSettings, name: str, components: dict[str, Any]) -> None:
    """A component that is None is taken out."""
    base = f"{name}_BASE"
    merged = {**settings.getdict(base), **components}
    kept = {key: value for key, value in merged.items() if value is not None}
    settings.set(base, kept, max(settings.getpriority(base) or 0, SETTINGS_PRIORITIES["addon"]))


def _confine_credentials(settings: BaseSettings) -> None:
    """Scrapy sends its default headers to every host. So a credential moves to `headers`."""
    defaults = settings.getdict("DEFAULT_REQUEST_HEADERS")
    names = [name for name in defaults if is_credential_name(name) and "proxy" not in name.lower()]
    if moved := {name.lower(): value for name in names if (value := defaults.pop(name))}:
        given = guards_in(settings).headers
        replaced = {name.lower() for name, _ in given}
        kept = [each for each in moved.items() if each[0] not in replaced]
        lines = [f"{name}: {value}" for name, value in (*kept, *given)]
        settings.set("DEFAULT_REQUEST_HEADERS", defaults, "cmdline")
        settings.set("CRAWLERPROJ_HEADERS", lines, "cmdline")
