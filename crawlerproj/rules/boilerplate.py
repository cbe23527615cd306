"""Learns a site's boilerplate from a sample of its pages, and removes it from any of them.

A page's own text is what is no link, no title and not shared with other pages. An element is known
by its path of tags and classes. Some paths hold nearly all the own text, and others hold none.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from statistics import fmean

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.rules.selection import ancestors

FEWEST_PAGES = 5
MOST_PAGES = 60
"""How many pages a sample needs, and how many are of use."""
_MAX_DEPTH = 25
_MAX_CHILDREN = 40
# A date, a page's name in a breadcrumb and the like are own text too, but never much of it.
_LITTLE_TEXT = 200
_NO_TEXT = ["script", "style", "template", "noscript", "svg", "select", "dialog"]
_is_text_tag = re.compile(r"(?:h[1-6]|p|pre|dl|[ou]l|li|blockquote|figure|a|span)\b").match
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_INLINE = {*"a b i u em strong span code sup sub br img font small".split()}  # noqa: SIM905
_BOILERPLATE_NAME = re.compile(r"nav|menu|side|foot|head|crumb|toc|related|\btop", re.I)
# A text this short may stand anywhere in an extract by chance.
_LONG_WORD = 12
_NUMBER = re.compile(r"\d+")
_NO_LETTERS = re.compile(r"\W+")

Boilerplate = tuple[set[str], set[str], set[str]]
"""The shared texts, the paths that lead to the content, and the paths that hold none of it."""
Measure = tuple[str, int, int, int]
"""A path, and the lengths of its own text, of all its text and of its page's own text."""


def body_of(tree: LexborHTMLParser) -> LexborNode | None:
    """The body, without the elements that hold nothing to read."""
    tree.strip_tags(_NO_TEXT)
    # The buttons that stay hold the questions of an accordion.
    for button in tree.css("button:not(:is(h2, h3, h4, h5, dt) *, [aria-expanded][aria-controls])"):
        button.decompose(recursive=False)
    return tree.body


def texts_of(node: LexborNode | None) -> list[str]:
    return [*filter(None, node.text(separator="\0", strip=True).split("\0"))] if node else []


def title_of(tree: LexborHTMLParser) -> str:
    texts = texts_of(tree.css_first("head > title")) or texts_of(tree.css_first("h1"))
    return " ".join(" ".join(texts).split())


def shared_texts(pages: list[set[str]]) -> set[str]:
    counts, least = Counter(text for page in pages for text in page), max(3, len(pages) // 5)
    return {text for text, count in counts.items() if count >= least}


def measure(body: LexborNode | None, shared: set[str]) -> list[Measure]:
    """Measures the children of each element on the way to the most own text."""
    found, path, node = list[Measure](), "", body
    whole = _own_length(body, shared) if body else 0
    while node and whole and path.count(">") < _MAX_DEPTH:
        children = dict(_children(node, path))
        own = {name: _own_length(each, shared) for name, each in children.items()}
        found += [(name, own[name], _length(each), whole) for name, each in children.items()]
        path = max(own, key=own.__getitem__, default="")
        node = children[path] if path and 2 * own[path] >= whole else None
    return found


def learn(shared: set[str], pages: Iterable[list[Measure]]) -> Boilerplate:
    measured = [page for page in pages if page]
    by_path: defaultdict[str, list[Measure]] = defaultdict(list)
    for each in chain.from_iterable(measured):
        by_path[each[0]].append(each)
    content, empty = set[str](), set[str]()
    for path, found in by_path.items():
        if len(found) < max(3, len(measured) // 20):
            continue
        parent, _, name = path.rpartition(">")
        share = fmean(own / whole for _, own, _, whole in found)
        lost = fmean(whole - own for _, own, _, whole in found)
        filled = fmean(own / (total or 1) for _, own, total, _ in found)
        is_usual = len(found) >= max(len(by_path.get(parent, measured)) / 2, len(measured) / 5)
        if not _is_text_tag(name) and (share >= 0.9 or (share >= 0.5 and lost <= _LITTLE_TEXT)):
            content.add(path)
        elif is_usual and filled <= 0.1:
            empty.add(path)
    return shared, content, empty


def remove_boilerplate(body: LexborNode, page_title: str, boilerplate: Boilerplate) -> bool:
    """Goes down the path to the content, and removes what stands beside it and says little.

    Returns False if the page has nothing in common with a site that has boilerplate.
    """
    shared, content, empty = boilerplate
    titles = _titles(body, page_title, shared)
    around_title = {each.mem_id for title in titles for each in (title, *ancestors(title))}
    known = shared.union(*map(texts_of, titles))
    path, node, fits = "", body, not (content or empty)
    is_in_main = has_left_menus = False
    while True:
        children = dict(_children(node, path))
        path = next((name for name in children if name in content), "")
        # Until the title and the text part ways, what is beside them is not content.
        is_outside = bool(path) and children[path].mem_id in around_title and not is_in_main
        is_inside = is_in_main or has_left_menus
        for name, each in children.items():
            if name == path or each.tag in _HEADINGS:
                continue
            is_usually_empty = name in empty and each.mem_id not in around_title
            fits |= is_usually_empty
            # Inside the content, a text that many pages share is part of each of them.
            may_go = is_outside or (is_usually_empty and (not is_inside or _is_menu(each)))
            if may_go and _says_little(each, known):
                has_left_menus |= is_outside and _length(each) > 0
                each.decompose()
        if not path:
            return fits
        node, fits = children[path], True
        is_in_main |= node.tag == "main" or node.attrs.get("role") == "main"


def _titles(body: LexborNode, page_title: str, shared: set[str]) -> list[LexborNode]:
    """The heading that names the page and not the site, or all headings if none stands out."""

    def likelihood(heading: LexborNode) -> tuple[bool, ...]:
        text, is_own = "".join(texts_of(heading)[:1]), not shared.issuperset(texts_of(heading))
        return is_own and heading.tag == "h1", bool(text) and page_title.startswith(text), is_own

    headings = body.css("h1, h2")
    best = max(headings, key=likelihood, default=None)
    return [best] if best and any(likelihood(best)) else headings


def _says_little(node: LexborNode, known: set[str]) -> bool:
    """A price or a short reply is little text too, so the element must look like boilerplate."""
    own, names = _own_length(node, known), f"{node.tag} {node.id} {node.attrs.get('class')}"
    if _BOILERPLATE_NAME.search(names):
        return own <= 2 * _LITTLE_TEXT
    if not own:
        return True
    return not node.css_first("table, dl") and 5 * own <= min(_length(node), 2 * _LITTLE_TEXT)


def _is_menu(node: LexborNode) -> bool:
    in_links = sum(map(_length, node.css("a")))
    return node.tag != "p" and in_links > 0 and 4 * in_links >= 3 * _length(node)


def _children(node: LexborNode, path: str) -> Iterator[tuple[str, LexborNode]]:
    """The child elements and their paths. Of a long row, only those at the two ends matter."""
    counts: Counter[str] = Counter()
    children = [each for each in node.iter() if each.is_element_node]
    del children[_MAX_CHILDREN:-_MAX_CHILDREN]
    for child in children:
        names = (child.attrs.get("class") or child.id or "").split()
        name = f"{child.tag}.{_NUMBER.sub('', ''.join(names[:1]))}".replace(">", "")
        counts[name] += 1
        yield f"{path}>{name}#{counts[name]}", child


def _length(node: LexborNode, without: Container[str] = ()) -> int:
    return sum(len(text) for text in texts_of(node) if text not in without)


def _own_length(node: LexborNode, shared: Container[str]) -> int:
    if node.tag in _HEADINGS:
        return 0
    others = node.css("a[href]:not(h1 *, h2 *), h1:not(a *), h2:not(a *)")
    return max(0, _length(node, shared) - sum(_length(each, shared) for each in others))


def keep_only(body: LexborNode, extract: str) -> None:
    """Removes the blocks that an extractor's plain text lacks. What stays keeps its markup."""
    extract, letters = "".join(extract.split()), _NO_LETTERS.sub("", extract)

    def pieces(node: LexborNode) -> Iterator[str]:
        return ("".join(text.split()) for text in texts_of(node))

    def extracted_length(node: LexborNode) -> int:
        # A table's cells are often too short to be told one by one.
        rows = (_NO_LETTERS.sub("", row.text()) for row in node.css("tr:not(:has(tr))"))
        in_rows = sum(len(row) for row in rows if len(row) > _LONG_WORD and row in letters)
        found = (len(each) for each in pieces(node) if len(each) > _LONG_WORD and each in extract)
        return max(in_rows, sum(found))

    # On a page with little text, an extractor keeps nearly all.
    for each in body.css("nav, body > :is(footer, aside, header:not(:has(h1)))"):
        each.decompose(recursive=False)
    whole, nodes = extracted_length(body), [body]
    while nodes and whole > _LITTLE_TEXT:
        children = {it: extracted_length(it) for it in nodes.pop().iter() if it.is_element_node}
        has_main = max(children.values(), default=0) >= 0.98 * whole
        for each, extracted in children.items():
            tag, length = each.tag or "", _length(each)
            if tag in _INLINE and not has_main:
                continue
            if extracted and not (_is_text_tag(tag) and 3 * extracted < length):
                stays_whole = _is_text_tag(tag) or (tag == "table" and 2 * extracted < whole)
                if not stays_whole:
                    nodes.append(each)
                continue
            # A short heading or line cannot be told by its text, so its place decides.
            is_short = (length <= 3 * _LONG_WORD or tag in _HEADINGS) and not has_main
            is_link = each.css_first("a:not([href^='#'])" if tag in _HEADINGS else "a")
            if is_link or not (is_short and _NO_LETTERS.sub("", each.text()) in letters):
                each.decompose()
