import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.inputs import markdown
from crawlerproj.inputs.markdown import Markdown
from crawlerproj.inputs.notebook import Notebook
from crawlerproj.inputs.source import Source


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[a](b 'c') ![d](<e f>) [g][h] [h]\n\n[h]: i\n[unused]: j", ["b", "e f", "i", "i"]),
        ("[![a](b)](c)", ["c", "b"]),
        ("`[a](b)` <!-- [c](d) <a href=e> -->\n\n    [f](g)\n\n```\nhttp://h.test\n```", []),
        ("---\nurl: http://a.test\n---\n[a](b)", ["b"]),
        ("+++\nurl = 'http://a.test'\n+++\n", []),
        ("| a |\n| - |\n|[b](c) http://d.test|", ["c", "http://d.test"]),
        ("a\n\n---\n[b](c)\n\n---\n", ["c"]),
        ("US$5 [a](b) or 10$. A <template> <img src=c>", ["b", "c"]),
        ("a[^1]\n\n[^1]: [b](c)", ["c"]),
        ("(see http://a.test/b_(c)), www.d.test.", ["http://a.test/b_(c)", "http://www.d.test"]),
        (
            "**https://a.test/__init__.py** <http://b.test> <me@c.test>",
            ["https://a.test/__init__.py", "http://b.test"],
        ),
        ("[http://a.test](b) <code>http://c.test</code>", ["b"]),
        ('é <a href="a">http://b.test</a> <title>\n\n> <img\n> src="c">', ["a", "c"]),
        (r"\[a](b) [c](d\_e&amp;f) $[g](h)$", ["d_e&f"]),
    ],
)
def test_links(text, links):
    assert Markdown(text).written() == [each.written for each in Markdown(text).mentions()] == links


@pytest.mark.parametrize(
    ("text", "anchors"),
    [
        ("# A b\n# A b\n# A b-1\nA  B!\n---", ["a-b", "a-b-1", "a-b-1-1", "a--b"]),
        ("# `x_y.z()` *and* [more](u) ![no](v)", ["x_yz-and-more-"]),
        ("# 🚀 Über 日本語 हिन्दी", ["-über-日本語-हिन्दी"]),
        ("## Title {#own}\n\n## Set {a}", ["own", "title-own", "title", "set-a"]),
        ("# Use `{#id}`\n# An {#each} block", ["use-id", "an-each-block"]),
        ('<a name="n"></a><h2 id="i">In HTML</h2>\n\n```\n# no\n```', ["i", "n", "in-html"]),
    ],
)
def test_anchors(text, anchors):
    assert Markdown(text).anchors() == anchors


def test_comments_that_ignore():
    text = (
        "[a](1) <!-- linkcheck-ignore -->\n[a](2)\n\n<!-- linkcheck-ignore -->\n\n[a](3)\n"
        "[a](4)\n\n<!-- linkcheck-ignore-start -->\n[a](5)\n\n[a](6)\n"
        "<!-- linkcheck-ignore-end -->\n[a](7)"
    )
    assert [each.written for each in Markdown(text).mentions() if not each.is_ignored] == [*"247"]


PIECES = [
    "[a](b)",
    "![é](<c d>)",
    "<a href=e>",
    "http://f.test/",
    "[r]",
    "\n\n[r]: g\n\n",
    "`",
    "*",
]
PIECES += [
    "\n",
    "\r\n",
    "\r",
    "> ",
    "# ",
    " ",
    "日",
    "[",
    "]",
    "<!--",
    "-->",
    "|",
    "\\",
    "\0",
    "\t",
]
DOCUMENTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=600)
@given(DOCUMENTS)
def test_each_link_is_placed_at_its_start(text):
    markdown = Markdown(text)
    assert markdown.written() == [each.written for each in markdown.mentions()]
    assert all(text[each.start] in "[!<h" for each in markdown.mentions())


@settings(max_examples=200)
@given(DOCUMENTS, st.booleans())
def test_a_notebook_places_the_same_links_in_its_json(text, is_ascii):
    cells = [{"cell_type": kind, "source": text.splitlines(True)} for kind in ("code", "markdown")]
    notebook = json.dumps({"cells": cells}, indent=1, ensure_ascii=is_ascii)
    mentions = [*Notebook(notebook).mentions()]
    assert [each.written for each in mentions] == Markdown(text).written()
    assert all(notebook[each.start] in "[!<h" for each in mentions)


PIECES = [
    "# ",
    "## ",
    "\n",
    "\n\n",
    "[a](b)",
    "[",
    "]",
    "(c d)",
    "![i](j)",
    "!",
    "`",
    "*",
    "_",
    " ",
    "x",
    "é",
    "<",
    ">",
    "&amp;",
    "\\",
    "$",
    "{#i}",
]
PIECES += [
    "[r]",
    "\n[r]: s\n",
    "http://h.test/",
    "www.",
    "](#f)",
    "](%20)",
    "\n===\n",
    "    ",
    "> ",
    "- ",
    "|",
    "---\n",
    '"',
]


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_the_quick_way_through_html_agrees_with_the_parsers_events(text):
    source = Source("http://a.test/d/e.md", "text/markdown", text.encode())
    quick, full = markdown.parse(source), markdown.ParsedMarkdown(source, Markdown(source.text))
    assert (quick.links(), quick.anchors()) == (full.links(), full.anchors())
