"""The settings of this project. Its six spiders bring the rest along from `crawl.wiring`."""

BOT_NAME = "crawlerproj"
SPIDER_MODULES = ["crawlerproj.spiders"]
NEWSPIDER_MODULE = "crawlerproj.spiders"
COMMANDS_MODULE = "crawlerproj.cli.commands"
ASYNCIO_EVENT_LOOP = "uvloop.Loop"

ADDONS = {"crawlerproj.addon.Guards": 0, "crawlerproj.crawl.wiring.Project": 1}

FEED_EXPORTERS = {"marshal": None, "pickle": None}

LOG_LEVEL = "WARNING"
LOG_VERSIONS: list[str] = []

# These also cover `scrapy shell` and `scrapy fetch`.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
