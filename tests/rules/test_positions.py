from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.rules.links import Kind, links, parse_html
from crawlerproj.rules.mentions import html_mentions, marked_tree, occurrences_of
from crawlerproj.rules.text import split_lines
from crawlerproj.rules.urls import LinkResolver

URL = "http://a.test/"
LINKS = ["<a href=a>", "<A/href='b<img src=x>'>", "<img\nsrc=c>", "<i title='<b>' style=a:url(d)>"]
NOISE = ["</a>", "<p>", "<table>", "<!--", "-->", "<script>", "</script>", "\r\n", "\r", "é", "<"]


def occurrences(html):
    return list(occurrences_of(html_mentions(html, marked_tree(html)), html, LinkResolver(URL)))


@settings(max_examples=500)
@given(st.lists(st.sampled_from(LINKS + NOISE), max_size=12).map("".join))
def test_every_link_is_found_again_at_the_start_of_a_tag(html):
    found = occurrences(html)
    assert {each[:2] for each in found} == set(links(parse_html(html), Kind.ALL, LinkResolver(URL)))
    lines = split_lines(html)
    for each in found:
        start = {"a": "<a ", "b": "<A/", "c": "<img", "d": "<i ", "x": "<img"}[
            each.target[len(URL)]
        ]
        assert lines[each.line - 1].startswith(start, each.column - 1)


def test_a_link_that_the_parser_repeats_is_one_occurrence():
    found = occurrences("<p><a href=x>one<p>two")
    assert [(each.line, each.column) for each in found] == [(1, 4)]
