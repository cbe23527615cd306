"""One file for each value of `format`."""

from crawlerproj.jobs.linkcheck.formats.github import GithubPrinter
from crawlerproj.jobs.linkcheck.formats.junit import JunitPrinter
from crawlerproj.jobs.linkcheck.formats.markdown import MarkdownPrinter
from crawlerproj.jobs.linkcheck.formats.sarif import SarifPrinter
from crawlerproj.jobs.linkcheck.formats.text import LinesPrinter, LinkPrinter, TextPrinter
from crawlerproj.jobs.linkcheck.places.live import Place

_PRINTERS = {
    "text": TextPrinter,
    "lines": LinesPrinter,
    "junit": JunitPrinter,
    "sarif": SarifPrinter,
    "github": GithubPrinter,
    "markdown": MarkdownPrinter,
}


def printer_for(place: Place) -> LinkPrinter:
    """With `diff`, standard output holds the patch alone."""
    given = place.arguments
    return (LinkPrinter if given.diff else _PRINTERS[given.format])(place.run.console, place)
