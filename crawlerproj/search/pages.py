"""Reads the title, headings and main text of each page that mirror has saved."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from itertools import islice
from pathlib import Path

import pyromark
from selectolax.lexbor import LexborHTMLParser, LexborNode
from tqdm import tqdm

from crawlerproj.inputs.source import Source
from crawlerproj.jobs.mirror.store import INDEX, index_entries
from crawlerproj.rules import boilerplate
from crawlerproj.rules.boilerplate import body_of, texts_of, title_of
from crawlerproj.rules.links import parse_html, stub_of
from crawlerproj.rules.selection import BLOCKS, CELLS

_PAGE_ENDINGS = (".html", ".htm", ".xhtml", ".md")
_FRONT_MATTER = re.compile(r"---\r?\n.*?^title: (\"[^\r\n]*).*?^---$", re.DOTALL | re.MULTILINE)
# Words part at the edges of these elements, and not at those of a link or an emphasis.
_PARTS_WORDS = BLOCKS | CELLS


def saved_pages(directory: Path) -> Iterator[tuple[str, str, str, str]]:
    """A URL, a title, headings and a text for each. A file that is gone is left out."""
    count, site = sum(1 for _ in _files(directory)), None
    sampled = islice(_files(directory), 0, None, count // boilerplate.MOST_PAGES + 1)
    sample = [path for _, path in sampled if path.suffix != ".md"]
    if len(sample) >= boilerplate.FEWEST_PAGES:
        shared = boilerplate.shared_texts([{*texts_of(body_of(_tree(each)))} for each in sample])
        measures = (boilerplate.measure(body_of(_tree(each)), shared) for each in sample)
        site = boilerplate.learn(shared, measures)
    files = tqdm(_files(directory), "indexing", count, leave=False, unit=" pages", disable=None)
    for url, path in files:
        tree = _tree(path)
        title = title_of(tree)
        if (body := body_of(tree)) and not stub_of(tree):
            if site:
                boilerplate.remove_boilerplate(body, title, site)
            headings = "\n".join(each.text() for each in body.css("h1, h2, h3, h4, h5, h6"))
            yield url, title, headings, _text_of(body)


def _files(directory: Path) -> Iterator[tuple[str, Path]]:
    for entry in index_entries(directory / INDEX):
        path = directory / entry["file"]
        if path.suffix.lower() in _PAGE_ENDINGS and path.is_file():
            yield entry["url"], path


def _tree(path: Path) -> LexborHTMLParser:
    if path.suffix != ".md":
        return Source("http://copy.invalid/", "text/html", path.read_bytes()).tree
    text, title = path.read_text("utf-8-sig", "replace"), ""
    if head := _FRONT_MATTER.match(text):
        text = text[head.end() :]
        with suppress(ValueError):
            title = escape(json.loads(head[1]))
    body = pyromark.html(text, options=pyromark.Options.ENABLE_TABLES)
    return parse_html(f"<title>{title}</title>{body}")


def _text_of(body: LexborNode) -> str:
    """Unlike websearch's visible text it has no lines, and it keeps hidden tabs and sections."""
    for block in [node for node in body.traverse() if node.tag in _PARTS_WORDS]:
        block.insert_before(" ")
        block.insert_after(" ")
    return " ".join(body.text().replace("¶", "").split())
