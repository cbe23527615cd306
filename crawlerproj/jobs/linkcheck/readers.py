"""What linkcheck takes from a body. These run in a parser process, on built-in types."""

import re
from enum import StrEnum, auto
from hashlib import blake2b
from itertools import chain
from typing import Any

from isal import isal_zlib

from crawlerproj.inputs.formats import module_of
from crawlerproj.inputs.parsed import Parsed, parse_as
from crawlerproj.inputs.source import Source
from crawlerproj.jobs.linkcheck.missing import FOR_SALE
from crawlerproj.rules.links import anchors, checkable, has_anchor, stub_of, targets
from crawlerproj.rules.logins import is_login_page
from crawlerproj.rules.mentions import occurrences_of, shows_a_mark
from crawlerproj.rules.patterns import lazy_compile
from crawlerproj.rules.urls import Link, written_origin
from crawlerproj.rules.variations import read_hints

Contents = tuple[tuple[str, ...], list[Link], dict[str, Any], bytes]
"""The targets, the links with an anchor to check, a Document's other fields, and its body."""
_LARGEST_PARKING_PAGE = 100_000
# GitHub and similar sites put this before the ids in a user's text, and a script removes it.
_USER_CONTENT = "user-content-"


class Role(StrEnum):
    FOLLOWED = auto()
    """Its links are checked."""
    TARGET = auto()
    """It is ours, and only its anchors are needed."""
    OUTSIDE = auto()


def contents(
    source: Source, format: str, role: str, lists_all: bool, packs: bool, places_outside: bool
) -> Contents | None:
    """None if it is not of that format after all. Raises FetchError if it is malformed.

    With `lists_all`, the links are all given, also those with no anchor to check. With `packs`,
    the body is given back compressed. With `places_outside`, the occurrences of the links to other
    sites are given too, which saves a second parse where each of those is going to be a row.
    """
    if (parsed := parse_as(format, source)) is None:
        return None
    if places_outside := places_outside and role == Role.FOLLOWED and format == "html":
        parsed.use_one_tree()
    elif format == "html":
        source.use_smaller_tree()
    names, fields = parsed.anchors(), dict[str, Any]()
    links = parsed.links() if role == Role.FOLLOWED else []
    if places_outside:
        if shows_a_mark("".join(chain(names or (), *links))):
            del source.tree
            return contents(source, format, role, lists_all, packs, places_outside=False)
        home = f"{written_origin(source.url)}/"
        if outside := {url for url, _ in links if not url.startswith(home)}:
            fields["placed"] = tuple(_occurrences(parsed, outside, set()))
    if role == Role.FOLLOWED and parsed.ignores_some:
        placed = [*occurrences_of(parsed.mentions(), source.text, parsed.resolver())]
        fields["ignored"] = tuple({each[:2]: None for each in placed if each.is_ignored})
        wanted = {each[:2] for each in placed if not each.is_ignored}
        links = [link for link in links if link in wanted]
    if parsed.embedded:
        embedded = targets(checkable(map(parsed.resolved.__getitem__, parsed.embedded)))
        fields["embedded"] = tuple(url for url in embedded if url != source.url)
    if format == "html":
        fields |= _stand_in_fields(parsed)
    if names is not None and role == Role.OUTSIDE:
        names += [name.removeprefix(_USER_CONTENT) for name in names if _USER_CONTENT in name]
        fields["is_wall"] = format == "html" and _is_wall(source)
    if names is not None:
        fields["anchors"] = "\0".join(names)
    own, url = set(names or ()), source.url
    unmet = [
        link
        for link in links
        if link[1] and not (link[0] == url and (link[1] in own or has_anchor(link[1], own)))
    ]
    if format == "html" and role == Role.FOLLOWED and not source.path:
        fields["hints"] = read_hints(source.tree, url, source.text, parsed.resolver)
    packed = b""
    if source.path:
        fields["path"] = source.path
    elif packs and (links or "ignored" in fields):
        packed, fields["is_packed"] = isal_zlib.compress(source.body, 1), True
    return targets(links), links if lists_all else unmet, fields, packed


def occurrences(
    source: Source, format: str, to_targets: set[str] | None, to_anchors: set[Link]
) -> list[tuple[Any, ...]]:
    """With None for the targets, every link is given."""
    return _occurrences(module_of(format).parse(source), to_targets, to_anchors)


def _occurrences(
    parsed: Parsed, to_targets: set[str] | None, to_anchors: set[Link]
) -> list[tuple[Any, ...]]:
    resolver, known = parsed.resolver(), parsed.resolved

    def is_wanted(written: str) -> bool:
        link = known.get(written) or known.setdefault(written, resolver.resolve(written))
        return to_targets is None or link[0] in to_targets or link in to_anchors

    # Once all links are resolved, a set answers faster than a call for each.
    wanted = {*filter(is_wanted, known)}.__contains__ if known else is_wanted
    return [*map(tuple, occurrences_of(parsed.mentions(wanted), parsed.text, resolver))]


def _stand_in_fields(page: Parsed) -> dict[str, Any]:
    """The fields of a Document that show it to be something else than the page that it seems."""
    source = page.source
    fields: dict[str, Any] = {} if _is_markup(source.text) else {"is_mislabelled": True}
    if stub := stub_of(source.tree):
        written, fields["keeps_fragment"] = stub
        fields["leads_to"] = page.resolver().resolve(written)[0]
    elif refreshes := source.refresh_links():
        fields["leads_to"] = refreshes[0][0]
    return fields


def _is_wall(page: Source) -> bool:
    is_parked = len(page.body) < _LARGEST_PARKING_PAGE and FOR_SALE.search(page.body)
    return bool(is_parked) or is_login_page(page.tree)


def _is_markup(text: str) -> bool:
    """Scripts and images are often served as HTML by mistake, and browsers still load them."""
    start = text[:1000].lstrip()
    return not start.startswith("<svg") and (start[:1] == "<" or text[-200:].rstrip().endswith(">"))


Outline = tuple[list[str], list[str], tuple[str, ...]]
"""The anchors of its headings and sections, its other anchors, and its marks."""
_GENERATED = lazy_compile(
    r"(?:user-content-)?(?:fn(?:ref)?\d*[:-].*|(?:footnote|cite_note|cite_ref|_footnote|fr-).*\d.*"
    r"|(?:fn|fnref|id|index|l|line|lineno|linenos|cb|hl|equation|table|figure)[-_.:]?\d[\d_.:-]*"
    r"|.*-line-\d+|[\d.-]+|__.*_?\d.*|__(?:drawer|search|toc|skip)|:r\w+:|.*[0-9a-f]{12}.*)",
    re.IGNORECASE,
)
_SECTIONS = ":is(h1,h2,h3,h4,h5,h6,section,dt,.section)[id]"
_BOILERPLATE = (
    ":is(nav,footer,form,svg,head,button,[role=navigation],[role=search]) [id], :is(nav,header,"
    "footer,aside,form,svg,button,input,label,select,textarea,script,style,body,html,map)[id]"
)
_MAIN = ("main", "[role=main]", "article", "body")


def outline(page: Source) -> Outline:
    """An outline has only the anchors that a person could have linked to."""
    tree = page.tree
    if stub_of(tree) is not None:
        return [], [], ()
    boilerplate = {node.id for node in tree.css(_BOILERPLATE)}
    # A heading's id is made from its words, so even one such as 2024 is meant to be linked to.
    sections = [node.id for node in tree.css(_SECTIONS) if node.id not in boilerplate]
    sections = [name for name in sections if not re.fullmatch(r"id\d+|footnote-label", name or "")]
    known = {*sections, *boilerplate}
    names = (name for name in dict.fromkeys(anchors(tree)) if name not in known)
    others = [name for name in names if not _GENERATED.fullmatch(name)]
    return [*filter(None, dict.fromkeys(sections))], others, marks(page)


def marks(page: Source) -> tuple[str, ...]:
    """Hashes of the page's text, heading and title, to recognise it after a move."""
    tree = page.tree
    if stub_of(tree) is not None:
        return ()
    main = next(filter(None, map(tree.css_first, _MAIN)), None)
    parts = {"text": main, "heading": tree.css_first("h1"), "title": tree.css_first("title")}
    texts = {name: " ".join(node.text().split()) for name, node in parts.items() if node}
    return tuple(
        blake2b(f"{name} {text}".encode(errors="replace"), digest_size=10).hexdigest()
        for name, text in texts.items()
        if text
    )
