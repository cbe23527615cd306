"""Markdown, notebooks and lists of files."""

import json
import subprocess

import pytest

from tests.support.files import findings, hrefs, write_site
from tests.support.server import page

README = """# Tool
[fine](docs/a%20é.md#set-up) [folder](docs) [its readme](docs/#intro) [root](/code.py#L1-L2)
[gone](docs/gone.md) [anchor](<docs/a é.md#setup>) [line](code.py#L3) [self](#tool)
[issues](../../issues) [above](../nothing.md)
"""
EXPECTED = {
    "/docs/gone.md": "broken",
    "/docs/a é.md#setup": "broken-anchor",
    "/code.py#L3": "broken-anchor",
    "/../../issues": "skipped",
    "/../nothing.md": "broken",
}


@pytest.fixture
def repository(tmp_path):
    files = {
        "README.md": README,
        "code.py": "a\nb\n",
        "docs/README.md": "# Intro\n[up](/README.md)",
        "docs/a é.md": "# Set up\n[lost](lost.png)",
        "build/made.md": "[x](y)",
        ".gitignore": "build/",
    }
    subprocess.run(["git", "init", "-q", root := write_site(tmp_path / "repo", files)], check=True)
    return root


@pytest.mark.parametrize("saved", [README, "\ufeff" + README.replace("\n", "\r\n")])
def test_only_the_named_files_are_checked(crawl, repository, saved):
    write_site(repository, {"README.md": saved})
    result = crawl(
        "linkcheck", "../README.md", "README.md", "--format=lines", cwd=repository / "docs"
    )
    assert (result.status, findings(result)) == (1, EXPECTED)
    assert result.lines[1] == (
        "../README.md:3:22: broken anchor: /docs/a é.md#setup (missing-anchor); "
        "use /docs/a é.md#set-up"
    )


def test_a_directory_without_a_start_page_is_a_source_tree(crawl, repository):
    result = crawl("linkcheck", repository)
    assert findings(result) == EXPECTED | {"/docs/lost.png": "broken"}
    assert "a source tree of 3 Markdown files" in result.stderr


def test_a_list_with_a_missing_file_a_bad_notebook_a_page_and_a_url(serve, crawl, repository):
    site = serve({"/": page("/a", "/gone"), "/a": page("/not-followed")})
    write_site(repository, {"bad.ipynb": "{\n oops", "a.html": hrefs("b.html")})
    listed = '\ufeff# Changed\r\n"docs/a \\303\\251.md"\r\n\r\nno.md\r\n'
    listed += f"bad.ipynb\r\na.html\r\n{site.url}"
    result = crawl("linkcheck", "-", stdin=listed, cwd=repository)
    assert findings(result, site.url) == {
        **dict.fromkeys(("/docs/lost.png", "/b.html", "/gone", "/no.md"), "broken"),
        "/bad.ipynb": "unsure",
    }
    assert "cannot read no.md (standard input, line 4): missing-file" in result.stderr
    assert ("not JSON at line 2, column 2" in result.stderr, result.status) == (True, 3)


def test_a_notebook(crawl, tmp_path):
    source = ["# My Part\n", "[a](#My-Part) [b](#none) ![c](attachment:c.png)"]
    cells = [{"cell_type": "markdown", "source": source}]
    (tmp_path / "n.ipynb").write_text(json.dumps({"cells": cells}, indent=1))
    row = crawl.scrapy("linkcheck", "-a", f"files={tmp_path}/n.ipynb", "-a", "format=lines").lines
    assert row == [f"{tmp_path}/n.ipynb:7:20: broken anchor: /n.ipynb#none (missing-anchor)"]


@pytest.mark.parametrize("named", ["index.rst", "."])
def test_a_format_that_is_not_read_is_refused(crawl, tmp_path, named):
    (tmp_path / "index.rst").write_text("`a <b>`_")
    result = crawl.plain("linkcheck", named)
    assert (result.status, "check the built HTML" in result.stderr) == (2, True)
