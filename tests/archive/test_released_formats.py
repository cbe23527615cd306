"""format-1/ was written by release 0.1.0 from the sample site. It must never be regenerated."""

import shutil
from pathlib import Path

import pytest

from tests.support.running import read_rows

STORED = Path(__file__).parent / "format-1"
ROOT = "http://127.0.0.1:8000/"


@pytest.fixture(autouse=True)
def copies(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("keeps_indexes", [True, False])
@pytest.mark.parametrize("baseline", ["baseline.json", "baseline.csv"])
def test_the_archive_and_the_baselines_open_whole(crawl, tmp_path, keeps_indexes, baseline):
    for index in () if keeps_indexes else list(tmp_path.glob("archive/*.index")):
        index.unlink()
    result = crawl("linkcheck", ROOT, "--replay=archive", "--baseline", baseline)
    assert (result.status, result.stderr) == (0, "")
    assert (result.summary["pages"], result.summary["changes"]) == (5, {"known": 3})


def test_the_archive_takes_another_crawl(serve, crawl):
    site = serve({"/": "word"})
    assert crawl("websearch", "word", site.url, "--archive=archive").status == 0
    assert len(crawl("websearch", "-l", "", site.url, ROOT, "--replay=archive").lines) == 2


def test_the_mirror_index_still_says_which_files_are_ours(crawl, tmp_path):
    words = ("-u", f"{ROOT}tides.html", "-d", "mirror", "-c", 1, "--replay=archive")
    assert crawl("mirror", *words, "--overwrite").status == 0
    assert read_rows(tmp_path / "mirror/index.jsonl")[0]["url"] == f"{ROOT}tides.html"
    assert [path.name for path in tmp_path.glob("mirror/P*")] == ["P1.html"]
