import pytest
from ada_url import URL, join_url
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.rules.css import css_links
from crawlerproj.rules.links import (
    Kind,
    anchors,
    base_url,
    links,
    parse_html,
    refresh_url,
    srcset_urls,
    targets,
)
from crawlerproj.rules.urls import (
    LinkResolver,
    is_plainly_normal,
    is_well_formed,
    split_url,
    without_credentials,
)

PAGE = "http://a.test/d/p.html?q=1"


def found(html, kinds=Kind.ALL):
    tree = parse_html(html)
    urls = targets(links(tree, kinds, LinkResolver(base_url(tree, PAGE))))
    return [url.removeprefix("http://a.test") for url in urls]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (f"<!--{'x' * 5000}--><base href='/z/'><a href=a>", ["/z/a"]),
        ("<a href=a></a><base target=_top><base href=/z/><base href=/y/>", ["/z/a"]),
        ("<a href='http://[x'></a><a href=b>", ["http://[x", "/d/b"]),
        ("\0<a href=a></a></html><a href=b>", ["/d/a", "/d/b"]),
        ("<a href='a&#45;b.html'></a><A HREF=' a//b\n'>", ["/d/a-b.html", "/d/a//b"]),
        ("<img srcset='a,b.png 1x, c.png 2x' src=d>", ["/d/d", "/d/a,b.png", "/d/c.png"]),
        ("<video src=v poster=p><track src=t></video>", ["/d/v", "/d/p", "/d/t"]),
        ("<object data=o></object><div data=no href=no src=no>", ["/d/o"]),
        ("<meta http-equiv=Refresh content='0; URL=r'><meta content='0; no'>", ["/d/r"]),
        ("<style>@import 'i';p{top:url(u)}</style><p style='a:url(s)'>", ["/d/i", "/d/u", "/d/s"]),
        ("<svg><use xlink:href='s.svg#i'/><image href=i /></svg>", ["/d/s.svg", "/d/i"]),
        ("<noscript><img src=n></noscript><iframe src=f></iframe>", ["/d/n", "/d/f"]),
        ("<!-- <a href=c> --><script>'<a href=s>'</script><form action=f>", []),
        ("<link rel=preconnect href=//b.test><link rel=dns-prefetch href=//c.test>", []),
        ("<a href=MAILTO:x></a><a href=tel:1></a><a href=' javascript:f()'><img src=data:,>", []),
        ("<a href='JavaScript://a b'></a><svg><script href=s /></svg>", ["/d/s"]),
        ("<link rev=made href=me@a.test>", []),
        ("<a href=file:///etc/passwd>", ["file:///etc/passwd"]),
        ("<a href='http://me:secret@a.test/x'>", ["/x"]),
    ],
)
def test_what_counts_as_a_link(html, expected):
    assert found(html) == expected


def test_each_spider_takes_its_own_kinds():
    html = "<link rel=stylesheet href=s><link rel=next href=n><img src=i><iframe src=f></iframe>"
    assert found(html, Kind.HREF) == ["/d/s", "/d/n"]
    assert found(html, Kind.PAGE) == ["/d/n", "/d/f"]


def test_anchors_are_ids_and_the_names_of_a_elements():
    assert anchors(parse_html("<p id=a><a name=b></a><input name=c><i id>")) == ["a", "b"]


PARTS = [
    "/",
    "//",
    "\\",
    ".",
    "..",
    "?",
    "#",
    ":",
    " ",
    "\t",
    "a",
    "é",
    "%2e",
    "http:",
    "https:",
    "@",
]


@settings(max_examples=1000)
@given(
    st.sampled_from([PAGE, "http://a/", "https://b.test:8/x/?a=/b/", "ftp://f.test/x/y"]),
    st.lists(st.sampled_from(PARTS), max_size=7).map("".join)
    | st.lists(st.sampled_from(["../", "./", "/", "a", ".", "-", "#"]), max_size=7).map("".join),
)
def test_the_short_cuts_give_the_answers_of_the_url_standard(base, reference):
    target, _ = LinkResolver(base).resolve(reference)
    try:
        expected = without_credentials(join_url(base, reference).partition("#")[0])
    except ValueError:
        assert not is_well_formed(target)
    else:
        assert target == expected


@given(st.lists(st.from_regex(r"[a-z][a-z,()]{0,5}[a-z]", fullmatch=True), max_size=4), st.data())
def test_srcset_gives_back_its_urls(urls, data):
    endings = st.sampled_from([", ", " 1x,", " 2x , ", "\n100w,\n", " f(a, b),"])
    assert srcset_urls("".join(url + data.draw(endings) for url in urls)) == urls


@pytest.mark.parametrize(
    ("content", "url"),
    [("5", None), ("5;", None), ("0;url='a b'c", "a b"), ("1.5, x", "x"), ("x; url=a", None)],
)
def test_meta_refresh(content, url):
    assert refresh_url(content) == url


def test_css_links_and_their_places():
    css = (
        '@import url("a.css") screen;\n@namespace url(no);\n/* url(no) */\n'
        "@media print { p { content: 'url(no)'; fill: url(#no);\n"
        "  background: URL( b\\ c.png ), image-set('d.png' 1x, 'e.png' type('image/png')) } }"
    )
    assert css_links(css) == [
        ("a.css", css.index("url(")),
        ("b c.png", css.index("URL(")),
        ("d.png", css.index("image-set")),
        ("e.png", css.index("image-set")),
    ]


def test_deeply_nested_css():
    assert css_links("(" * 5000 + "url(a)")[0].reference == "a"


def test_a_query_is_sent_in_the_pages_encoding():
    assert LinkResolver(PAGE, "cp1252").resolve("é?q=é")[0] == "http://a.test/d/%C3%A9?q=%E9"


def test_a_huge_base_is_not_copied_into_every_link():
    assert 8192 < len(LinkResolver(f"http://a.test/{'a' * 99_999}/").resolve("x")[0]) < 8200


def test_unclosed_formatting_does_not_multiply():
    html = "".join(f"<p><font color={n} style='top:url(u)'>text" for n in range(1000))
    assert len(parse_html(html).css("[color]")) == 1000
    assert found(html) == ["/d/u"]


ORIGIN_PIECES = (
    "a",
    "B",
    "xn--",
    "-",
    ".",
    ".",
    "0",
    "1",
    "255",
    "256",
    "0x",
    ":",
    "80",
    "443",
    "65536",
    "/",
    "..",
    "_",
    "127.0.0.",
)


@settings(max_examples=1500)
@given(
    st.sampled_from(["http://", "https://"]), st.lists(st.sampled_from(ORIGIN_PIECES), max_size=7)
)
def test_the_short_cuts_for_plain_urls_agree_with_the_standard(scheme, pieces):
    url = scheme + "".join(pieces) + "/"
    assert is_well_formed(url) == URL.can_parse(url)
    if is_plainly_normal(url):
        parsed, origin = URL(url), split_url(url)[0]
        assert (parsed.href, parsed.origin, parsed.hostname) == (url, origin.text, origin.host)
