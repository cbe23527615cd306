"""Enters each visit in the inventory, with the problems that it shows by itself."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from crawlerproj.crawl.records import Visit
from crawlerproj.jobs.audit.inventory import Inventory
from crawlerproj.jobs.audit.readers import LOADED_KINDS
from crawlerproj.jobs.audit.reading import AuditedSite, Content
from crawlerproj.outcomes import INCONCLUSIVE, SKIPS, Reason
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
        self.name_of = lru_cache(maxsize=1 << 16)(self._name_of)

    def record(self, visit: Visit[Content], depth: int | None) -> None:
        """A URL that redirects has a row, and so has the page where it ends."""
        site, (url, final_url) = self._site, map(self.name_of, (visit.url, visit.final_url))
        is_robots = visit.reason == Reason.ROBOTS
        cells = {"url": final_url, "status": visit.status, "depth": depth, "indexable": False}
        cells["_error"] = visit.reason if has_failed(visit) or is_robots else None
        if visit.reason == Reason.MISSING_FILE:
            cells["status"] = 404
        if is_moved := bool(visit.redirects) and url != final_url:
            status = visit.redirects[0].status
            self._add_page(cells | {"url": url, "status": status, "_redirect": final_url})
            if len(visit.redirects) > 1 and not has_failed(visit):
                self._add_problem(
                    url, "redirect-chain", f"{len(visit.redirects)} hops to {final_url}"
                )
        if has_failed(visit):
            source = f", linked from {self.name_of(visit.found_on)}" if visit.found_on else ""
            self._add_problem(url, "error-page", f"{visit.reason}{source}")
        if visit.reading and (content := visit.content):
            self._record_content(visit.final_url, cells, content)
        elif not is_moved or site.is_internal(visit.final_url):
            self._add_page(cells)

    def _record_content(self, url: str, cells: dict[str, Any], content: Content) -> None:
        name_of, page, mount = self.name_of, cells["url"], self._site.mount
        links = [(page, name_of(link[0]), *link[1:4]) for link in content.links]
        cells["_lines"] = [link[4] for link in content.links]
        cells |= {f"_{n}": value for n, value in enumerate(content.extracted)}
        cells |= content.cells
        if content.format == "html":
            cells["_digest"], canonical = cells.pop("digest"), cells["canonical"]
            cells["canonical"] = canonical and name_of(canonical)
            cells["_redirect"] = cells.pop("refresh") and name_of(content.cells["refresh"])
            cells["links_out"] = len({each[1] for each in links if each[2] == "link"} - {page})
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

    def _name_of(self, url: str) -> str:
        with suppress(ValueError):
            url = self._site.locate(url)
        return self._site.shown(url).encode(errors="backslashreplace").decode()
