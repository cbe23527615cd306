from scrapy.commands import shell

from crawlerproj.cli import callbacks_only


class Command(callbacks_only.CallbacksOnly, shell.Command):
    pass
