"""Keeps a crawl out of sort orders, calendars and other endless variations of a site's pages.

Every link of a page with content is followed. Any other page is a view: the site marks it so, or
it brings nothing new. A view's links are only sampled, until one of them leads to content.
All this is decided in the order of the visits, so timing changes nothing.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from crawlerproj.crawl.records import Entry, Visit
from crawlerproj.rules.urls import has_asset_name
from crawlerproj.rules.variations import Hints, Variation, may_multiply, variation_of
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue
from crawlerproj.store.table import Table

# How many links of one shape are sampled in a row, while none of them brings anything new.
_LIKELY_CONTENT, _UNMARKED, _UNPROVEN, _MARKED = 200, 30, 5, 3
# Clocks and counters give a page a few new numbers. A table gives it more.
_MANY_NUMBERS = 5
_MAX_SHAPES = 1000
_NO_HINTS: Hints = (False, "", (), "")

_Link = tuple[Entry, str, bool, bool]
"""A link, the URL to request for it, whether it is nofollow, and whether its page is marked."""


class TrapGuard:
    def __init__(self, seen: HashedSet, target_of: Callable[[str, int], str | None]) -> None:
        """`target_of` gives None for a link that is external, or that is not requested anyway."""
        self._seen, self._target_of = seen, target_of
        self.cut = HashedSet()
        self._cut_shapes: Counter[str] = Counter()
        self._start_marks: set[str] = set()
        self._heeds_nofollow_links = True
        self._views = HashedSet()
        self._nofollow, self._followed = HashedSet(), HashedSet()
        """The URLs first met as nofollow links, and those of them that a plain link has met too."""
        self._words, self._values, self._sampled_values = HashedSet(), HashedSet(), HashedSet()
        self._proven = HashedSet()
        """The shapes that have led to content."""
        self._samples: Table[int] = Table()
        """How many links of each kind have been sampled since the last one that led to content."""
        self._held_by_page: Table[list[Entry]] = Table(lambda links: 200 * len(links))
        """For a page that is a view only until a plain link leads there."""
        self._held: Queue[_Link] = Queue()
        self._held_urls, self._sampled_pages = HashedSet(), HashedSet()
        self._can_sample_more = self._has_doubts = False

    def needs(self, visit: Visit[Any]) -> bool:
        """Whether to call `admit`. On most static sites, only the starts need it."""
        has_hints = visit.reading is not None and visit.reading.hints is not None
        return has_hints or self._has_doubts or not visit.depth

    def is_view(self, url: str) -> bool:
        return url in self._views or (url in self._nofollow and url not in self._followed)

    def admit(self, visit: Visit[Any], new: list[str]) -> list[Entry]:
        """Judge the visit. Returns what to accept: some of its `new` links, and held ones."""
        page, reading = visit.final_url, visit.reading
        says_nofollow, canonical, nofollow, words = (reading and reading.hints) or _NO_HINTS
        # A page that this crawl does not read cannot stand in for another.
        canonical = canonical if canonical and self._target_of(canonical, 1) else ""
        marks = {canonical, "nofollow" if says_nofollow else ""} - {""}
        if visit.is_start:
            self._note_start(visit, marks, nofollow)
        elif marks - self._start_marks:
            self._views.add(page)
        is_marked = not visit.is_start and self.is_view(page)
        marked_links = set(nofollow if self._heeds_nofollow_links else ())
        for url in marked_links.intersection(new):
            self._has_doubts |= self._nofollow.add(url)
        entries: list[Entry] = [(url, visit.depth + 1, page) for url in new]
        if self._is_content(visit, words, is_marked=is_marked) or visit.is_start:
            return entries + self._released_by(visit, marked_links)
        held = {each: None for each in entries if self._holds(each, marked_links, is_marked)}
        self._has_doubts |= bool(entries) and self._sampled_pages.add(page)
        if held and page in self._nofollow and page not in self._views:
            self._held_by_page[page] = [*held]
        return [each for each in entries if each not in held]

    def retry(self) -> list[Entry]:
        """The held links whose shape has led to content since they were met."""
        entries = []
        for _ in range(len(self._held) if self._can_sample_more else 0):
            entry, target, _, _ = link = self._held.popleft()
            if entry[0] in self._seen or self._samples_link(link):
                entries.append(entry)
            else:
                self._held.append(link, len(target))
        self._can_sample_more = False
        return entries

    def give_up(self, *, is_interrupted: bool) -> Iterator[Entry]:
        """The links that are still held. They join `cut`."""
        while self._held:
            entry, target, _, _ = self._held.popleft()
            if entry[0] not in self._seen and not is_interrupted and self.cut.add(entry[0]):
                shape = variation_of(target).shape
                if shape in self._cut_shapes or len(self._cut_shapes) < _MAX_SHAPES:
                    self._cut_shapes[shape] += 1
            yield entry

    def commonest_shape(self) -> str:
        return "/" + self._cut_shapes.most_common(1)[0][0].partition("/")[2]

    def _note_start(self, visit: Visit[Any], marks: set[str], nofollow: tuple[str, ...]) -> None:
        """A mark that a start has is on the whole site, and a canonical link to it is a default."""
        self._start_marks |= {*marks, visit.final_url}
        links = visit.reading.links if visit.reading and nofollow else ()
        pages = {url for url in links if self._target_of(url, 1) and not has_asset_name(url)}
        if 4 * len(pages.intersection(nofollow)) > 3 * len(pages - {visit.final_url}):
            self._heeds_nofollow_links = False

    def _released_by(self, content: Visit[Any], marked_links: set[str]) -> list[Entry]:
        """A page with content vouches for the pages that it links to, and for the way to it."""
        entries: list[Entry] = []
        if content.reading and len(self._nofollow):
            for url in sorted(self._nofollow.among(content.reading.links) - marked_links):
                if self._followed.add(url):
                    entries += self._held_by_page.pop(url) or ()
        if content.found_on and content.found_on in self._sampled_pages:
            self._prove(variation_of(content.final_url))
            if (source := variation_of(content.found_on)).is_paged or not content.reason:
                self._prove(source)
        return entries

    def _is_content(self, visit: Visit[Any], words: str, *, is_marked: bool) -> bool:
        page = visit.final_url
        if not visit.was_tried or visit.is_repeat:
            return False
        if not (is_marked or may_multiply(page)):
            return True
        variation = variation_of(page)
        new_values = [each for each in variation.values if self._values.add(each)]
        # Sites mark the later pages of a list too, so those are judged by their words.
        if is_marked and not variation.is_paged:
            return False
        has_new_words = self._learn_words(words, is_dated=variation.is_dated)
        is_distinct = self._words.add(f" {hash(words)}") or not words
        is_new = is_distinct and bool(new_values) and not is_marked
        # Pages such as ?id=1 and ?id=2 may differ in a single number.
        has_new_id = is_new and not visit.reason and not variation.ids.isdisjoint(new_values)
        if has_new_words or has_new_id:
            self._prove(variation)
            return True
        self._views.add(page)
        if is_new:
            self._note_new_view(visit, variation)
        return False

    def _learn_words(self, words: str, *, is_dated: bool) -> bool:
        """Returns whether the new ones make a page content."""
        new = [each for each in self._words.lacking(words.split()) if self._words.add(each)]
        has_word_or_picture = any(each.isalpha() or each[0] == "/" for each in new)
        return has_word_or_picture or (len(new) >= _MANY_NUMBERS and not is_dated)

    def _note_new_view(self, visit: Visit[Any], variation: Variation) -> None:
        """It has a new value and differs from every page before, so the sampling goes on."""
        self._restart(variation, [_LIKELY_CONTENT] + ([] if visit.reason else [_UNPROVEN]))
        # The items of a list may say next to nothing, and the list still goes on.
        if visit.reading and visit.reading.hints and visit.found_on:
            source = variation_of(visit.found_on)
            if source.is_paged and source.family != variation.family:
                self._prove(source)

    def _prove(self, variation: Variation) -> None:
        self._can_sample_more |= self._proven.add(variation.shape)
        self._restart(variation, [_LIKELY_CONTENT, _UNMARKED, _UNPROVEN, _MARKED])

    def _restart(self, variation: Variation, limits: list[int]) -> None:
        for limit in limits:
            self._can_sample_more |= bool(self._samples.pop(f"{limit} {variation.shape}"))

    def _holds(self, entry: Entry, nofollow: set[str], is_marked: bool) -> bool:
        url, depth, _ = entry
        target = self._target_of(url, depth)
        if target is None or target in self._seen:
            return False
        if self._samples_link(link := (entry, target, url in nofollow, is_marked)):
            return False
        if self._held_urls.add(url):
            self._held.append(link, len(target))
        return True

    def _samples_link(self, link: _Link) -> bool:
        _, target, is_nofollow, is_marked = link
        variation = variation_of(target)
        new_values = self._sampled_values.lacking(self._values.lacking(variation.values))
        kind, is_doubted = variation.shape, is_nofollow or is_marked
        is_promising = kind in self._proven or not may_multiply(target)
        if is_promising and new_values:
            limit = _UNPROVEN if is_nofollow else _LIKELY_CONTENT
        elif is_promising:
            limit = _MARKED if is_doubted else _UNMARKED
        elif new_values and not (is_doubted and variation.ids.isdisjoint(new_values)):
            limit = _UNPROVEN
        else:
            # Parameters combine into countless shapes, so those without content share one limit.
            limit, kind = _UNMARKED, "marked" if is_doubted else f"all of {variation.family}"
        if (count := self._samples.get(key := f"{limit} {kind}") or 0) >= limit:
            return False
        self._samples[key] = count + 1
        for each in variation.values:
            self._sampled_values.add(each)
        return True
