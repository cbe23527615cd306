import random

import pytest
import yaml

from crawlerproj.search import index
from tests.support.running import read_rows
from tests.support.server import Reply, redirect

NAMES = ["crabs", "tides", "boats", "ropes", "knots", "weed", "gulls"]
MENU = "".join(f'<li><a href="/{name}.html">{name.title()}</a>' for name in NAMES)


def framed(title, content):
    return (
        f"<!doctype html><meta charset=utf-8><title>{title}</title><div class=top><b>Harbour guide</b><ul>{MENU}</ul></div>"
        f"<div class=wrap><div class=text><h1>{title}</h1>{content}</div><div class=side>Visit our shop</div></div>"
        "<div class=end>Copyright the harbour</div>"
    )


def article(name):
    return framed(
        f"On {name}",
        f"<p>All that there is to say about {name}, at some length.</p><p>Mind the tide.</p>",
    )


@pytest.fixture
def site(serve):
    routes = {f"/{name}.html": article(name) for name in NAMES}
    return serve({"/": framed("Home", "<p>Welcome to the quay, dear reader.</p>"), **routes})


@pytest.fixture
def copy(crawl, site):
    return lambda *options, to="out": crawl("mirror", "-u", site.url, "-d", to, *options)


def parts(path):
    _, head, text = path.read_text().split("---\n", 2)
    return yaml.safe_load(head), text.strip()


def test_the_main_content_survives_without_the_boilerplate(site, copy, tmp_path):
    site.routes["/old"] = redirect("/deep/er/")
    site.routes["/deep/er/"] = framed(
        "Deep", '<p>Back to the <a href="/crabs.html#x">crabs</a> we go.</p>'
    )
    site.routes["/crabs.html"] = framed(
        'Crabs: "all" \\',
        '<h2 id=x>Kinds<a href="#x">¶</a></h2><ul><li>shore-crab<li>a_b *c*</ul>'
        "<table><tr><th>a<th>b<tr><td>1<td>2</table><pre>x = '\\.' - <a href=/>1</a></pre>"
        '<p>&lt;img src=x&gt; <a href="/old">deep</a> <a href="/gone (1)">gone</a> <a href="javascript:x()">js</a> <img src=c.png alt=crab>',
    )
    result = copy("--markdown")
    head, text = parts(tmp_path / "out/crabs.md")
    assert head == {"url": f"{site.url}/crabs.html", "title": 'Crabs: "all" \\'}
    assert text.split("\n\n")[1:] == [
        "## Kinds",
        "- shore-crab\n- a_b \\*c\\*",
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
        "```\nx = '\\.' - 1\n```",
        f"\\<img src=x\\> [deep](deep/er/index.md) [gone]({site.url}/gone%20%281%29) js ![crab]({site.url}/c.png)",
    ]
    assert "[crabs](../../crabs.md#x)" in parts(tmp_path / "out/deep/er/index.md")[1]
    tides = "# On tides\n\nAll that there is to say about tides, at some length.\n\nMind the tide."
    row = next(row for row in result.rows if row["file"] == "tides.md")
    assert (row["title"], row["text"], parts(tmp_path / "out/tides.md")[1]) == (
        "On tides",
        tides,
        tides,
    )
    assert [*row] == ["url", "file", "depth", "status", "bytes", "error", "title", "text"]


def test_equal_pages_are_saved_once_at_any_timing_and_from_an_archive(site, copy, tmp_path):
    site.routes["/weed.html"] = article("crabs")
    site.routes["/"] = framed("Home", '<p>Welcome, and see the <a href="weed.html">weed</a>.</p>')
    copy("--markdown", "--concurrency=1", "--archive=a", to="first")
    chance = random.Random(0)
    site.routes |= {
        path: Reply(body, delay=chance.random() / 10) for path, body in site.routes.items()
    }
    copy("--markdown")
    copy("--markdown", "--replay=a", to="again")
    files = [entry["file"] for entry in read_rows(tmp_path / "out/index.jsonl")]
    assert ("weed.md" in files, len(files)) == (False, 7)
    assert "[weed](crabs.md)" in (tmp_path / "out/index.md").read_text()
    texts = [
        [(tmp_path / to / each).read_text() for each in files] for to in ("first", "out", "again")
    ]
    assert texts[0] == texts[1] == texts[2]


def test_a_lone_page_goes_to_the_extractor(site, copy, tmp_path):
    story = "".join(
        f"<p>Paragraph {n} tells at length how the <code>boats</code> came home before the storm broke.</p>"
        for n in range(8)
    )
    site.routes["/"] = (
        f"<title>T</title><nav><ul>{MENU}</ul></nav><article><h1>Storm</h1>{story}</article><footer>Copyright</footer>"
    )
    assert copy("--markdown", "--depth=0").stderr == ""
    text = parts(tmp_path / "out/index.md")[1]
    assert (text.count("the `boats` came"), "Copyright" in text, "Gulls" in text) == (
        8,
        False,
        False,
    )


def test_a_short_lone_page_keeps_its_markup(site, copy, tmp_path):
    site.routes["/"] = (
        f"<nav>{MENU}</nav><h1>T</h1><pre><code>def f():\n    pass</code></pre><ol start=5><li>10<sup>6</sup></ol><h3><button>Why?</button></h3><button>Copy</button>"
    )
    copy("--markdown", "--depth=0")
    assert (
        parts(tmp_path / "out/index.md")[1]
        == "# T\n\n```\ndef f():\n    pass\n```\n\n5. 10^6^\n\n### Why?"
    )


def test_little_text_beside_the_main_block_is_content(site, copy, tmp_path):
    for number, name in enumerate(NAMES):
        more = (
            f"<table><tr><th>Price of one<td>{number}9</table>"
            + "<div>A reply</div><div>Another</div>" * (name == "weed")
        )
        site.routes[f"/{name}.html"] = framed(name, f"<p>{f'About {name}. ' * 60}").replace(
            "<div class=side>", f"{more}<div class=side>"
        )
    copy("--markdown")
    text = parts(tmp_path / "out/weed.md")[1]
    assert ("| 59 |" in text, text.endswith("A reply\n\nAnother")) == (True, True)


def test_select(site, copy, tmp_path):
    assert (copy("--markdown", "--select=p[").status, copy("--select=p").status, site.paths) == (
        2,
        2,
        [],
    )
    assert copy("--markdown", "--select=h1, .end").status == 0
    assert parts(tmp_path / "out/boats.md")[1] == "# On boats\n\nCopyright the harbour"
    result = copy("--markdown", "--select=main", "--overwrite")
    assert (result.status, "matched on no page" in result.stderr) == (3, True)
    assert (tmp_path / "out/boats.md").exists()


def test_documents_do_not_make_up_for_a_selector_that_matches_nothing(site, copy, tmp_path):
    site.routes |= {"/": "<main><a href=a.csv>a</a></main>", "/a.csv": Reply("a", type="text/csv")}
    options = ("--markdown", "--documents", "--archive=a", "--overwrite")
    assert [copy(*options, f"--select={css}").status for css in ("main", "mian")] == [0, 3]
    assert (tmp_path / "out/index.md").exists()


@pytest.mark.parametrize(
    ("html", "css", "text"),
    [
        ("<table><tr><td>10<td>20</table>", "td", "10\n\n20"),
        ("<span>red</span> <span>blue</span>", "span", "red\n\nblue"),
        ('<pre><pre><code class="language-rust">a</code></pre></pre>', "body", "```rust\na\n```"),
        ("New!<a href=#a>Read</a>", "body", "New\\![Read](#a)"),
        ("~~x~~ and ~y", "body", "\\~\\~x\\~\\~ and ~y"),
        ("<details><summary><h3>impl</h3></summary><p>doc</details>", "body", "### impl\n\ndoc"),
    ],
)
def test_markdown_says_what_the_page_says(site, copy, tmp_path, html, css, text):
    site.routes["/"] = html
    copy("--markdown", f"--select={css}")
    assert parts(tmp_path / "out/index.md")[1] == text


def test_a_lone_page_keeps_headings_with_permalinks_and_tables_of_short_cells(site, copy, tmp_path):
    story = "".join(
        f"<p>Paragraph {n} tells at length how the boats came home.</p>" for n in range(8)
    )
    table = "".join(f"<tr><td>{2**n}-bit<td>int{2**n}<td>uint{2**n}" for n in range(3, 8))
    heading = "<h2><a href=#t>Types</a></h2>"
    site.routes["/"] = f"<article>{story}{heading}<table>{table}</table><p>{'End. ' * 20}</article>"
    copy("--markdown")
    text = parts(tmp_path / "out/index.md")[1]
    assert ("## [Types](#t)" in text, "| 128-bit | int128 | uint128 |" in text) == (True, True)


def test_a_sites_own_markdown_keeps_its_form(site, copy, tmp_path):
    source = Reply("---\ntitle: Front\n---\n- [ ] todo\n", type="text/markdown")
    site.routes |= {"/": "<a href=a.md>a</a>", "/a.md": source}
    assert copy("--markdown", "--documents").rows[1]["text"] == "- [ ] todo"


def test_a_report_replaces_no_file_of_the_copy(copy, tmp_path):
    assert copy("-k", "--report=new/boats.html", to="new").status == 2
    copy("-k")
    assert copy("-k", "--overwrite", "--report=out/index.html").status == 2
    assert "Welcome to the quay" in (tmp_path / "out/index.html").read_text()


def test_a_file_of_the_users_is_not_replaced(copy, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/boats.md").write_text("mine")
    assert (copy("--markdown").status, (tmp_path / "out/boats.md").read_text()) == (2, "mine")


def test_documents(site, copy, tmp_path):
    site.routes["/"] = framed("Home", '<p><a href="list.csv">list</a> <a href="bad.pdf">bad</a>')
    site.routes["/list.csv"] = Reply(f"name,url\nquay,{site.url}/quay\n", type="text/csv")
    site.routes |= {"/bad.pdf": Reply("%PDF-", type="application/pdf"), "/quay": article("quays")}
    result = copy("--markdown", "--documents")
    assert parts(tmp_path / "out/list.csv.md")[1] == f"```\nname,url\nquay,{site.url}/quay\n```"
    assert [row["error"] for row in result.rows if row["error"]] == ["damaged"]
    assert [line.split()[0] for line in copy("--documents", "-c=99", to="plain").lines[-3:]] == [
        "P09.csv",
        "P10.pdf",
        "P11.html",
    ]


@pytest.mark.parametrize("form", [(), ("-k",), ("--markdown",)])
def test_search(site, copy, crawl, tmp_path, form):
    def found(*words):
        result = crawl.program("crawlerproj", "search", "out", *words)
        assert result.status == (0 if result.lines else 1)
        return [line.split(": ")[0].removeprefix(site.url) for line in result.lines]

    site.routes["/weed.html"] = framed(
        "Weed", "<p>The boats boats \x1b[31m lie in the weed.</p><p>東京都の港町です</p>"
    )
    copy(*form)
    assert found("boats") == ["/boats.html", "/weed.html"]
    assert (
        found("東京")
        == found("港")
        == found('"lie', 'in"')
        == found("lie in")
        == found("-weed* (", "LIE:")
        == found("-lie", "ＷＥＥＤ")
        == ["/weed.html"]
    )
    assert (
        found("京東")
        == found('"in lie"')
        == found("shop")
        == found('"')
        == found("weed", "OR", "quay")
        == []
    )
    assert (
        len(found("tide", "-c", "2", "-O", "hits.csv"))
        == (tmp_path / "hits.csv").read_text().count("http")
        == 2
    )
    assert (
        crawl.program("crawlerproj", "search", "out", "lie")
        .lines[0]
        .startswith(f"{site.url}/weed.html: Weed: Weed The boats boats \\x1b")
    )
    site.routes["/weed.html"] = article("kelp")
    copy(*form, "--overwrite")
    assert (found("lie"), found("kelp")) == ([], ["/weed.html"])
    (tmp_path / "out/.search.sqlite").write_text("damaged")
    assert found("kelp") == ["/weed.html"]


def test_search_parts_words_at_every_block(serve, crawl):
    site = serve({"/": "<title>Shore</title>limpet<hr>whelk<address>quay</address>mussel"})
    assert crawl("mirror", "-u", site.url, "-d", "out").status == 0
    result = crawl.program("crawlerproj", "search", "out", "whelk")
    assert result.lines == [f"{site.url}/: Shore: limpet whelk quay mussel"]


def test_search_for_a_very_common_word_still_finds_it_in_a_late_title(
    serve, crawl, tmp_path, monkeypatch
):
    pages = {f"/{n}": f"<title>Page {n}</title><p>tide {'sand ' * n}" for n in range(1, 4)}
    pages["/4"] = "<title>Tide</title><p>The tide and the moon"
    site = serve({"/": "".join(f'<a href="{path}">x</a>' for path in pages), **pages})
    assert crawl("mirror", "-u", site.url, "-d", "out").status == 0
    monkeypatch.setattr(index, "_MOST_RANKED", 1)

    def found(count):
        return [hit.url[-1] for hit in index.search(tmp_path / "out", ["tide"], count)]

    assert found(1) == ["4"]
    assert sorted(found(10)) == ["1", "2", "3", "4"]


def test_search_keeps_vowel_signs_and_explains_a_dash(serve, crawl):
    site = serve({"/": "<meta charset=utf-8><title>Book</title>किताब ห้องสมุดใหม่"})
    assert crawl("mirror", "-u", site.url, "-d", "out").status == 0
    queries = (["किताब", "-c=1"], ["สมุด"], ["कातिब"], ["book", "-o", "x.csv"])
    results = [crawl.program("crawlerproj", "search", "out", *words) for words in queries]
    assert [each.status for each in results] == [0, 0, 1, 1]
    assert "-o was taken as a word" in results[-1].stderr


def test_search_needs_a_copy(crawl, tmp_path):
    result = crawl.program("crawlerproj", "search", ".", "word")
    assert (result.status, "not a copy" in result.stderr, [*tmp_path.glob(".search*")]) == (
        2,
        True,
        [],
    )
