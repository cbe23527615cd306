"""Takes the text from a page. Parser processes import this, so it must not load Scrapy."""

from crawlerproj.inputs.formats import document_format, module_of
from crawlerproj.inputs.source import Source
from crawlerproj.jobs.websearch.readers import visible_text
from crawlerproj.rules.selection import selected

_FRAME = ":is(nav, aside, header, footer):not(article *)"


def page_text(page: Source, select: str | None) -> tuple[list[str], list[str]] | None:
    """The lines of the main content and those of the frame, or None if the page is empty."""
    if format := document_format(page.url, page.media_type):
        return [*filter(str.strip, "\n".join(module_of(format).parse(page).texts).splitlines())], []
    if (body := page.tree.body) is None or not (whole := visible_text(body).splitlines()):
        return None
    if not (parts := selected(page.tree, select or "main, [role=main]")) and not select:
        for node in selected(page.tree, _FRAME):
            node.decompose()
        parts = [body]
    own = set(text := [line for part in parts for line in visible_text(part).splitlines()])
    return text, [] if select else [line for line in whole if line not in own]
