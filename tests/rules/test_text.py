import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.escaping import csv_cell, from_csv_cell, printable
from crawlerproj.jobs.websearch.readers import Matcher, visible_text
from crawlerproj.rules.links import parse_html
from crawlerproj.rules.text import decode, split_lines


def test_lines_end_at_lf_crlf_or_cr_only():
    assert split_lines("a\nb\r\nc\rd\x0c\x85\u2028e\n\n") == ["a", "b", "c", "d\x0c\x85\u2028e", ""]


@pytest.mark.parametrize("body", [b"<meta", b"<p>x<META", b" " * 1020 + b"<meta"])
def test_a_body_that_ends_in_meta_is_decoded_whole(body):
    assert decode(body, "text/html")[1] == body.decode()


@given(st.text("ab.\n\r", max_size=12), st.text("ab.", max_size=2), st.booleans())
def test_selection_agrees_with_a_plain_loop(text, pattern, invert):
    numbered = list(enumerate(split_lines(text), 1))
    expected = [(number, line) for number, line in numbered if (pattern in line) != invert]
    for matcher in (Matcher(pattern), Matcher(pattern.replace(".", r"\."), regex=True)):
        assert list(matcher.select(text, invert=invert)) == expected


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_lines_are_numbered_through_a_long_text(end):
    assert list(Matcher("b").select(f"a{end}" * 100_000 + "b")) == [(100_001, "b")]


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("ПРИВЕТ", "привет"),
        ("straße", "STRASSE"),
        ("ILIK", "ılık"),
        ("ΟΔΟΣ", "οδος"),
        ("istanbul", "İSTANBUL"),
    ],
)
def test_case_is_ignored_in_every_script(pattern, line):
    assert list(Matcher(pattern, ignore_case=True).select(line)) == [(1, line)]
    assert list(Matcher(pattern).select(line)) == []


def test_a_regex_that_would_backtrack_for_ever():
    assert list(Matcher("(a+)+$", regex=True).select("a" * 100_000 + "b")) == []


def test_pieces_alternate_between_text_and_match():
    assert Matcher("é+", regex=True).pieces("aééb") == ["a", "éé", "b"]
    assert Matcher("B", ignore_case=True).pieces("abc") == ["a", "b", "c"]


def test_visible_text():
    html = (
        "<title>T</title><style>no</style><p>one <b>tw</b>o\nthree &amp;<!-- no --><script>no"
        "</script><p hidden>no<pre>a\nb</pre><table><tr><td>x<td>y</table>z<br>end"
    )
    assert visible_text(parse_html(html).root) == "T\none two three &\na\nb\nx y\nz\nend"


def test_visible_text_of_deep_markup():
    assert visible_text(parse_html("<span>" * 5000 + "deep").root) == "deep"


def test_control_characters_are_spelled_out():
    assert printable("a\x1b[2J\x9b\r\n\tb\u202e") == "a\\x1b[2J\\x9b\\x0d\\x0a\tb\\u202e"


@given(st.text("=+-@\t a1", max_size=4))
def test_a_csv_cell_is_never_a_formula_and_reads_back(text):
    assert not csv_cell(text).lstrip().startswith(tuple("=+-@"))
    assert from_csv_cell(csv_cell(text)) == text
