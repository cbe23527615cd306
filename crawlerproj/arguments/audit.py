import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.arguments.check import CheckArguments
from crawlerproj.arguments.declare import option, path_option
from crawlerproj.arguments.shared import Comparison
from crawlerproj.rules.audit import COLUMNS, RULES

FINDINGS_SETTING = "AUDIT_FINDINGS_FILE"
_rules = values.names(*RULES)
# A selector may hold spaces, and an equals sign between its brackets.
_BEFORE_A_PAIR = re.compile(r"\n|[\s,]+(?=[\w-]+=)(?![^\[]*\])")
_TAKEN = {*COLUMNS, "cells", "column_values", "columns", "identity", "keys", "position"}


def _columns(text: str) -> tuple[tuple[str, str], ...]:
    found: dict[str, tuple[str, str]] = {}
    for pair in filter(None, map(str.strip, _BEFORE_A_PAIR.split(text))):
        name, _, css = (each.strip() for each in pair.partition("="))
        if not (css and re.fullmatch(r"[^\W\d_][\w-]*", name)):
            raise ValueError(f"holds '{pair}', which is not name=CSS, such as price=.price")
        if name.lower() in {*_TAKEN, *found}:
            raise ValueError(f"holds the name '{name}', which is taken")
        try:
            found[name.lower()] = name, values.selector(css)
        except ValueError as error:
            raise ValueError(f"holds '{css}', which {error}") from None
    return tuple(found.values())


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class AuditArguments(CheckArguments):
    """docs/audit.md explains these."""

    spider = "audit"
    purpose = "list every page and link of a site, and what is wrong with them"
    usage = "URL | DIRECTORY [START]"
    examples = (
        "https://example.com/ --report audit.html -O pages.csv",
        "build/html --site-url https://example.com/ --database site.db --sitemap sitemap.xml",
    )
    positional = alternatives = ("directory", "start")
    comparison = Comparison(uses_baseline=True, findings_setting=FINDINGS_SETTING)

    database: Path | None = path_option("write the pages, links and problems to this SQLite file")
    sitemap: Path | None = path_option("write the indexable, canonical pages as a sitemap")
    extract: tuple[tuple[str, str], ...] = option(
        _columns,
        "",
        "add a column with the text of this element",
        metavar="NAME=CSS",
        separator="\n",
    )
    fail_on: frozenset[str] = option(
        _rules,
        ",".join(name for name, rule in RULES.items() if rule.fails),
        "the rules that fail the run, or none",
        metavar="RULE",
        separator=",",
    )
    skip: frozenset[str] = option(
        _rules, "", "the rules to leave out", metavar="RULE", separator=","
    )
    ignore: tuple[str, ...] = CheckArguments.changed(
        "ignore", help="skip the URLs that match one of these"
    )

    def implied_settings(self) -> dict[str, object]:
        return {"READ_CERTIFICATES": True}

    def _link_bounds(self) -> Iterator[str]:
        yield from super()._link_bounds()
        yield "The sitemaps were read. No other site was contacted."
