"""Holds the parts that all of a crawler's requests share."""

import resource
from contextlib import suppress
from functools import partial

from scrapy.crawler import Crawler

from crawlerproj.arguments.settings import guards_in
from crawlerproj.arguments.shared import Arguments
from crawlerproj.net.credentials import StartCredentials
from crawlerproj.net.health import HealthTable, RetryPolicy
from crawlerproj.net.internals import start_delay
from crawlerproj.net.limits import RateLimiter
from crawlerproj.net.resolver import Proxies, Resolver
from crawlerproj.run.status import per_crawler, run_of

MAX_IDLE_CONNECTIONS = 128
_OTHER_OPEN_FILES = MAX_IDLE_CONNECTIONS + 64


class Network:
    def __init__(self, crawler: Crawler) -> None:
        settings, guards = crawler.settings, guards_in(crawler.settings)
        self.concurrency = _affordable(guards.concurrency)
        run, given = run_of(crawler), getattr(crawler.spider, "arguments", None)
        given = given if isinstance(given, Arguments) else None
        self.host_on_disk = f"{run.nonce}.invalid" if given and given.starts_on_disk else None
        """The made-up host of the files that are checked on disk."""
        self.retry_policy = RetryPolicy(settings)
        by_host = settings.getdict("DOWNLOAD_SLOTS")
        for host in guards.hosts:
            own = {"concurrency": host.per_host, "delay": host.delay}
            stated = {name: value for name, value in own.items() if value is not None}
            by_host[host.name] = {**by_host.get(host.name, {}), **stated}
        self.limiter = RateLimiter(
            self.concurrency,
            guards.per_host,
            guards.delay,
            by_host,
            start_delay=partial(start_delay, crawler),
            is_one_host=bool(given and given.limits_all_hosts_as_one),
        )
        proxies = Proxies(reads_environment=settings.getbool("HTTPPROXY_ENABLED"))
        self.resolver = Resolver(settings, self.concurrency, self.retry_policy, proxies)
        starts = getattr(crawler.spider, "start_urls", ())
        self.credentials = StartCredentials(starts, guards, given, run)
        self.health_of = HealthTable(self.retry_policy, run.say).of


network_of = per_crawler(Network)


def _affordable(concurrency: int) -> int:
    """As many connections as the limit on open files allows, after raising it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * concurrency + _OTHER_OPEN_FILES
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return concurrency
    with suppress(ValueError, OSError, OverflowError):
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    return max(1, min(concurrency, (soft - _OTHER_OPEN_FILES) // 2))
