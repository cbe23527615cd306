"""The results that a spider gives to the HTML report."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from http import HTTPStatus
from itertools import chain
from typing import Any, NamedTuple

from crawlerproj.arguments.shared import Arguments
from crawlerproj.escaping import printable
from crawlerproj.outcomes import SKIPS, UNREACHED, Reason, is_unwanted
from crawlerproj.reports.summary import counted
from crawlerproj.rules.urls import MASK
from crawlerproj.run.records import Journal, Step
from crawlerproj.run.secrets import Secrets, secrets_of, spellings
from crawlerproj.store.queue import Queue
from crawlerproj.store.sorting import sorted_by


class Tone(StrEnum):
    """The values are CSS classes."""

    BAD = "bad"
    WARN = "warn"
    GOOD = "good"
    PLAIN = "plain"


class Kind(NamedTuple):
    label: str
    tone: Tone


FAILED = Kind("failed", Tone.BAD)
SKIPPED = Kind("skipped", Tone.PLAIN)


class Detail(NamedTuple):
    """One line of an expanded finding."""

    source: str = ""
    position: str = ""
    text: str = ""
    change: str | None = None
    suggestion: str | None = None
    marks: tuple[int, ...] = ()
    """Where each highlighted stretch of `text` starts and ends."""


@dataclass(slots=True)
class Entry:
    kind: Kind
    target: str
    reason: str = ""
    note: str = ""
    """A few words that are shown at the end of its line."""
    suggestion: str = ""
    change: str | None = None
    details: list[Detail] = field(default_factory=list)
    place: str = ""
    """A button with this `data-under` selects it."""

    def size(self) -> int:
        """Estimates its size in memory, in bytes."""
        return 400 * (1 + len(self.details))


def listed(*parts: Iterable[Entry]) -> Queue[Entry]:
    findings: Queue[Entry] = Queue()
    for finding in chain(*parts):
        findings.append(finding, finding.size())
    return findings


class Results(NamedTuple):
    """A spider's own part of the report."""

    headline: str
    tone: Tone
    remarks: list[str]
    findings: Queue[Entry]
    template: str = ""
    """The Jinja source of more cards, which are shown before the findings."""
    values: Mapping[str, Any] = {}
    """What that template shows."""
    is_a_check: bool = False
    """If true, the report says whether the run passed, and shows these cards first."""
    script: str = ""
    """More JavaScript, which finds `data` in `packed`."""
    data: Mapping[str, Iterable[object]] = {}


MEANINGS = {
    Reason.BAD_URL: "not a valid URL",
    Reason.DNS: "host name not found",
    Reason.REFUSED: "no connection",
    Reason.TLS: "certificate or TLS fault",
    Reason.PROXY: "the proxy failed",
    Reason.TIMEOUT: "no whole reply in time",
    Reason.TOO_LARGE: "over the size limit",
    Reason.CONNECTION_LOST: "the reply broke off",
    Reason.BAD_REPLY: "unreadable reply",
    Reason.BAD_REDIRECT: "unusable redirect",
    Reason.REDIRECT_LOOP: "endless redirects",
    Reason.RENDER: "could not be rendered",
    Reason.MISSING_FILE: "file not found",
    Reason.UNREADABLE_FILE: "unreadable file",
    Reason.SYMLINK_LOOP: "loop of symbolic links",
    Reason.DAMAGED: "the document cannot be opened",
    Reason.ENCRYPTED: "the document needs a password",
    Reason.SCANNED: "the document has pictures and no text",
    Reason.ROBOTS: "ruled out by robots.txt",
    Reason.PRIVATE_ADDRESS: "on a private network",
    Reason.DUPLICATE_HOST: "host seen before",
    Reason.DUPLICATE_IP: "address seen before",
    Reason.URL_TOO_LONG: "URL too long",
    Reason.SCHEME: "not http or https",
    Reason.ENCODING: "compressed, and not decoded",
    Reason.NOT_ARCHIVED: "not in the archive",
    Reason.NEEDS_BUILD: "only a build can tell",
    Reason.IGNORED: "ignored, as you asked",
    Reason.LOGOUT: "it would end the session",
    Reason.TRAP: "one of endlessly many views",
    Reason.ACTION: "it may change something",
    Reason.SOFT_404: "the site's page for a missing one",
    Reason.LIMIT: "beyond the page limit",
    Reason.INTERRUPTED: "the run ended first",
    Reason.DEPTH: "too deep to be fetched",
    Reason.OUT_OF_SCOPE: "outside the crawl's scope",
    Reason.EXCLUDED: "left out by include or exclude",
    Reason.CONTENT_TYPE: "a type that is not read",
    "missing-anchor": "anchor not found",
    "lacks-prefix": "lacks the site's prefix",
    "wrong-type": "a web page in place of the file",
    "catch-all": "the site gives this page for any URL",
    "removed": "the old site had it",
    "dead-end": "ends at a home, listing, login or parking page",
    **{Reason.http(status): status.phrase.lower() for status in HTTPStatus},
}


def listed_results(journal: Journal) -> Results:
    return with_misses(f"{counted(len(journal.rows), 'URL')} listed", journal.steps)


def with_misses(
    headline: str, steps: Queue[Step], before: Iterable[Entry] = (), after: Iterable[Entry] = ()
) -> Results:
    misses = Queue(sorted_by(map(_miss, filter(_is_miss, steps)), lambda miss: miss.kind != FAILED))
    remarks = [f"{counted(len(misses), 'URL')} could not be retrieved."] if misses else []
    tone = Tone.WARN if misses else Tone.GOOD
    return Results(headline, tone, remarks, listed(before, misses, after))


def _is_miss(step: Step) -> bool:
    if step.reason is None or step.reason in UNREACHED or step.reason == Reason.DEPTH:
        return False
    return step.found_on is None or not is_unwanted(step.reason, step.status)


def _miss(step: Step) -> Entry:
    details = [Detail(step.found_on, "is the first page that links to it")] if step.found_on else []
    note = step.detail if step.final_url == step.url else f"→ {step.final_url} {step.detail}"
    kind = SKIPPED if step.reason in SKIPS else FAILED
    return Entry(kind, step.url, step.reason or "", note.strip(), details=details)


_USERINFO = re.compile(r'(?<=://)[^/?#\s"<>]+(?=@)|(?<=//)[^/?#\s"<>:]*:[^/?#\s"<>]*(?=@)')


class Redactor:
    def __init__(self, arguments: Arguments, known: Secrets | None = None) -> None:
        suspects = secrets_of(arguments.named_secrets(), arguments.start_urls)
        self._known = known = known or Secrets()
        longest_first = sorted({*suspects, *known.values}, key=len, reverse=True)
        self._secrets = [re.compile(spellings(secret)) for secret in longest_first]

    def clean(self, text: str) -> str:
        """Masks credentials, and escapes control characters."""
        if "@" in text:
            text = _USERINFO.sub(MASK, text)
        for secret in self._secrets:
            text = secret.sub(MASK, text)
        text = self._known.masked(text) if self._known.learnt_in(text) else text
        return text if text.isprintable() else printable(text)
