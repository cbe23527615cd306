"""Readers that tell what kind of page the crawl has landed on."""

from crawlerproj.rules import logins
from crawlerproj.rules.links import stub_of
from crawlerproj.rules.urls import WEB_PREFIXES, is_well_formed
from crawlerproj.workers.source import Source

_MOST_WORDS_OF_A_SHELL = 25


def is_login_page(page: Source) -> bool:
    """Or a stub that leads to one."""
    if stub := stub_of(page.tree):
        target = page.resolver(page.url).resolve(stub[0])[0]
        return (
            target.startswith(WEB_PREFIXES)
            and is_well_formed(target)
            and logins.is_login_url(target)
        )
    return logins.is_login_page(page.tree)


def is_empty_shell(page: Source) -> bool:
    """It has scripts, and neither a link nor much of a text without them."""
    tree = page.tree
    if tree.css_first("a[href], frame, iframe, meta[http-equiv=refresh i]") is not None:
        return False
    has_scripts = tree.css_first("script[src], script[type=module]") is not None
    return has_scripts and len(logins.words_of(tree)) <= _MOST_WORDS_OF_A_SHELL
