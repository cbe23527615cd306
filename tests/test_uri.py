from urllib.parse import urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.uri import canonical, directory_of, is_directory, is_relative, referenced

PATHS = st.lists(st.sampled_from(["a", "b.html", ".", "..", "..c"]), max_size=5).map("/".join)


@pytest.mark.parametrize(
    ("uri", "relative", "directory", "folder", "plain"),
    [
        ("", True, True, "", ""),
        ("/", False, True, "/", "/"),
        ("p.html", True, False, "", "p.html"),
        ("a/./b/", True, True, "a/./b/", "a/b/"),
        ("/a/b/..", False, False, "/a/b/", "/a/"),
        ("/../../a", False, False, "/../../", "/a"),
        ("a/..//b", True, False, "a/..//", "b"),
    ],
)
def test_one_uri(uri, relative, directory, folder, plain):
    answers = is_relative(uri), is_directory(uri), directory_of(uri), canonical(uri)
    assert answers == (relative, directory, folder, plain)


@given(PATHS, PATHS, st.sampled_from(["", "/"]))
def test_references_resolve_as_in_a_url(base, link, root):
    base = canonical(f"/{base}")
    expected = urljoin(f"http://a.test{base}", root + link).removeprefix("http://a.test")
    assert referenced(base, root + link) == expected
