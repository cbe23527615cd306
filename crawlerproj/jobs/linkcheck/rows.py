"""From the index to linkcheck's rows, once the crawl is over."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from typing import Any, cast

from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.crawl.completeness import Completeness
from crawlerproj.errors import Exit
from crawlerproj.findings.finding import Change, Finding, LinkRow, Verdict
from crawlerproj.findings.priorities import Priorities
from crawlerproj.jobs.linkcheck.index import LinkIndex, Placed
from crawlerproj.jobs.linkcheck.policy import Policy
from crawlerproj.jobs.linkcheck.printer import RULES
from crawlerproj.jobs.linkcheck.reading import LinkReader
from crawlerproj.outcomes import Reason
from crawlerproj.parsing.pool import ParserPool
from crawlerproj.rules.mentions import Occurrence
from crawlerproj.run.status import Run
from crawlerproj.sites.live import LiveSite
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue


class RowBuilder:
    def __init__(
        self, site: LiveSite, policy: Policy, reader: LinkReader, parser: ParserPool
    ) -> None:
        """Raises RunError for an input that cannot be read."""
        self._given = given = cast(LinkcheckArguments, site.arguments)
        self._site, self._run, self._policy, self._reader = site, site.run, policy, reader
        self._sources = self._fixer = self._baseline = None
        # Most runs need none of these, and do not wait for their imports.
        if given.sources:
            from crawlerproj.jobs.linkcheck.fix.sources import Sources

            self._sources = Sources(given.sources, site, reader)
        if given.fix or given.diff:
            from crawlerproj.jobs.linkcheck.fix.fixer import Fixer

            self._fixer = Fixer(site, parser)
        if given.baseline:
            from crawlerproj.findings.baseline import Baseline

            self._baseline = Baseline(given, self._run.secrets, RULES)

    async def rows(
        self,
        index: LinkIndex,
        pages: Queue[str],
        others: Iterable[tuple[str, Finding]],
        is_view: Callable[[str], bool],
    ) -> AsyncGenerator[list[LinkRow], None]:
        """`others` are the findings that stand on no link, such as orphans."""
        if self._baseline and pages:
            renamed = self._sources.names_of(pages) if self._sources else {}
            self._baseline.begin(self._site.shown(next(iter(pages))), len(pages), renamed)
        async for placed in index.placed(self._reader, self._policy, is_view):
            if self._baseline and is_view(placed.source.url):
                self._baseline.add_view(self._site.shown(placed.source.url))
            yield self._compared(await self._link_rows(placed))
        for url, finding in others:
            yield self._compared([self._row(url, finding)])
        for part in (self._sources, self._fixer):
            for remark in part.remarks() if part else ():
                self._run.say(remark)

    def fixed(self, index: LinkIndex, *, knows_orphans: bool) -> Iterator[LinkRow]:
        """The findings of the baseline that are gone."""
        if self._baseline is not None:
            read = HashedSet(self._run.secrets.masked(self._site.shown(url)) for url in index.read)
            yield from self._baseline.fixed(read.__contains__, knows_orphans=knows_orphans)

    def conclude_baseline(self, pages: Queue[str], completeness: Completeness) -> None:
        """Call this after a complete run only."""
        if self._baseline and (self._given.update_baseline or not self._given.files):
            start = self._site.shown(next(iter(pages)))
            self._baseline.conclude(start, len(pages), completeness.require_most)

    async def _link_rows(self, placed: Placed) -> list[LinkRow]:
        traced = await self._sources.trace(placed) if self._sources else None
        fixed: set[Occurrence] = set()
        if self._fixer is not None and not self._run.stopped:
            if self._sources is None:
                fixed = await self._fixer.fix_document(placed)
            elif traced is not None:
                fixed = await self._fixer.fix_source(placed, traced, self._sources)
        rows, page = [], self._site.shown(placed.source.url)
        for link, finding in placed.findings:
            row = self._row(link.target + (f"#{link.fragment}" if link.fragment else ""), finding)
            row.source, row.text, at = page, link.text, link
            if traced is not None and link in traced.links:
                row.source, at = str(traced.path), traced.links[link]
            row.line, row.column, row.end = at.line, at.column, at.end
            if link in fixed:
                row.verdict, row.change, row.is_failing = Verdict.OK, Change.FIXED, False
            rows.append(row)
        return rows

    def _row(self, url: str, finding: Finding) -> LinkRow:
        row = LinkRow(self._shown(url), finding.verdict, finding.reason, finding.status)
        row.suggestion = finding.suggestion and self._shown(finding.suggestion)
        given = self._given
        is_waived = finding.is_outside and given.warn_external
        row.is_failing = row.verdict in given.fail_on and not (is_waived or row.is_left_out)
        return row

    def _shown(self, url: str) -> str:
        target, mark, fragment = url.partition("#")
        return self._site.shown(target) + mark + fragment

    def _compared(self, rows: list[LinkRow]) -> list[LinkRow]:
        return [*map(self._baseline.compared, rows)] if self._baseline else rows


class LinkCounts:
    def __init__(self, run: Run, priorities: Priorities) -> None:
        self._run, self._priorities = run, priorities
        self._pages = 0
        self._needing_a_build = HashedSet()
        """These are counted by their rows, since an anchor has no visit."""
        self._verdicts: Counter[str] = Counter()
        self._changes: Counter[str] = Counter()

    def counted(self, row: LinkRow) -> LinkRow:
        self._pages += row.is_page
        if row.is_failing and row.fails:
            self._run.raise_exit_status(Exit.FINDING)
            if self._run.console.stderr_is_terminal:
                self._priorities.add(row)
        if row.verdict is not Verdict.OK and not row.is_left_out:
            self._verdicts[row.verdict] += 1
        if row.reason == Reason.NEEDS_BUILD and self._needing_a_build.add(row.url):
            self._run.leave_unchecked(row.reason)
        if row.change:
            self._changes[row.change] += 1
        return row

    def details(self) -> dict[str, Any]:
        counts = {"pages": self._pages, "findings": self._verdicts, "changes": self._changes}
        return {**counts, "unchecked": +self._run.unchecked}

    def lines(self) -> list[str]:
        changes = f" ({_listed(self._changes)})" if self._changes else ""
        totals = f"pages visited: {self._pages:,}; findings: {_listed(self._verdicts)}{changes}"
        return [totals, *self._priorities.lines()]


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"
