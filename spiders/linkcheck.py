"""linkcheck: broken links and anchors, on a live site, in a built folder or in source files."""

from collections.abc import Iterable
from contextlib import aclosing
from functools import partial
from itertools import chain, filterfalse
from typing import Any

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.crawl.completeness import Completeness
from crawlerproj.crawl.fetcher import LocalFetcher
from crawlerproj.crawl.records import Answer, Visit
from crawlerproj.crawl.spider import JobSpider
from crawlerproj.crawl.walk import Walk, walking
from crawlerproj.errors import Exit, StartError, require_extra
from crawlerproj.files import check_writable
from crawlerproj.findings.finding import Finding, LinkRow, Verdict
from crawlerproj.findings.printer import Check, FindingPrinter, printer_class
from crawlerproj.findings.priorities import Priorities
from crawlerproj.inputs.formats import DOCUMENT_LIBRARIES, FORMATS
from crawlerproj.jobs.linkcheck.anchors import Anchors
from crawlerproj.jobs.linkcheck.index import LinkIndex
from crawlerproj.jobs.linkcheck.policy import Policy
from crawlerproj.jobs.linkcheck.printer import RULES, TextPrinter
from crawlerproj.jobs.linkcheck.readers import Role
from crawlerproj.jobs.linkcheck.reading import Document, FollowingStopped, LinkReader
from crawlerproj.jobs.linkcheck.rows import LinkCounts, RowBuilder
from crawlerproj.jobs.linkcheck.source_tree import SourceTree, site_for
from crawlerproj.jobs.linkcheck.verdicts import Judge
from crawlerproj.net.fetcher import Fetcher
from crawlerproj.net.redirects import Hop
from crawlerproj.outcomes import UNREACHED, FetchError, Reason
from crawlerproj.reports.html.results import Redactor, Results
from crawlerproj.rules.urls import join
from crawlerproj.run.records import Journal
from crawlerproj.sites.built import BuiltSite
from crawlerproj.sites.live import Inventory
from crawlerproj.sites.sitemaps import Sitemaps
from crawlerproj.store.queue import Queue


class LinkcheckSpider(JobSpider[LinkcheckArguments]):
    name = "linkcheck"
    arguments_class = LinkcheckArguments
    row_class = LinkRow

    def new_fetcher(self) -> LocalFetcher:
        given, run = self.arguments, self.run
        self._site = site = site_for(given, run)
        self._policy = Policy(given, site.shown, run.bus)
        keepers = self.settings["FEEDS"], self.settings["ITEM_PIPELINES"], run.journal
        self._rows_are_kept = kept = any((*keepers, given.baseline))
        self._reader = LinkReader(site, self.parser, self._policy, rows_are_kept=kept)
        return LocalFetcher(self.crawler, site, self._reader, self.parser, max_age=given.max_age)

    def open_files(self) -> None:
        if self.arguments.documents:
            require_extra("documents", "text", *DOCUMENT_LIBRARIES)
        self._rows = RowBuilder(self._site, self._policy, self._reader, self.parser)
        self._index = LinkIndex(Anchors(self._site.count_lines), lists_unwanted=self._rows_are_kept)
        self._pages: Queue[str] = Queue()
        self._counts = LinkCounts(self.run, Priorities(self._site.file_of))
        if self.arguments.redirect_map:
            check_writable(self.arguments.redirect_map, "redirect map")

    def results(self, journal: Journal, redactor: Redactor) -> Results:
        from crawlerproj.jobs.linkcheck.report import link_results

        return link_results(journal.rows)

    def printer(self) -> FindingPrinter:
        given, check = self.arguments, Check("linkcheck", "Link check", RULES, self._site.file_of)
        if given.diff:  # Standard output holds the patch alone.
            return FindingPrinter(self.run, check)
        if given.format == "text":
            return TextPrinter(self.run, check, is_quiet=given.quiet)
        return printer_class(given.format)(self.run, check)

    def summary_details(self) -> dict[str, Any]:
        return self._counts.details()

    def summary_lines(self) -> list[str]:
        return self._counts.lines()

    async def work(self, fetcher: Fetcher[Hop, Answer]) -> None:
        given, run, site, migration = self.arguments, self.run, self._site, None
        if given.against:
            from crawlerproj.jobs.linkcheck.migration.old_site import read_old_site
            from crawlerproj.jobs.linkcheck.migration.removed import Migration

            old = await read_old_site(given.against, self.crawler, site, self.parser)
            migration = Migration(old, site, self._policy, self._index)
        async with walking(self.crawler, site, fetcher) as walk:
            if migration and not old.is_whole:
                why = f"{given.against} holds no whole crawl, so it may lack old pages"
                walk.completeness.require_most(0, 1, why)
            orphans, removed = await self._crawl(walk), []
            if migration and run.is_whole:
                removed = await migration.check(partial(self._visit_all, walk, found_on=site.root))
            await self._visit_all(walk, is_last=True)
            if run.error is None:
                # After Ctrl-C in the crawl, the findings so far are all the result there is.
                await run.unless_stopped(self._report(walk, removed, orphans))
        if run.report_limit(given.max_pages):
            walk.advise_on_limit()

    async def _crawl(self, walk: Walk) -> Queue[str] | None:
        """Returns the orphans, if the crawl has seen enough to tell them."""
        given, run, site, index = self.arguments, self.run, self._site, self._index
        sitemaps = Sitemaps(self.crawler) if given.all_pages and site.mount is None else None
        self._judge = Judge(site, self._reader, self._policy, index, walk.completeness, sitemaps)
        if sitemaps:
            await run.unless_stopped(sitemaps.find(site.starts()[0]))
        await walk.begin()
        await self._visit_all(walk)
        if walk.completeness.starts and not (index.read or run.stopped):
            only = f"the start {site.shown(site.starts()[0])} is not an HTML page"
            raise StartError("no file could be read" if site.reads_sources else only)
        await self._follow_suggestions(walk)
        orphans, built = None, site if isinstance(site, BuiltSite) else None
        if run.is_whole and not (run.tally.endings[Reason.DEPTH] or index.has_unread):
            orphans = Queue(built.orphans([index.existing, index.failing]) if built else ())
        if given.all_pages and not run.stopped:
            if sitemaps:
                await sitemaps.find(next(iter(self._pages)))
                await self._visit_all(walk, sitemaps.urls)
            elif built:
                await self._visit_all(walk, filterfalse(site.is_excluded, built.pages()))
            await self._follow_suggestions(walk)
        elif orphans:
            run.leave_unchecked("orphan", len(orphans))
        run.bus.publish(FollowingStopped())
        if built:
            await self._check_side_documents(walk, built)
        return orphans

    async def _visit_all(
        self,
        walk: Walk,
        urls: Iterable[str] = (),
        found_on: str | None = None,
        *,
        is_last: bool = False,
    ) -> None:
        """The URLs are further starts, or else the links of a document from outside the walk."""
        walk.accept(urls, int(bool(found_on)), found_on)
        async for visit in walk.visits(is_last=is_last):
            if not visit.depth and visit.url in walk.completeness.starts:
                await self._note_start(walk, visit)
            visit = self._judge.record(visit)
            document = visit.content
            is_followed = document is not None and document.role is Role.FOLLOWED
            format = FORMATS[document.format] if document and is_followed else None
            is_page = format is not None and (format.is_page or format.is_document)
            if is_page and visit.reason is None:
                self._pages.append(visit.final_url)
                row = LinkRow(self._site.shown(visit.final_url), Verdict.OK, status=visit.status)
                await self.emit(self._counts.counted(row))
            is_reported = self._judge.is_reported(visit)
            walk.completeness.add(visit, is_page=is_page, is_reported=is_reported)
            walk.follow(visit, counts=is_followed)

    async def _note_start(self, walk: Walk, visit: Visit[Document]) -> None:
        site, has_failed = self._site, visit.reason not in (None, *UNREACHED)
        if isinstance(site, SourceTree):
            # A file that is missing is a finding. One that cannot be read leaves links unchecked.
            if has_failed:
                say = self.run.say if self._judge.is_reported(visit) else self.run.mark_incomplete
                say(f"cannot read {site.names[visit.url]}: {visit.cause}")
        elif has_failed:
            start, advice = site.shown(visit.url), site.inventory().advice_on_start
            raise StartError(f"cannot read the start {start}: {visit.cause}{advice}")
        elif site.mount is None:
            site.set_root(join(visit.final_url, "."))
            await self._reader.soft_404.learn(walk, visit)

    async def _follow_suggestions(self, walk: Walk) -> None:
        """A fixed link may lead to pages that no other does, and they need fixing too."""
        is_fixing = self.arguments.fix or self.arguments.diff
        while is_fixing and (urls := self._index.suggest(self._site.lookalikes)):
            await self._visit_all(walk, urls, self._site.root)

    async def _check_side_documents(self, walk: Walk, site: BuiltSite) -> None:
        for url, format in site.side_documents.items():
            response = None
            try:
                response = site.directory.read(url)
                if site.is_excluded(url) or self.run.stopped:
                    continue
                reading = await self._reader.parse(format, Role.FOLLOWED, response)
            except FetchError as error:
                if response is not None:
                    self.run.mark_incomplete(f"cannot read {site.shown(url)}: {error}")
                continue
            self._index.record(Visit(url, 1, None, url, reading=reading), None, is_inside=False)
            await self._visit_all(walk, reading.links, url)

    async def _report(
        self, walk: Walk, removed: list[tuple[str, Finding]], orphans: Queue[str] | None
    ) -> None:
        index, run, counted = self._index, self.run, self._counts.counted
        self._doubt_the_network(walk.completeness)
        index.suggest(self._site.lookalikes)
        lonely = ((url, Finding(Verdict.ORPHAN, None)) for url in orphans or ())
        others = chain(index.unlinked_findings(), removed, lonely)
        batches = self._rows.rows(index, self._pages, others, walk.traps.is_view)
        async with aclosing(batches):
            async for rows in batches:
                await self.emit_all(map(counted, rows), to_the_end=True)
        inventory = self._site.inventory(self._pages)
        for cause, count in (*inventory.unread.items(), (Reason.IGNORED, len(index.ignored))):
            run.leave_unchecked(cause, count)
        run.advise(Reason.NEEDS_BUILD, inventory.build)
        if run.stopped:
            return
        for remark in (*inventory.remarks, *self._policy.remarks(), *self._judge.remarks()):
            run.say(remark)
        fixed = self._rows.fixed(index, knows_orphans=orphans is not None)
        await self.emit_all(map(counted, fixed))
        self._conclude(walk.completeness, inventory)

    def _doubt_the_network(self, completeness: Completeness) -> None:
        hosts, unreached = self._judge.silent_hosts.unreachable()
        if hosts and not self.run.stopped:
            self._index.mark_unsure(unreached)
            advice = "check the network or the proxy, or give external=false"
            why = f"none of {hosts:,} outside hosts could be reached; {advice}"
            if self.arguments.warn_external:
                self.run.say(why)
            else:
                completeness.require_most(0, hosts, why)

    def _conclude(self, completeness: Completeness, inventory: Inventory) -> None:
        """Decide whether the site was checked. Only then may the baseline change."""
        run = self.run
        is_only_a_shell = bool(completeness.shell) and len(self._pages) == 1
        read, unread = inventory.readable, inventory.unreadable
        why = f"{unread:,} of {read + unread:,} documents were not read; {inventory.remedy}"
        if completeness.require_most(read - is_only_a_shell, unread, why):
            would_pass = run.exit_status is Exit.DONE and self.arguments.depth != 0
            why = "only the shell of an app was read; render=browser reads its pages"
            completeness.require_most(0, is_only_a_shell and would_pass, why)
        if run.is_whole and completeness.is_complete and self._pages:
            self._rows.conclude_baseline(self._pages, completeness)
