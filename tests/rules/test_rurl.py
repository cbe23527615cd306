import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.rules.rurl import is_rurl, retrievable_url, scan

ALPHANUMERIC = set(string.ascii_letters + string.digits)
PATH_CHARACTERS = ALPHANUMERIC | set("-_.!~*():@&=+$,/")


def is_label(text):
    return bool(text) and set(text) <= ALPHANUMERIC | {"-"} and "-" not in (text[0], text[-1])


def is_host(text):
    parts = text.split(".")
    if len(parts) == 4 and all(part and set(part) <= set(string.digits) for part in parts):
        return True
    labels = text.removesuffix(".").split(".")
    return all(map(is_label, labels)) and labels[-1][0] in string.ascii_letters


def is_path(text):
    plain, *escaped = text.split("%")
    return set(plain) <= PATH_CHARACTERS and all(
        len(part) >= 2 and set(part[:2]) <= set(string.hexdigits) and is_path(part[2:])
        for part in escaped
    )


def by_the_grammar(text):
    if text[:7].lower() != "http://":
        return False
    authority, _, path = text[7:].partition("/")
    host, _, port = authority.partition(":")
    return is_host(host) and set(port) <= set(string.digits) and is_path(path)


def brute_force(text):
    found, start = [], 0
    while start < len(text):
        ends = range(len(text), start, -1)
        end = next((end for end in ends if by_the_grammar(text[start:end])), None)
        if end:
            found.append(text[start:end])
        start = end or start + 1
    return found


PIECES = [
    "http://",
    "http://a",
    "HTtP://1.2.3.",
    "https://",
    "10",
    "%4",
    "%4f",
    *"aZ0-./:%?#;'@ é(",
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join))
def test_the_scanner_agrees_with_a_brute_force_reading(text):
    assert scan(text.encode()) == brute_force(text)
    assert is_rurl(text) == by_the_grammar(text)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("http://a.test/i.html#top", ["http://a.test/i.html"]),
        ("http://a.test/i.html?q=1", ["http://a.test/i.html"]),
        ("http://a.test/i.html;v=2", ["http://a.test/i.html"]),
        ("http://user@a.test/", ["http://user"]),
        ("http://a.test/it's", ["http://a.test/it"]),
        ("http://a.test.0rg/x", ["http://a.test."]),
        ("http://10.0.0.0.0/x", ["http://10.0.0.0"]),
        ("(see http://a.test/x).", ["http://a.test/x)."]),
        ("http://a.test/http://b.test/", ["http://a.test/http://b.test/"]),
        ("http://a.test/%4", ["http://a.test/"]),
        ("https://a.test/ http:/x http:x http:///x", []),
    ],
)
def test_prefixes_of_longer_urls(text, found):
    assert scan(text.encode()) == found


def test_https_widens_only_the_scheme():
    text = "HTTPS://a.test/x http://b httpſ://c".encode()
    assert scan(text, https=True) == ["HTTPS://a.test/x", "http://b"]


def test_bytes_that_are_not_utf8_hide_nothing():
    assert scan(b"\xe2http://a.test/\xff\0http://b") == ["http://a.test/", "http://b"]


def test_a_megabyte_of_one_label():
    host = "a-" * 500_000
    assert scan(f"http://{host}".encode()) == [f"http://{host[:-1]}"]


@pytest.mark.parametrize(
    ("rurl", "url"),
    [
        ("HTTP://A.test", "http://a.test/"),
        ("http://a/x", "http://a/x"),
        ("http://a.test:/./x", "http://a.test/./x"),
        ("http://a.test:080/", "http://a.test/"),
    ],
)
def test_what_is_requested(rurl, url):
    assert retrievable_url(rurl) == url


def test_a_port_never_wraps_round():
    with pytest.raises(ValueError, match="Invalid"):
        retrievable_url("http://a.test:65616/")
