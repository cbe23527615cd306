"""Settings of the process. What a spider needs, it brings along from `crawl.wiring`."""

BOT_NAME = "crawlerproj"
SPIDER_MODULES = ["crawlerproj.spiders"]
COMMANDS_MODULE = "crawlerproj.cli.commands"
ASYNCIO_EVENT_LOOP = "uvloop.Loop"

FEED_EXPORTERS = {"marshal": None, "pickle": None}

LOG_LEVEL = "WARNING"
LOG_VERSIONS: list[str] = []

# These also cover `scrapy shell` and `scrapy fetch`.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
DOWNLOAD_VERIFY_CERTIFICATES = True
