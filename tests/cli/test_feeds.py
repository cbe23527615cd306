import csv
import json
import resource
from xml.etree import ElementTree

import pytest

COLUMNS = ["url", "line_number", "line", "depth", "error"]


def read(path):
    if path.suffix == ".json":
        return json.loads(path.read_text())
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_text().splitlines()]
    if path.suffix == ".xml":
        return [{cell.tag: cell.text for cell in row} for row in ElementTree.parse(path).getroot()]
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def site(serve):
    return serve({"/": '=cmd|"x"\n<b>é\x01</b> y'})


def test_appending_keeps_every_format_valid(site, crawl, tmp_path):
    feeds = [tmp_path / f"new/out.{kind}" for kind in ("json", "jsonl", "csv", "xml")]
    options = [word for feed in feeds for word in ("-o", feed)]
    for pattern, total in (("none", 0), ("y", 1), ("none", 1), ("y", 2)):
        crawl.plain("websearch", pattern, site.url, *options)
        for feed in feeds:
            assert [list(row) for row in read(feed)] == [COLUMNS] * total
    assert read(feeds[0])[1]["line"] == "<b>é\x01</b> y"
    assert read(feeds[3])[1]["line"] == "<b>é\\x01</b> y"


def test_a_feed_to_stdout_replaces_the_text_and_has_columns_with_no_rows(site, crawl):
    assert crawl.plain("websearch", "none", site.url, "-o", "-:csv").stdout.split() == [
        ",".join(COLUMNS)
    ]
    assert len(json.loads(crawl.plain("websearch", "y", site.url, "-O", "-:json").stdout)) == 1


def test_a_formula_stays_text(site, crawl, tmp_path):
    crawl.plain("websearch", "cmd", site.url, "-O", "out.csv")
    assert read(tmp_path / "out.csv")[0]["line"] == '\'=cmd|"x"'


@pytest.mark.parametrize(
    "options",
    [
        ("-O", "taken.csv/out.json"),
        ("-o", "taken.csv"),
        ("-o", "taken.csv:json"),
        ("-O", "nosuch://host/out.json"),
        ("--summary", "."),
        ("-O", "taken.csv", "-O", "taken.csv/out.json"),
        ("-O", "same.json", "--summary", "same.json"),
    ],
)
def test_what_cannot_be_written_fails_before_the_crawl(site, crawl, tmp_path, options):
    (tmp_path / "taken.csv").write_text("mine")
    result = crawl.plain("websearch", "y", site.url, *options)
    assert (result.status, site.connections) == (2, 0)
    assert result.stderr.splitlines()[-1].startswith("websearch: error: ")
    assert (tmp_path / "taken.csv").read_text() == "mine"


def test_a_full_disk_fails_the_run_and_spares_the_earlier_rows(serve, crawl, tmp_path):
    site = serve({"/": "word\n" * 40})
    crawl.plain("websearch", "word", site.url, "-o", "out.json")
    feed = tmp_path / "out.json"
    before = feed.read_bytes()

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 100,) * 2)

    result = crawl.plain("websearch", "word", site.url, "-o", "out.json", preexec_fn=little_room)
    assert result.stderr == "websearch: error: cannot write the feed out.json: File too large\n"
    assert (result.status, feed.read_bytes()) == (2, before)


@pytest.mark.parametrize("refused", ["other.csv", "other.json"])
def test_a_feed_that_cannot_be_appended_to_leaves_the_others_alone(site, crawl, tmp_path, refused):
    (tmp_path / refused).write_text("something else")
    result = crawl.plain("websearch", "x", site.url, "-o", "new.json", "-o", refused)
    assert (result.status, f"cannot append to {refused}" in result.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == [refused]
