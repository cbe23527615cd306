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
        """For each distinct change, its item on each page."""
        self._held: set[str | None] = set()
        """The pages that keep their text, since they were not read."""
        now: dict[str, Page] = {}
        for page in tonight:
            now.setdefault(page.url, page)
        absent = {url: page for url, page in before.items() if url not in now}
        aliases = {steady_url(page.asked or url): page for url, page in absent.items()}
        # A timestamp in its URL makes no page appear or go.
        had, has = {*map(steady_url, before)}, {*map(steady_url, now)}
        for url, page in now.items():
            if old := before.get(url) or aliases.get(steady_url(page.asked)):
                absent.pop(old.url, None)
                self._meet_again(old, page)
            elif page.error not in _NOT_TRIED:
                self._remember(None if steady_url(url) in had else Page(url), page)
        for url, old in absent.items():
            if has_gaps or old.found_on in self._held or (self._held and not old.asked):
                self._hold(old)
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

    def _meet_again(self, old: Page, new: Page) -> None:
        if new.error in _NOT_TRIED:
            self._hold(old)
        elif self._job.follows_links and new.error not in (None, *GONE) and not old.error:
            self.unread.append(f"{old.url} ({new.error})")
            self._hold(old)
        else:
            lacks_text = self._job.comparison.compares_text and not old.read  # As in format 1.
            self._remember(None if lacks_text else old, new)

    def _hold(self, old: Page) -> None:
        self.pages[old.url] = old
        self._held.add(old.url)

    def _remember(self, old: Page | None, new: Page) -> None:
        """Compares it with `old`, if there is one. Where there is no text, the error stands in."""
        how, has_failed = self._job.comparison, new.error not in (None, EMPTY)
        if not how.text_column and (has_failed or not how.compares_text):
            new = new._replace(text=[f"({new.error})" if has_failed else ""])
        if old and not self._compare(old, new) and old.text:
            new = new._replace(text=old.text, frame=old.frame, read=old.read)
        self.pages[new.url] = new._replace(again=((), ()))

    def _compare(self, old: Page, new: Page) -> bool:
        """Notes the changes, and returns whether there are any."""
        parts = {"text": (old.text, new.text, new.again[0])}
        if not old.text or (old.error and new.text and not new.error):
            kind = "appeared"
        elif not new.text or (new.error and not old.error):
            kind = "went"
        else:
            kind, parts["frame"] = "changed", (old.frame, new.frame, new.again[1])
        has_changed = False
        for part, texts in parts.items():
            was, now, again = map(self._job.watched, texts)
            for gone, came in changes(was, now, again, (old.read, new.read)):
                lines = map(steady, (*gone, "" if kind == "changed" else new.url, *came))
                self._found[part, *lines][new.url] = Item(kind, new.url, gone, came)
                has_changed = True
        return has_changed
