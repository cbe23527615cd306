"""One file for each value of `format`."""

from importlib import import_module

from crawlerproj.jobs.linkcheck.formats.text import LinkPrinter
from crawlerproj.jobs.linkcheck.places.live import Place


def printer_for(place: Place) -> LinkPrinter:
    """With `diff`, standard output holds the patch alone."""
    name = place.arguments.format
    module = import_module(f"{__name__}.{'text' if name == 'lines' else name}")
    printer: type[LinkPrinter] = getattr(module, f"{name.title()}Printer")
    return (LinkPrinter if place.arguments.diff else printer)(place.run.console, place)
