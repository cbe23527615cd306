"""What mirror does with a body. Parser processes import this, so it must not load Scrapy.

A browsable copy parses a document once, when it arrives. The document's plan records where its
links are, so that `relink` can change them without a second parse when the crawl ends.
"""

import marshal
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

from crawlerproj.inputs.formats import document_format, module_of
from crawlerproj.inputs.source import Source
from crawlerproj.jobs.mirror.base_tag import existing_base, with_encoding
from crawlerproj.outcomes import FetchError
from crawlerproj.rules.css import css_links
from crawlerproj.rules.editing import (
    attribute_removals,
    css_spans,
    edited,
    is_absolute,
    relative,
    spans_in_tag,
    spelling,
)
from crawlerproj.rules.links import (
    Kind,
    base_url,
    checkable,
    lazy_references,
    references,
    select,
    targets,
)
from crawlerproj.rules.mentions import marked_tree, offset_of, unmarked
from crawlerproj.rules.robots_meta import robots_directives
from crawlerproj.rules.text import ExactText
from crawlerproj.rules.urls import WEB_PREFIXES, Link, LinkResolver, is_well_formed
from crawlerproj.rules.variations import read_hints

# A browser refuses to load a file from disk for a tag with one of these attributes.
_NEED_A_SERVER = ("integrity", "crossorigin")
_EMBED_A_PAGE = ("frame", "iframe", "object", "embed")
_ON_DISK = "http://copy.invalid/~/~/"


def read_page(page: Source, robots_headers: list[str], agent: str | None) -> dict[str, Any]:
    """Returns fields of `Content`."""
    # This parses a tree of its own. It goes first, so that only one tree is in memory at a time.
    base = existing_base(page.body, page.content_type, page.url)
    page.use_smaller_tree()
    directives = robots_directives(page.tree, robots_headers, agent)
    links = page.targets(Kind.PAGE)
    hints = read_hints(page.tree, page.url, page.text, page.page_resolver)
    return {"links": links, "base": base, "hints": hints, **directives}


def document_links(source: Source, needs_text: bool) -> tuple[str, ...]:
    """A file that cannot be read can still be saved as it is."""
    try:
        parsed = module_of(document_format(source.url, source.media_type)).parse(source)
        return targets(parsed.links()) if not needs_text or parsed.texts else ()
    except FetchError:
        if needs_text:
            raise
        return ()


def plan_links(source: Source, robots_headers: list[str], agent: str | None) -> dict[str, Any]:
    """Returns fields of `Content`."""
    exact = ExactText(source.body, source.content_type)
    if source.media_type == "text/css":
        written = [each.reference for each in css_links(exact.text)]
        resolved = _resolve(source.resolver(source.url), written, exact)
        plan = marshal.dumps((resolved, {}, [], []))
        return {"loaded": _targets(resolved, written), "plan": plan}
    for only_link_tags in (True, False):
        tree = marked_tree(exact.text, source.content_type, only_link_tags=only_link_tags)
        lazy = [*lazy_references(tree, exact.text)]
        found = [*references(tree, Kind.ALL), *lazy]
        offsets = [offset_of(node) for node, _ in found]
        if None not in offsets:
            break
    tags: defaultdict[str, list[int]] = defaultdict(list)
    for offset, (_, reference) in zip(offsets, found, strict=True):
        if offset is not None:
            tags[reference].append(offset)
    places = {unmarked(written): offsets for written, offsets in tags.items()}
    resolved = _resolve(resolver := source.resolver(base_url(tree, source.url)), places, exact)
    loading = [*references(tree, Kind.LOADED), *lazy]
    loaded = [unmarked(each) for _, each in loading]
    loads = {offset_of(node) for node, _ in loading}
    linked = [written for written, offsets in places.items() if not loads.issuperset(offsets)]
    frames = [unmarked(each) for node, each in found if node.tag in _EMBED_A_PAGE]
    # These tags lose attributes in the copy.
    guarded = [offset_of(node) for node in select(tree, ":is([integrity], [crossorigin])")]
    bases = [offset_of(node) for node in tree.tags("base") if "href" in node.attrs]
    return {
        "links": _targets(resolved, linked),
        "loaded": _targets(resolved, loaded + frames),
        "frames": _targets(resolved, frames),
        "plan": marshal.dumps((resolved, places, guarded, bases)),
        **robots_directives(tree, robots_headers, agent),
        "hints": read_hints(tree, source.url, exact.text, lambda: resolver),
    }


def relink(source: Source, plan: bytes, own_file: str, files: dict[str, str]) -> bytes:
    """Points links at the saved `files`, which are keyed by URL, and all others at the web."""
    resolved, places, guarded, bases = marshal.loads(plan)
    exact = ExactText(source.body, source.content_type)
    text, changes = exact.text, {}
    folder, on_disk = own_file.split("/")[:-1], LinkResolver(_ON_DISK + quote(own_file))
    path_of = cache(lambda target: path_to(files[target], folder))
    leads_to = cache(lambda head: unquote(on_disk.resolve(head)[0]))
    for written, (target, fragment) in resolved.items():
        end = f"#{fragment}" if fragment or written.endswith("#") else ""
        if target in files:
            if leads_to("".join(written.partition("#")[:2])) != _ON_DISK + files[target]:
                is_same_page = files[target] == own_file and end
                changes[written] = end if is_same_page else path_of(target) + end
        elif not is_absolute(written) or written.lstrip().startswith(("/", "\\")):
            changes[written] = target + end
    if source.media_type == "text/css":
        spans = [span for span in css_spans(text) if span.written in changes]
    else:
        by_tag: defaultdict[int, set[str]] = defaultdict(set)
        for written in changes:
            for offset in places[written]:
                by_tag[offset].add(written)
        spans = [span for tag, links in by_tag.items() for span in spans_in_tag(text, tag, links)]
    edits = [(span.start, span.end, spelling(changes[span.written], span, text)) for span in spans]
    if guarded:
        saved = {tag for each in resolved if resolved[each][0] in files for tag in places[each]}
        edits += attribute_removals(text, saved.intersection(guarded), _NEED_A_SERVER)
    edits += attribute_removals(text, set(bases) - {None}, ("href",))
    body = exact.encode(edited(text, edits)) if edits else source.body
    return with_encoding(body, source.content_type) if source.media_type == "text/html" else body


def path_to(file: str, folder: list[str]) -> str:
    return quote("/".join(relative(folder, file.split("/"))), "/@=~!+")


def _resolve(resolver: LinkResolver, written: Iterable[str], exact: ExactText) -> dict[str, Link]:
    links = ((each, resolver.resolve(exact.as_read(each))) for each in written)
    return {
        each: link
        for each, link in links
        if link[0].startswith(WEB_PREFIXES) and (not is_absolute(each) or is_well_formed(link[0]))
    }


def _targets(resolved: dict[str, Link], written: list[str]) -> tuple[str, ...]:
    return targets(checkable(resolved[each] for each in written if each in resolved))
