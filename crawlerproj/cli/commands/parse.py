from scrapy.commands import parse

from crawlerproj.cli import callbacks_only


class Command(callbacks_only.CallbacksOnly, parse.Command):
    pass
