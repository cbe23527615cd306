"""Compares the pages of two nights, for every job that has no baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crawlerproj.outcomes import UNREACHED, Reason
from crawlerproj.reports.summary import counted
from crawlerproj.watch.noise import Lines, changes, steady, steady_url
from crawlerproj.watch.plan import Job
from crawlerproj.watch.state import EMPTY, Page

GONE = (Reason.http(404), Reason.http(410))
_NOT_TRIED = (*UNREACHED, Reason.ACTION, Reason.TRAP)


class Item(NamedTuple):
    """One thing that happened. A message shows the first few of each kind."""

    kind: str
    subject: str
    gone: Lines = ()
    came: Lines = ()


class Difference:
    """`pages` is what to remember. A page keeps the text that was last told, until it changes."""

    def __init__(self, job: Job, before: dict[str, Page], tonight: list[Page], has_gaps: bool):
        self._job, self.pages, self.unread = job, dict[str, Page](), list[str]()
        self._found: defaultdict[tuple[str, ...], dict[str, Item]] = defaultdict(dict)
        now = {page.url: page for page in reversed(tonight)}
        absent = {url: page for url, page in before.items() if url not in now}
        aliases = {steady_url(page.asked or url): page for url, page in absent.items()}
        had, has, held = {*map(steady_url, before)}, {*map(steady_url, now)}, set[str | None]()
        for page in (each for each in tonight if now[each.url] is each):
            old = before.get(page.url) or aliases.get(steady_url(page.asked))
            absent.pop(old.url if old else "", None)
            has_failed = job.follows_links and page.error not in (None, *GONE)
            if old and (page.error in _NOT_TRIED or (has_failed and not old.error)):
                self.unread += [] if page.error in _NOT_TRIED else [f"{old.url} ({page.error})"]
                self.pages[old.url] = old
                held.add(old.url)
            elif page.error not in _NOT_TRIED:
                page = self._with_lines(page)
                # A timestamp makes no new page, and a state of format 1 has no text.
                is_known = old.read or not job.comparison.compares_text if old else False
                if is_known or not (old or steady_url(page.url) in had):
                    page = self._compare(old or Page(page.url), page)
                self.pages[page.url] = page._replace(again=((), ()))
        for url, old in absent.items():
            if has_gaps or old.found_on in held or (held and not old.asked):
                self.pages[url] = old
                held.add(url)
            elif steady_url(url) not in has:
                self._compare(old, Page(url))

    def news(self) -> tuple[str, list[Item]]:
        """A title, and its items. The same change on several pages is one item."""
        if not self._job.comparison.compares_text:
            items = [*self._rows()]
            came = sum(item.kind == "appeared" for item in items)
            title = f"{counted(came, 'row')} appeared, {len(items) - came:,} went"
            return title if items else "", items
        items, told, frame = [], set[tuple[str, str]](), []
        total = sum(bool(page.text) for page in self.pages.values())
        for (part, *_), by_url in self._found.items():
            first, is_on_most = next(iter(by_url.values())), 2 * len(by_url) > total
            if is_on_most and (part == "frame" or (len(by_url) > 2 and first.kind == "changed")):
                subject = f"the frame of {counted(len(by_url), 'page')}, such as {first.subject}"
                items.append(first._replace(kind="changed", subject=subject))
                frame = ["the frame changed"]
            elif part == "text":
                more = f" and {counted(len(by_url) - 1, 'more page')}" if len(by_url) > 1 else ""
                items.append(first._replace(subject=first.subject + more))
                told.update((first.kind, url) for url in by_url)
        counts = sorted(Counter(kind for kind, _ in told).items())
        parts = [f"{counted(count, 'page')} {kind}" for kind, count in counts]
        return ", ".join([*parts, *frame]), items

    def _rows(self) -> Iterator[Item]:
        items = [item for by_url in self._found.values() for item in by_url.values()]
        came = dict.fromkeys(f"{it.subject} {line}".strip() for it in items for line in it.came)
        gone = dict.fromkeys(f"{it.subject} {line}".strip() for it in items for line in it.gone)
        yield from (Item("appeared", line) for line in came if line not in gone)
        yield from (Item("went", line) for line in gone if line not in came)

    def _with_lines(self, page: Page) -> Page:
        """Where there is no text to compare, the error is compared."""
        error, how = page.error not in (None, EMPTY) and page.error, self._job.comparison
        if how.text_column or (how.compares_text and not error):
            return page
        return page._replace(text=[f"({error})" if error else ""])

    def _compare(self, old: Page, new: Page) -> Page:
        """Notes the changes, and returns the page to remember."""
        kind = "changed" if new.text and (old.error or not new.error) else "went"
        kind = "appeared" if not old.text or (old.error and new.text and not new.error) else kind
        remembered = new._replace(text=old.text, frame=old.frame, read=old.read)
        parts = zip(("text", "frame"), (old.text, old.frame), (new.text, new.frame), new.again)  # noqa: B905
        for part, *texts in [*parts][: 2 if kind == "changed" else 1]:
            was, now, again = map(self._job.watched, texts)
            for gone, came in changes(was, now, again, (old.read, new.read)):
                lines = map(steady, (*gone, "" if kind == "changed" else new.url, *came))
                self._found[part, *lines][new.url] = Item(kind, new.url, gone, came)
                remembered = new
        return remembered if old.text else new
