"""The recipe of docs/spiders.md: one file in spiders/ is a spider with a console command."""

import re
import shutil

import pytest

from tests.support import plain
from tests.support.running import PROJECT


@pytest.fixture(autouse=True)
def clone(tmp_path):
    """The runs' folder becomes a checkout with its own spiders/."""
    (tmp_path / "crawlerproj").symlink_to(PROJECT / "crawlerproj")
    shutil.copy(PROJECT / "scrapy.cfg", tmp_path)
    shutil.copytree(PROJECT / "spiders", tmp_path / "spiders")
    blocks = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/spiders.md").read_text(), re.S)
    recipe = next(block for block in blocks if "class TitlesSpider" in block)
    (tmp_path / "spiders/titles.py").write_text(recipe)
    (tmp_path / "spiders/plain.py").write_text(plain.SOURCE)


def test_both_commands_run_it(serve, crawl):
    site = serve({"/": "<title>Home</title><a href=b>", "/b": "<title>B</title>", "/c": "<title>C"})
    titles = [f"{site.url}/ Home", f"{site.url}/c C", f"{site.url}/b B"]
    console = crawl("titles", site.url, f"{site.url}/c", fork=False)
    assert (console.status, console.lines, console.stderr) == (0, titles, "")
    assert [row["title"] for row in console.rows] == ["Home", "C", "B"]
    scrapy = crawl.program("scrapy", "crawl", "titles", "-a", f"urls={site.url} {site.url}/c")
    assert (scrapy.status, scrapy.lines) == (0, titles)


def test_it_has_help_and_checks_its_arguments(crawl):
    shown = crawl.program("crawlerproj", "titles", "--help")
    assert (shown.status, shown.lines[0]) == (0, "usage: crawlerproj titles [options] URLS")
    assert "where to start" in shown.stdout and "--max-pages" in shown.stdout
    bare = crawl.program("crawlerproj", "titles")
    assert (bare.status, bare.stderr) == (2, "titles: error: urls is required\n")


def test_a_name_without_a_console_command_is_unknown(crawl):
    typo, other = (crawl.program("crawlerproj", name) for name in ("titels", "plain"))
    assert typo.stderr == "crawlerproj: error: unknown spider 'titels'; did you mean 'titles'?\n"
    assert (typo.status, other.status, "unknown spider 'plain'" in other.stderr) == (2, 2, True)


def test_a_built_in_spider_still_does_not_import_scrapy_for_its_help(crawl):
    result = crawl.program("crawlerproj", "rurls", "--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert (result.status, "scrapy" in result.stderr) == (0, False)


def test_a_file_that_cannot_be_loaded_is_one_line(crawl, tmp_path):
    (tmp_path / "spiders/broken.py").write_text("import no_such_module")
    result = crawl.program("crawlerproj", "titles")
    assert (result.status, result.stderr.count("\n")) == (2, 1)
    assert "no_such_module" in result.stderr


def test_schedule_takes_its_command_line(crawl):
    result = crawl.program("crawlerproj", "schedule", "titles")
    assert (result.status, result.stderr) == (2, "titles: error: urls is required\n")
