"""From the outcome of a URL to the verdict on the links that lead there."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from crawlerproj.crawl.completeness import MANY, Completeness
from crawlerproj.crawl.records import PageKind, Reading, Visit
from crawlerproj.findings.finding import CATCH_ALL, Finding, Verdict
from crawlerproj.jobs.linkcheck.index import LinkIndex
from crawlerproj.jobs.linkcheck.missing import AS_IF_MISSING, is_dead_end, is_listing_for
from crawlerproj.jobs.linkcheck.policy import Policy
from crawlerproj.jobs.linkcheck.readers import Role
from crawlerproj.jobs.linkcheck.reading import Document, LinkReader
from crawlerproj.outcomes import INCONCLUSIVE, SKIPS, UNOPENED, Reason
from crawlerproj.rules.logins import is_login_url
from crawlerproj.rules.urls import split_url
from crawlerproj.run.status import Run
from crawlerproj.sites.built import BuiltSite
from crawlerproj.sites.live import LiveSite
from crawlerproj.sites.sitemaps import Sitemaps
from crawlerproj.store.hashed_set import HashedSet
from crawlerproj.store.queue import Queue

# Other sites turn crawlers away in every way, so only these show that a link there is broken.
_BROKEN_ANYWHERE = {
    *map(Reason.http, (404, 410)),
    Reason.DNS,
    Reason.REFUSED,
    Reason.REDIRECT_LOOP,
    Reason.BAD_URL,
    Reason.TLS,
}
_NO_CONTACT = (Reason.DNS, Reason.REFUSED, Reason.TIMEOUT, Reason.PROXY)
_MOST_NAMED = 5
DEAD_END = "dead-end"


def judge(
    visit: Visit[Any], *, is_inside: bool, is_own: bool, ends_at_wall: bool = False
) -> Finding | None:
    """None if a link there is plainly fine. `is_inside` is the scope, and `is_own` the site."""
    reason, status = visit.reason, visit.status
    # Only a file of our own leaves links unchecked if it cannot be opened.
    if reason is None or (reason in UNOPENED and status and not is_inside):
        if visit.redirects and not is_own and _ends_nowhere(visit, ends_at_wall):
            return Finding(Verdict.UNSURE, DEAD_END, visit.redirects[0].status)
        return _moved(visit) if visit.redirects else None
    if visit.is_conclusive and visit.detail == AS_IF_MISSING:
        return Finding(Verdict.BROKEN, reason, status)
    if not visit.is_conclusive or reason in INCONCLUSIVE or (status or 0) >= 600:
        return Finding(Verdict.UNSURE, reason, status)
    if reason in SKIPS:
        return Finding(Verdict.SKIPPED, reason, status)
    is_broken = is_own or reason in _BROKEN_ANYWHERE
    return Finding(Verdict.BROKEN if is_broken else Verdict.UNSURE, reason, status)


def _ends_nowhere(visit: Visit[Any], ends_at_wall: bool) -> bool:
    """A login page that has only moved to https, say, is still the page that was meant."""
    paths = {split_url(url).target.rstrip("/") for url in (visit.url, visit.final_url)}
    is_walled = ends_at_wall and len(paths) > 1 and not is_login_url(visit.url)
    return is_walled or is_dead_end(visit.url, visit.final_url)


def _moved(visit: Visit[Any]) -> Finding | None:
    """Beyond a temporary redirect, no URL is safe to suggest."""
    permanent = list(takewhile(lambda redirect: redirect.is_permanent, visit.redirects))
    if not permanent or visit.url in (permanent[-1].url, visit.final_url):
        return None
    fragment = next((each.fragment for each in reversed(permanent) if each.fragment), "")
    status = permanent[0].status
    new_url = permanent[-1].url + (f"#{fragment}" if fragment else "")
    if is_listing_for(visit.url, new_url):
        return Finding(Verdict.UNSURE, DEAD_END, status)
    return Finding(Verdict.REDIRECTED, Reason.http(status), status, new_url, is_safe=True)


class Judge:
    """Works out what each visit means on this site, and enters it in the index."""

    def __init__(
        self,
        site: LiveSite,
        reader: LinkReader,
        policy: Policy,
        index: LinkIndex,
        completeness: Completeness,
        sitemaps: Sitemaps | None,
    ) -> None:
        self._site, self._reader, self._policy, self._index = site, reader, policy, index
        self._completeness, self._sitemaps = completeness, sitemaps
        self._built = site if isinstance(site, BuiltSite) else None
        self._max_depth = site.arguments.max_depth
        self.silent_hosts = SilentHosts(site.run)
        self._first_caught: list[str] = []

    def record(self, visit: Visit[Document]) -> Visit[Document]:
        """Returns the visit as it is to be followed."""
        site, embedded = self._site, self._index.embedded
        document = visit.reading.content if visit.reading else None
        if kind := self._page_kind(visit, document):
            visit = visit._replace(page_kind=kind)
        if self._sitemaps and visit.url in site.listed:
            if (checked := self._sitemaps.checked(visit)) is None:
                return visit._replace(reading=None, reason=None, status=None)
            visit = checked
        if visit.redirects:
            visit = self._reader.soft_404.judged_by_landing(visit)
        if visit.reading and document and document.role is Role.FOLLOWED:
            is_no_page = document.is_catch_all and embedded.may_be(visit.url)
            if is_no_page or visit.depth == self._max_depth:
                links = () if is_no_page else visit.reading.links
                visit = visit._replace(reading=Reading(links, document._replace(role=Role.TARGET)))
        is_inside = site.scope.admits(url := visit.final_url)
        is_own = self._completeness.is_own(url) or site.is_on_disk(url)
        finding = self._built.own_finding(visit) if self._built else None
        finding = finding or self._finding(visit, is_inside=is_inside, is_own=is_own)
        self._index.record(visit, finding, is_inside=is_inside)
        if visit.reason and finding and finding.verdict in (Verdict.SKIPPED, Verdict.UNSURE):
            site.run.leave_unchecked(visit.reason, visit.reason != Reason.NEEDS_BUILD)
        if not is_own:
            self.silent_hosts.record(visit)
        if visit.page_kind is PageKind.CATCH_ALL and not embedded.may_be(visit.url):
            site.run.leave_unchecked(CATCH_ALL)
            if len(self._first_caught) < _MOST_NAMED:
                self._first_caught.append(site.shown(visit.url))
        return visit

    def remarks(self) -> Iterator[str]:
        if first := self._first_caught:
            more = self._site.run.unchecked[CATCH_ALL] - len(first)
            urls = ", ".join(first) + (f" and {more:,} more" if more else "")
            yield f"the site answers any URL with one page, and gave that for {urls}"

    def is_reported(self, visit: Visit[Document]) -> bool:
        """Whether whatever went wrong is itself a result, so that the run lacks nothing."""
        site = self._site
        if visit.page_kind is PageKind.CATCH_ALL and self._index.embedded.may_be(visit.url):
            return True
        if visit.reason is None:  # Only a site that is crawled can turn the crawl away.
            is_an_alias = "?" in visit.url and site.is_on_disk(visit.url) and not visit.page_kind
            return is_an_alias or site.reads_sources or not self._reader.is_following
        if visit.detail == AS_IF_MISSING and self._completeness.has_credentials:
            return False  # The site may now refuse this user everything.
        finding = self._finding(visit, is_inside=True, is_own=True)
        return finding is None or finding.verdict is Verdict.BROKEN

    def _page_kind(self, visit: Visit[Document], document: Document | None) -> PageKind | None:
        is_catch_all = document and document.is_catch_all
        if is_catch_all or (self._built and self._built.is_rewritten(visit)):
            return PageKind.CATCH_ALL
        if document and document.leads_to and not visit.page_kind:
            is_live = not self._site.is_on_disk(visit.url)
            if is_live and self._completeness.is_way_home(visit.url, document.leads_to):
                return PageKind.STUB_TO_START
        return None

    def _finding(self, visit: Visit[Document], *, is_inside: bool, is_own: bool) -> Finding | None:
        policy, is_wall = self._policy, False
        if visit.reason is None and not visit.redirects:
            return None
        if policy.accepts_some and policy.accepts(visit.final_url, visit.status, visit.reason):
            return None
        if visit.redirects:
            page = visit.content or self._index.anchors.pages.get(visit.final_url)
            is_wall = page is not None and page.is_wall
        finding = judge(visit, is_inside=is_inside, is_own=is_own, ends_at_wall=is_wall)
        if finding is None:
            return None
        # The suggestion lacks the link's tracking parameters, which its author may want.
        is_safe = finding.is_safe and self._site.stripper.stripped(visit.url) == visit.url
        return finding._replace(is_outside=not is_own, is_safe=is_safe)


class SilentHosts:
    """If no outside host answers at all, the fault may be our own network's."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._has_reached_outside = False
        self._silent: Queue[Visit[Document]] = Queue()

    def record(self, visit: Visit[Document]) -> None:
        if not visit.was_tried or self._has_reached_outside:
            return
        is_distrusted = visit.reason == Reason.TLS and not visit.is_conclusive
        if (visit.reason in _NO_CONTACT or is_distrusted) and visit.status is None:
            self._silent.append(visit)
        elif visit.status or visit.reason in (Reason.ROBOTS, Reason.TLS):
            self._has_reached_outside, self._silent = True, Queue()

    def unreachable(self) -> tuple[int, Iterable[str]]:
        """If no outside host answered, the number of hosts and their URLs. Call it once."""
        hosts = len(HashedSet(split_url(it.final_url).origin.authority for it in self._silent))
        if hosts < MANY:
            return 0, []
        for visit in self._silent:
            if visit.is_conclusive and visit.reason in (Reason.DNS, Reason.REFUSED):
                self._run.leave_unchecked(str(visit.reason))
        return hosts, (visit.url for visit in self._silent)
