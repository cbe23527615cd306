from scrapy.commands import view

from crawlerproj.cli import callbacks_only


class Command(callbacks_only.CallbacksOnly, view.Command):
    pass
