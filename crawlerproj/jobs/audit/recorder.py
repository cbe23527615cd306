"""Enters each visit in the inventory, with the problems that it shows by itself."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from crawlerproj.crawl.records import Visit
from crawlerproj.findings.finding import LinkRow, Verdict
from crawlerproj.jobs.audit.coverage import LINKED_FROM, Coverage
from crawlerproj.jobs.audit.inventory import Inventory
from crawlerproj.jobs.audit.readers import LOADED_KINDS
from crawlerproj.jobs.audit.reading import AuditedSite, Content
from crawlerproj.outcomes import INCONCLUSIVE, SKIPS, TRANSIENT, Reason
from crawlerproj.reports.summary import readable_size

_LARGE_IMAGE_BYTES = 500 * 1024


def has_failed(visit: Visit[Any]) -> bool:
    """Whether the URL is certainly broken, and not just out of our reach."""
    is_doubtful = visit.reason in SKIPS or visit.reason in INCONCLUSIVE
    return bool(visit.reason) and visit.is_conclusive and not is_doubtful


class Recorder:
    def __init__(self, site: AuditedSite, inventory: Inventory) -> None:
        self._site, self._inventory = site, inventory
        self._masked = site.run.secrets.masked
        self._name_of = lru_cache(maxsize=1 << 16)(self._shown)
        self.coverage = Coverage()

    def record(self, visit: Visit[Content], depth: int | None) -> None:
        reason = visit.reason
        if reason in (Reason.OUT_OF_SCOPE, Reason.SCHEME) and not visit.redirects:
            return  # It is no URL of the site.
        if reason != Reason.BAD_URL or visit.redirects:
            self._record_reply(visit, depth)
        is_unknown = bool(reason) and not has_failed(visit)
        if reason and is_unknown:
            self._site.run.leave_unchecked(reason, reason != Reason.OUT_OF_SCOPE)
        if is_unknown or reason in TRANSIENT:
            self.record_unseen(visit, Verdict.SKIPPED if reason in SKIPS else Verdict.UNSURE)
        else:
            for url in {visit.url, visit.final_url}:
                self.coverage.add_seen(self._masked(self._name_of(url)))

    def record_unseen(self, visit: Visit[Any], verdict: Verdict) -> None:
        url = self._masked(self._name_of(visit.url))
        self.coverage.add_unseen(LinkRow(url, verdict, visit.reason, visit.status))

    def _record_reply(self, visit: Visit[Content], depth: int | None) -> None:
        """A URL that redirects has a row, and so has the page where it ends."""
        url, final_url = self._name_of(visit.url), self._name_of(visit.final_url)
        is_broken, hops = has_failed(visit), len(visit.redirects)
        status = 404 if visit.reason == Reason.MISSING_FILE else visit.status
        cells = {"url": final_url, "status": status, "depth": depth, "indexable": False}
        cells["_error"] = visit.reason if is_broken or visit.reason == Reason.ROBOTS else None
        if is_moved := hops > 0 and url != final_url:
            status = visit.redirects[0].status
            self._add_page(cells | {"url": url, "status": status, "_redirect": final_url})
            if hops > 1 and not is_broken:
                self._add_problem(url, "redirect-chain", f"{hops} hops to {final_url}")
        if is_broken:
            source = LINKED_FROM + self._name_of(visit.found_on) if visit.found_on else ""
            self._add_problem(url, "error-page", f"{visit.reason}{source}")
        if content := visit.content:
            self._record_content(visit.final_url, cells, content)
        elif not is_moved or self._site.is_internal(visit.final_url):
            self._add_page(cells)

    def _record_content(self, url: str, cells: dict[str, Any], content: Content) -> None:
        name_of, page, mount = self._name_of, cells["url"], self._site.mount
        links = [(page, name_of(to), kind, text, mark) for to, kind, text, mark, _ in content.links]
        cells["_lines"] = [link[-1] for link in content.links]
        cells |= content.cells
        if content.format == "html":
            for column in ("canonical", "_redirect"):
                cells[column] = cells[column] and name_of(cells[column])
            cells["links_out"] = len({to for _, to, kind, _, _ in links if kind == "link"} - {page})
        if not self._add_page(cells):
            return
        self._inventory.add_links(self._masked(links))
        for rule, detail in content.problems:
            self._add_problem(page, rule, detail)
        if cells["type"].startswith("image/") and (cells["bytes"] or 0) > _LARGE_IMAGE_BYTES:
            self._add_problem(page, "large-image", readable_size(cells["bytes"]))
        if (mount.public(url) if mount else url).startswith("https:"):
            for target, kind, *_ in content.links:
                is_plain = target.startswith("http:") and not self._site.is_on_disk(target)
                if is_plain and kind in LOADED_KINDS:
                    self._add_problem(page, "mixed-content", target)

    def _add_page(self, cells: dict[str, Any]) -> bool:
        return self._inventory.add_page(self._masked(cells))

    def _add_problem(self, url: str, rule: str, detail: str) -> None:
        self._inventory.add_problem(self._masked(url), rule, self._masked(detail))

    def _shown(self, url: str) -> str:
        with suppress(ValueError):
            url = self._site.locate(url)
        return self._site.shown(url).encode(errors="backslashreplace").decode()
