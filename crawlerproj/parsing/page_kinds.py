"""Readers that tell what kind of page the crawl has landed on, and how it links to others."""

from typing import Any

from crawlerproj.inputs.source import Source
from crawlerproj.rules import logins
from crawlerproj.rules.actions import is_marked
from crawlerproj.rules.forms import Form, form_tree
from crawlerproj.rules.links import Kind, references, stub_of
from crawlerproj.rules.text import decode
from crawlerproj.rules.urls import is_web_url

_MOST_WORDS_OF_A_SHELL = 25


def is_login_page(page: Source) -> bool:
    """A stub that redirects to a login page counts too."""
    if stub := stub_of(page.tree):
        target = page.resolver(page.url).resolve(stub[0])[0]
        return is_web_url(target) and logins.is_login_url(target)
    return logins.is_login_page(page.tree)


def login_form(page: Source, fields: dict[str, str]) -> dict[str, Any] | None:
    """Fills in the form with the most of the user's fields, and the fewest others."""
    encoding, text = decode(page.body, page.content_type)
    tree = form_tree(text)
    forms = [form for node in tree.css("form") if (form := Form(tree, node)).names & fields.keys()]
    if not forms:
        return None
    form = max(forms, key=lambda each: (len(each.names & fields.keys()), -len(each.names)))
    action, *sent = form.submission(fields, encoding)
    url = page.page_resolver().resolve(action)[0] if action else page.url
    return {"names": form.names, "passwords": form.passwords, "request": (url, *sent)}


def is_empty_shell(page: Source) -> bool:
    """The page has scripts, and until they run it has no link and little text."""
    tree = page.tree
    if tree.css_first("script[src], script[type=module]") is None:
        return False
    has_few_words = len(logins.words_of(tree)) <= _MOST_WORDS_OF_A_SHELL
    has_a_message = any(node.text().strip() for node in tree.css("h1"))
    links = "a[href]:not([href^='#']), frame, iframe, meta[http-equiv=refresh i]"
    return has_few_words and not has_a_message and tree.css_first(links) is None


def loaded_and_marked(page: Source) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The targets that the page loads by itself, and those that only marked links lead to."""
    tree = page.tree
    resolve = page.page_resolver().resolve
    loaded = {resolve(written)[0] for _, written in references(tree, Kind.LOADED)}
    plain, marked = set[str](), set[str]()
    for node, written in references(tree, Kind.PAGE):
        url = resolve(written)[0]
        if node.tag in ("frame", "iframe"):
            loaded.add(url)
        elif is_web_url(url):
            (marked if is_marked(node, url) else plain).add(url)
    return tuple(loaded), tuple(marked - plain - loaded)
