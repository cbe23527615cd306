from scrapy.commands import fetch

from crawlerproj.cli import callbacks_only


class Command(callbacks_only.CallbacksOnly, fetch.Command):
    pass
