"""audit: every page and link of a site in one database, and what is wrong with them."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from itertools import chain
from pathlib import Path
from ssl import cert_time_to_seconds
from typing import Any

from crawlerproj.arguments.audit import FINDINGS_SETTING, AuditArguments
from crawlerproj.crawl.fetcher import LocalFetcher
from crawlerproj.crawl.records import Answer, Reading, Visit
from crawlerproj.crawl.spider import JobSpider
from crawlerproj.crawl.walk import Walk, walking
from crawlerproj.errors import Exit, RunError, StartError
from crawlerproj.feeds.storages import refuse_clash
from crawlerproj.files import check_writable, write_whole
from crawlerproj.findings.baseline import Baseline
from crawlerproj.findings.finding import LinkRow, Verdict
from crawlerproj.findings.priorities import Priorities
from crawlerproj.inputs.formats import type_by_name
from crawlerproj.jobs.audit.inventory import Inventory
from crawlerproj.jobs.audit.outputs import (
    RULES,
    PageRow,
    ProblemPrinter,
    size_of_sitemap,
    write_sitemap,
)
from crawlerproj.jobs.audit.reading import AuditedFolder, AuditReader, Content, site_for
from crawlerproj.jobs.audit.recorder import Recorder, has_failed
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.handler import CertificateSeen
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import UNREACHED, Reason
from crawlerproj.reports.html.results import Redactor, Results
from crawlerproj.rules.audit import COLUMNS
from crawlerproj.rules.text import HTML_TYPES
from crawlerproj.rules.urls import MASK, join, written_origin
from crawlerproj.run.records import Journal
from crawlerproj.sites.sitemaps import Sitemaps
from crawlerproj.store import scratch
from crawlerproj.store.queue import Queue

_CERTIFICATE_NOTICE = timedelta(days=14)


class AuditSpider(JobSpider[AuditArguments]):
    name = "audit"
    arguments_class = AuditArguments
    row_class = PageRow

    def new_fetcher(self) -> LocalFetcher:
        self._site = site = site_for(self.arguments, self.run)
        self._certificates: dict[str, str] = {}
        self.run.bus.subscribe(CertificateSeen, self._certificates.setdefault)
        reader = AuditReader(site, self.parser, self.arguments)
        return LocalFetcher(self.crawler, site, reader, self.parser)

    def open_files(self) -> None:
        given, run = self.arguments, self.run
        for what, path in (("database", given.database), ("sitemap", given.sitemap)):
            if path:
                check_writable(path, what)
                refuse_clash(self.crawler, path, what)
                if type_by_name(path.name) in HTML_TYPES:
                    raise RunError(f"the {what} cannot be {path}, which is named as a page")
        self.extra_columns = [name for name, _ in given.extract]
        self._inventory = Inventory(self.extra_columns, self._is_wanted)
        self._baseline = Baseline(given, run.secrets, RULES) if given.baseline else None
        self._printer = ProblemPrinter(run, given.format, self._site.file_of)
        self._findings = self._printer.findings
        self._sitemaps = Sitemaps(self.crawler, is_expected=False)
        self._priorities = Priorities(self._site.file_of)
        self._recorder = Recorder(self._site, self._inventory)
        self._home = ""
        """Where the start has led."""

    def printer(self) -> ProblemPrinter:
        return self._printer

    def summary_lines(self) -> list[str]:
        return [*self._priorities.lines()]

    def results(self, journal: Journal, redactor: Redactor) -> Results:
        from crawlerproj.jobs.audit.report import audit_results

        return audit_results(self._inventory, self._findings, redactor, self._certificate_end())

    async def work(self, fetcher: Fetcher[Hop, Answer]) -> None:
        given, run, site = self.arguments, self.run, self._site
        if given.sitemap and site.mount and not site.mount.public_origin:
            raise RunError("sitemap needs site_url, with the site's host")
        try:
            async with walking(self.crawler, site, fetcher) as walk:
                await self._crawl(walk)
                if run.error is None:
                    await self._conclude(walk)
            if run.report_limit(given.max_pages):
                walk.advise_on_limit()
            if given.database and run.has_results:
                self._inventory.save(given.database)
            if given.sitemap:
                self._write_sitemap(given.sitemap)
        except sqlite3.OperationalError as error:
            raise scratch.unwritable(error) from None

    async def _crawl(self, walk: Walk) -> None:
        site, listed = self._site, list[str]()
        if isinstance(site, AuditedFolder):
            listed = sorted(site.listed)
        else:
            await self.run.unless_stopped(self._sitemaps.find(site.starts()[0]))
        await walk.begin()
        async for visit in walk.visits(is_last=False):
            self._record(walk, visit, visit.depth)
        if not (site.mount or self.run.stopped):
            await self._sitemaps.find(self._home)
            listed = self._sitemaps.urls
        walk.accept(() if self.run.stopped else filter(site.is_internal, listed))
        # No link leads to what only a sitemap lists, so it has no depth.
        async for visit in walk.visits():
            self._record(walk, visit, None)

    def _record(self, walk: Walk, visit: Visit[Content], depth: int | None) -> None:
        site, content = self._site, visit.content
        is_page = content is not None and content.format == "html"
        if not self._home and visit.reason not in UNREACHED:
            if not is_page:
                cause = visit.cause if visit.reason else "it is not an HTML page"
                raise StartError(f"cannot read the start {site.shown(visit.url)}: {cause}")
            self._home = visit.final_url
            site.set_root(site.root or join(self._home, "."))
        if visit.url in site.listed:
            if (checked := self._sitemaps.checked(visit)) is None:
                if visit.status == HTTPStatus.FORBIDDEN:  # It may be missing, or refused for now.
                    self._recorder.record_unseen(visit, Verdict.UNSURE)
                return
            visit = checked
        limit = self.arguments.depth
        if content and is_page and limit is not None and (depth is None or depth > limit):
            # As in linkcheck, a link of the last level is checked, and its page is not.
            cells = {name: content.cells[name] for name in ("type", "bytes", "seconds")}
            visit, is_page = visit._replace(reading=Reading((), Content(cells))), False
            self.run.leave_unchecked(Reason.DEPTH)
            self._recorder.record_unseen(visit._replace(reason=Reason.DEPTH), Verdict.SKIPPED)
        self._recorder.record(visit, depth)
        if is_page:
            self._findings.add(LinkRow(site.shown(visit.final_url), Verdict.OK))
        walk.completeness.add(visit, is_page=is_page, is_reported=has_failed(visit))
        walk.follow(visit, counts=is_page)

    async def _conclude(self, walk: Walk) -> None:
        run, inventory, completeness = self.run, self._inventory, walk.completeness
        if ends := self._certificate_end():
            date = datetime.fromtimestamp(cert_time_to_seconds(ends), UTC)
            if date - run.started < _CERTIFICATE_NOTICE:
                inventory.add_problem(self._home, "certificate", f"it ends on {date:%Y-%m-%d}")
        inventory.conclude(is_whole=run.is_whole)
        await self.emit_all(map(self._row, inventory.pages()), to_the_end=True)
        home, pages = self._site.shown(self._home), len(self._findings.pages)
        is_complete = run.is_whole and completeness.is_complete
        if completeness.shell and pages == 1:
            completeness.require_most(0, 1, "only the shell of an app was read")
        self._report(Queue(self._compared(home, pages, is_complete=is_complete)))
        if self._baseline and is_complete:
            self._baseline.conclude(home, pages, completeness.require_most)

    def _compared(self, home: str, pages: int, *, is_complete: bool) -> Iterator[LinkRow]:
        if baseline := self._baseline:
            baseline.begin(home, pages, {})
        for url, rule, detail in self._inventory.problems():
            row = LinkRow(url, rule, detail or None, is_failing=rule in self.arguments.fail_on)
            yield baseline.compared(row) if baseline else row
        if baseline and is_complete:
            was_checked = self._recorder.coverage.was_checked
            yield from baseline.fixed_problems(
                lambda old: self._is_wanted(old.url, old.verdict) and was_checked(old)
            )

    def _report(self, findings: Queue[LinkRow]) -> None:
        for row in findings:
            source, line, links = self._inventory.place_of(row.url, row.verdict, row.reason or "")
            self._findings.add(placed := replace(row, source=source, line=line))
            if row.fails:
                self.run.raise_exit_status(Exit.FINDING)
                self._priorities.add(placed, links)
        if path := self.settings[FINDINGS_SETTING]:
            read = (LinkRow(url, Verdict.OK) for url in self._findings.pages)
            rows = chain(read, self._recorder.coverage.unseen, findings)
            lines = (json.dumps(row.cells()).encode() + b"\n" for row in rows)
            write_whole(Path(path), lines, "findings")

    def _write_sitemap(self, path: Path) -> None:
        run, mount = self.run, self._site.mount
        if not (run.is_whole and run.has_results) or run.unchecked[Reason.DEPTH]:
            run.say("the sitemap is not written, since it would lack pages")
            return
        urls = Queue(self._inventory.canonical_urls())
        if self._recorder.coverage.has_doubts and len(urls) < 0.9 * size_of_sitemap(path):
            why = "since URLs that gave an error may hide pages; remove it to write it anew"
            run.say(f"the longer sitemap {path} is left as it was, {why}")
            return
        root = mount.public(self._site.root) if mount else join(self._home, "/")
        public = (root + url[1:] for url in urls) if mount else urls
        write_sitemap(path, (url for url in public if MASK not in url), root)

    def _certificate_end(self) -> str:
        return self._certificates.get(written_origin(self._home), "") if self._home else ""

    def _row(self, values: Sequence[Any]) -> PageRow:
        row = PageRow(*values[: len(COLUMNS)])
        row.indexable = bool(row.indexable)
        vars(row).update(zip(self.extra_columns, values[len(COLUMNS) :], strict=True))
        return row

    def _is_wanted(self, url: str, rule: str) -> bool:
        return rule not in self.arguments.skip and not self._site.is_ignored(url)
