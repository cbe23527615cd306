import pytest

from tests.support.server import page, redirect

PUBLIC = ("-s", "PUBLIC_NETWORKS=127.0.0.2/32")


@pytest.fixture
def sites(serve):
    """A server that is classed as public, with links into one that is not."""
    inner = serve({"*": "word"})
    disguised = inner.url.replace("127.0.0.1", "0x7f.1")
    links = page(f"{inner.url}/a", f"{inner.named('inner')}/b", f"{disguised}/c", "/hop")
    return serve({"/": links, "/hop": redirect(f"{inner.url}/d")}, address="127.0.0.2"), inner


def test_the_public_web_cannot_lead_to_a_private_address(crawl, sites):
    public, inner = sites
    result = crawl("websearch", "-d1", "word", public.url, *PUBLIC)
    assert (result.summary["reasons"], inner.connections) == ({"private-address": 4}, 0)


def test_nor_can_its_robots_txt(crawl, sites):
    public, inner = sites
    public.routes["/robots.txt"] = redirect(f"{inner.url}/robots.txt")
    assert crawl("websearch", "word", public.url, *PUBLIC).rows[0]["error"] == "robots"
    assert inner.connections == 0


def test_of_a_names_addresses_only_the_public_ones_are_tried(serve, crawl):
    inner = serve({"*": "word"})
    public = serve({"/": page(inner.named("127-0-0-2"))}, address="127.0.0.2")
    result = crawl("websearch", "-d1", "word", public.url, *PUBLIC)
    assert (result.summary["reasons"], inner.connections) == ({"refused": 1}, 0)


@pytest.mark.parametrize("options", [(*PUBLIC, "--allow-private"), ()])
def test_allow_private_or_a_private_start_lifts_the_rule(crawl, sites, options):
    assert len(crawl("websearch", "-d1", "word", sites[0].url, *options).lines) == 4


def test_headers_go_to_the_start_origin_only_and_are_never_shown(serve, crawl):
    other = serve({"/away": lambda asked: redirect(f"{site.url}/back"), "*": "x"})
    site = serve({"/": page("hop", other.url), "/hop": redirect(f"{other.url}/away"), "*": "x"})
    headers = ("-H", "Authorization: Bearer s3cret", "-H", "X-Key: s3cret two")
    result = crawl("websearch", "-d1", "x", site.url, *headers, "-L", "DEBUG")
    assert site.paths == ["/", "/hop", "/back"]
    assert {asked.headers["x-key"] for asked in site.asked} == {"s3cret two"}
    assert len(other.paths) == 2
    assert "s3cret" not in str([asked.headers for asked in other.asked]) + str(result)


def test_headers_from_a_file_replace_defaults(serve, crawl, tmp_path):
    (tmp_path / "h.txt").write_bytes(b"\xef\xbb\xbfuser-agent: mine\r\n\r\nX-A: 1\r\n")
    site = serve({"/": "x"})
    crawl("websearch", "x", site.url, "--headers=@h.txt")
    assert site.pages[0].headers.items() >= {"user-agent": "mine", "x-a": "1"}.items()


def test_a_password_in_the_start_url_is_sent_and_not_printed(serve, crawl):
    site = serve({"/": page("b"), "/b": "x"})
    result = crawl("websearch", "-d1", "x", site.url.replace("//", "//me:pw@"))
    assert {asked.headers["authorization"] for asked in site.asked} == {"Basic bWU6cHc="}
    assert result.lines == [f"{site.url}/b: x"]


def test_any_spider_can_keep_to_one_url_for_each_host_and_address(serve, crawl):
    site = serve({"/a": redirect("/final"), "*": "x"})
    starts = [f"{site.named('one')}/a", f"{site.named('one')}/b", f"{site.named('two')}/c"]
    result = crawl("websearch", "x", *starts, "--unique=host,ip")
    assert [row["error"] for row in result.rows] == [None, "duplicate-host", "duplicate-ip"]
    assert site.paths == ["/a", "/final"]
