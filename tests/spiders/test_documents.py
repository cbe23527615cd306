import zlib

import pytest

from crawlerproj.inputs.formats import document_format, module_of
from crawlerproj.inputs.source import Source
from tests.support.documents import docx, odt, pdf, pptx, xlsx
from tests.support.files import findings, hrefs, snapshot, write_site
from tests.support.server import Reply, folder, page

pytest.importorskip("anydoc", reason="the text extra is not installed")
BINARY = "application/octet-stream"


def every_format(site):
    return {
        "a.pdf": pdf("no", "one\na cat", links={2: ["a.md", f"{site}/gone-pdf"]}),
        "a.docx": docx("cat ", f"{site}/gone-docx"),
        "a.pptx": pptx("cat", f"{site}/gone-pptx"),
        "a.xlsx": xlsx("cat", f"{site}/gone-xlsx"),
        "a.odt": odt("cat", f"{site}/gone-odt"),
        "a.csv": f"a;b\n{site}/gone-csv;cat".encode("utf-16"),
        "a.json": f'{{"cat": "{site}/gone-json"}}'.replace("/", "\\/").encode(),
        "a.md": b"[cat](gone-md)",
    }


def serve_files(serve, files):
    routes = {f"/{name}": Reply(body, type=BINARY) for name, body in files.items()}
    return serve({"/": page(*files), **routes})


def shown(result, site):
    return [line.removeprefix(site.url) for line in result.lines]


@pytest.mark.parametrize(
    ("name", "media_type", "format"),
    [
        ("get?id=1", "application/pdf", "pdf"),
        ("A.PDF?v=2", BINARY, "pdf"),
        ("get?file=a.docx", "application/force-download", "word"),
        ("a.docx", "application/pdf", "pdf"),
        ("a.csv", "application/vnd.ms-excel", "csv"),
        ("a.md", "text/plain", "markdown"),
        ("a.pdf", "text/html", None),
        ("a.zip", BINARY, None),
    ],
)
def test_the_format_follows_from_type_and_name(name, media_type, format):
    assert document_format(f"http://a.test/{name}", media_type) == format


@pytest.mark.parametrize(
    ("name", "text", "urls"),
    [
        ("a.txt", "See (http://a/b_(c)), <http://a/d>. http://a/{id} http://a/e.", "b_(c) d e"),
        ("a.csv", 'x,y\r\nhttp://a/b,1\r\n"http://a/c,d",2', "b c,d"),
        ("a.csv", "Title\n\nx;y\nhttp://a/b,c;1,5\n2;http://a/d", "b,c d"),
        ("a.json", r'["http:\/\/a\/b?c\u0026d\nnext", "\x", "http://a/e"]', "b?c&d e"),
        ("a.xml", '<a xmlns="http://a/b"/>', ""),
    ],
)
def test_urls_in_plain_text(name, text, urls):
    source = Source(f"http://a/{name}", "", text.encode())
    links = module_of(document_format(name, "")).parse(source).links()
    assert [url.removeprefix("http://a/") for url, _ in links] == urls.split()


def test_relative_links_of_office_files():
    for body in (odt("a", "../b.html"), docx("a", "b.html")):
        parsed = module_of("word").parse(Source("http://a/docs/file?v=1", "", body))
        assert parsed.links() == [("http://a/docs/b.html", "")]


def test_websearch_reads_every_format_and_replays_it(serve, crawl):
    site = serve_files(serve, every_format("http://a"))
    search = "websearch", "--documents", "-d1", "-n", "-E", "cat|left", site.url
    result = crawl(*search, "--archive", "warc")
    assert (result.status, result.stderr) == (0, "")
    assert shown(result, site) == [
        "/a.pdf#page=2:2: a cat",
        "/a.docx:1: cat here",
        "/a.docx:2: left right",
        "/a.pptx:1: cat",
        "/a.xlsx:1: cat 7",
        "/a.odt:1: cat",
        "/a.csv:2: http://a/gone-csv;cat",
        '/a.json:1: {"cat": "http:\\/\\/a\\/gone-json"}',
        "/a.md:1: [cat](gone-md)",
    ]
    assert crawl(*search, "--replay", "warc").lines == result.lines


def test_a_pdf_is_listed_as_a_whole(serve, crawl):
    site = serve_files(serve, {"a.pdf": pdf("cat", "dog", "cat"), "b.pdf": pdf("dog", "dog")})
    search = "websearch", "--documents", "-d1", "-l", "cat", site.url
    assert shown(crawl(*search), site) == ["/a.pdf"]
    assert shown(crawl(*search, "-v"), site) == ["/", "/b.pdf"]


def test_documents_that_were_passed_over_are_counted_and_missed_in_a_replay(serve, crawl):
    site = serve_files(serve, {"a.pdf": pdf("cat"), "a.docx": docx("cat"), "a.zip": b"cat"})
    result = crawl("websearch", "-d1", "cat", site.url, "--archive", "warc")
    line = "websearch: passed over 2 documents, which documents=true would search\n"
    assert (result.status, result.stdout, result.stderr) == (1, "", line)
    for command in (("websearch", "-d1", "cat"), ("linkcheck",), ("mirror", "-d", "copy", "-u")):
        result = crawl(*command, site.url, "--documents", "--replay", "warc")
        why = f"2 URLs of the site stayed unread, first {site.url}/a.pdf (not-archived)"
        assert (result.status, result.stderr.count("incomplete:")) == (3, 1)
        assert why in result.stderr
    assert crawl("linkcheck", site.url, "--replay", "warc").status == 0


def test_encrypted_and_scanned_documents_are_said_and_fail_nothing(serve, crawl):
    files = {
        "locked.pdf": pdf("cat", is_encrypted=True),
        "locked.docx": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le"),
        "scan.pdf": pdf(None, None),
        "blank.pdf": pdf(""),
        "part.pdf": pdf(None, "cat"),
    }
    site = serve_files(serve, files)
    result = crawl("websearch", "--documents", "-d1", "cat", site.url)
    assert (result.status, shown(result, site)) == (0, ["/part.pdf#page=2: cat"])
    assert result.summary["reasons"] == {"encrypted": 2, "scanned": 1}
    assert f"{site.url}/scan.pdf: scanned\n" in result.stderr
    result = crawl("linkcheck", "--documents", site.url)
    assert findings(result, site.url) == {"/locked.pdf": "skipped", "/locked.docx": "skipped"}
    assert (result.status, result.summary["unchecked"]) == (0, {"encrypted": 2})


def test_damaged_documents_and_bombs_cost_one_outcome_each(serve, crawl, tmp_path):
    (tmp_path / "secret").write_text("password")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    entities = f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}<!ENTITY s SYSTEM "{tmp_path}/secret">]>'
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(bytes(2**20)) for _ in range(400)) + packer.flush()
    stream = zlib.compress(stream)
    start, _, end = pdf("x").partition(b"<</Length")
    files = {
        "cut.pdf": pdf("cat")[:40],
        "cut.docx": docx("cat")[:200],
        "bomb.docx": docx(" " * 140_000_000),
        "bomb.pdf": start
        + b"<</Filter[/Fl/Fl]/Length %d>>\nstream\n%b\n" % (len(stream), stream)
        + end[end.index(b"endstream") :],
        "entities.docx": docx("  cat &e9; &s;", prologue=entities),
        "good.pdf": pdf("cat"),
    }
    site = serve_files(serve, files)
    result = crawl("websearch", "--documents", "-d1", "cat", site.url)
    errors = {url.removeprefix(site.url): why for url, why in result.column("error").items() if why}
    assert errors == {
        "/cut.pdf": "damaged",
        "/cut.docx": "damaged",
        "/bomb.docx": "too-large",
        "/bomb.pdf": "too-large",
    }
    assert (result.status, shown(result, site)[-1]) == (3, "/good.pdf#page=1: cat")
    assert "password" not in result.stdout and len(result.stdout) < 1000


@pytest.mark.parametrize("kind", ["live", "folder"])
def test_linkcheck_places_the_links_in_every_format(serve, crawl, tmp_path, kind):
    site = serve({"*": folder(root := tmp_path / "site")})
    files = every_format(site.url)
    write_site(root, {**files, "index.html": hrefs(*files)})
    start = (site.url,) if kind == "live" else (root, "--site-url", site.url)
    assert crawl("linkcheck", *start).status == 0
    result = crawl("linkcheck", "--documents", *start)
    places = {
        row["url"].rpartition("-")[2]: (row["line"], row["column"], row["text"])
        for row in result.rows
        if row["verdict"] == "broken"
    }
    assert places == {
        "pdf": (2, 2, "page 2"),
        "docx": (1, 5, "here"),
        **dict.fromkeys(("pptx", "odt", "md"), (1, 1, "cat")),
        "xlsx": (None, None, None),
        "csv": (2, 1, None),
        "json": (1, 10, None),
    }
    assert (result.status, result.summary["pages"], result.summary["unchecked"]) == (1, 9, {})


def test_pages_and_destinations_of_a_pdf(serve, crawl):
    good = "page=2 page=02&zoom=50 nameddest=intro intro two%20words zoom=50 page=1:~:text=a"
    bad = "page=3 page=0 page=x zoom=50&page=9 Page=9 nameddest=Intro outro"
    manual = pdf("a", "b", destinations=["intro", "two words"])
    locked = pdf("a", is_encrypted=True)
    other = serve_files(
        lambda routes: serve(routes, "127.0.0.2"), {"a.pdf": manual, "b.pdf": locked}
    )
    outside = [
        f"{other.url}/{each}" for each in ("a.pdf#page=2", "a.pdf#page=3", "b.pdf", "b.pdf#x")
    ]
    links = [f"a.pdf#{each}" for each in f"{good} {bad}".split()]
    site = serve({"/": page(*links, *outside), "/a.pdf": Reply(manual, type="application/pdf")})
    assert findings(crawl("linkcheck", "--documents", site.url), site.url) == {
        **{f"/a.pdf#{each}": "broken-anchor" for each in bad.split()},
        outside[1]: "broken-anchor",
        outside[3]: "unsure",
    }


def test_a_source_tree_and_that_fix_edits_no_document(crawl, tmp_path):
    files = {
        "README.md": "[a](a.pdf#page=2) [b](linked.csv)",
        "a.pdf": pdf("a", links={1: ["readme.md"]}),
        "unlinked.docx": docx("a", "readme.md"),
        "linked.csv": "http://a.test/linked",
        "lock.json": '"http://a.test/lock"',
    }
    before = snapshot(root := write_site(tmp_path / "tree", files))
    result = crawl("linkcheck", "--documents", "--fix", root)
    assert {(row["source"], row["url"]) for row in result.rows if row["source"]} == {
        ("/README.md", "/a.pdf#page=2"),
        ("/a.pdf", "/readme.md"),
        ("/unlinked.docx", "/readme.md"),
        ("/linked.csv", "http://a.test/linked"),
    }
    assert (result.status, snapshot(root)) == (1, before)
    assert crawl("linkcheck", "--documents", root / "a.pdf").status == 1
    result = crawl("linkcheck", root / "a.pdf")
    assert (result.status, "give documents=true" in result.stderr) == (2, True)


def test_a_symbolic_link_to_a_private_file_is_not_read(crawl, tmp_path):
    write_site(tmp_path, {"netrc": "http://a.test/secret", "site/index.html": hrefs("a.txt")})
    (tmp_path / "site/a.txt").symlink_to(tmp_path / "netrc")
    result = crawl("linkcheck", "--documents", "site")
    assert (result.status, findings(result)) == (0, {})


@pytest.mark.parametrize("command", [("websearch", "cat"), ("linkcheck",)])
def test_without_the_extra(serve, crawl, tmp_path, command):
    site = serve({})
    program = "import sys; sys.modules['anydoc'] = None; from crawlerproj.cli.main import main"
    (tmp_path / "bare.py").write_text(f"{program}; sys.exit(main())")
    result = crawl.program("bare", *command, site.url, "--documents", fork=False)
    assert (result.status, result.stderr.count("\n"), site.paths) == (2, 1, [])
    assert "documents needs the text extra" in result.stderr
