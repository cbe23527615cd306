import re
import shlex
import shutil
import subprocess
import sys
import threading
import tomllib
from contextlib import ExitStack

import pytest

from crawlerproj import __version__
from crawlerproj.arguments import BY_SPIDER
from crawlerproj.findings.finding import LinkRow
from crawlerproj.jobs.audit.outputs import PageRow
from crawlerproj.jobs.mirror.rows import SavedRow
from crawlerproj.jobs.probe.rows import ProbeRow
from crawlerproj.jobs.rurls.rows import RurlRow
from crawlerproj.jobs.websearch.rows import MatchRow
from crawlerproj.outcomes import Reason
from sample.serve import WRITTEN_ORIGIN, make_server
from tests.support.running import PROJECT
from tools.argument_tables import DOCS, with_tables

README = (PROJECT / "README.md").read_text()
PAGES = {path.stem: path.read_text() for path in sorted(DOCS.glob("*.md"))}
EXAMPLES = re.findall(r"```console\n\$ (.*?)\n(.*?)```", README + PAGES["probe"], re.DOTALL)
WRITTEN_PORT = WRITTEN_ORIGIN.rpartition(":")[2]
ROWS = [RurlRow, MatchRow, LinkRow, PageRow, SavedRow, ProbeRow]


@pytest.fixture
def sample_port():
    with make_server(0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def without_measurements(text):
    return re.sub(r"\d+ (ms|bytes)|(size) \d+", r"N \1\2", text)


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=lambda text: text[:24])
def test_the_readmes_examples(crawl, tmp_path, sample_port, command, output):
    shutil.copytree(PROJECT / "sample", tmp_path / "sample")
    for path in (tmp_path / "sample/urls.txt", tmp_path / "sample/watch.toml"):
        path.write_text(path.read_text().replace(WRITTEN_PORT, str(sample_port)))
    program, *words = shlex.split(command.replace(WRITTEN_PORT, str(sample_port)))
    result = crawl.program(program, *words, cwd=PROJECT if program == "scrapy" else tmp_path)
    expected = output.replace(WRITTEN_PORT, str(sample_port))
    shown = (result.stdout + result.stderr).replace("\r\n", "\n")
    assert without_measurements(shown) == without_measurements(expected)


def start_tutorials_server(stack, command, clone):
    """Returns its port, which is a free one."""
    words = shlex.split(command.replace(WRITTEN_PORT, "0"))[1:]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    server = stack.enter_context(
        subprocess.Popen([sys.executable, "-u", *words], cwd=clone, **options)
    )
    stack.callback(server.terminate)
    return re.search(r"port (\d+)", server.stdout.readline())[1]


def test_the_tutorial(crawl, tmp_path):
    shutil.copytree(PROJECT / "sample", tmp_path / "sample")
    folder, port, status = tmp_path, WRITTEN_PORT, None
    setup, *blocks = re.findall(r"```(\w*)\n(.*?)```", PAGES["tutorial"], re.DOTALL)
    assert setup == ("sh", "make install\n. .venv/bin/activate\n")
    with ExitStack() as stack:
        for language, block in blocks:
            if language == "sh":
                port = start_tutorials_server(stack, block, tmp_path)
                continue
            block = block.replace(WRITTEN_PORT, port)
            if language == "toml":
                (folder / "crawlerproj.toml").write_text(block)
                continue
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, expected = step.partition("\n")
                output = ""
                match shlex.split(command):
                    case ["cd", path]:
                        folder /= path
                    case ["echo", "$?"]:
                        output = f"{status}\n"
                    case ["crawlerproj", *words]:
                        result = crawl.program("crawlerproj", *words, cwd=folder)
                        status, output = result.status, result.stdout + result.stderr
                    case words:
                        subprocess.run(words, cwd=folder, check=True)
                assert output.replace(f"{folder}/", "") == expected, command
    to_open = re.findall(r"`(?:--report )?([\w/]+/index\.html|audit\.html)`", PAGES["tutorial"])
    assert [(folder / path).exists() for path in to_open] == [True] * 3


def test_the_demo(crawl):
    result = crawl.program("demo", env={"PYTHONPATH": PROJECT / "sample"})
    assert (result.status, "/tables.html, linked from /tides.html" in result.stdout) == (0, True)


@pytest.mark.parametrize("name", [name for name in PAGES if "<!-- arguments:" in PAGES[name]])
def test_argument_tables_agree_with_the_code(name):
    assert PAGES[name] == with_tables(PAGES[name]), "run make docs"


@pytest.mark.parametrize(("spider", "row"), list(zip(BY_SPIDER, ROWS, strict=True)))
def test_each_spider_has_a_page_with_its_table_and_columns(spider, row):
    assert f"<!-- arguments: {spider} -->" in PAGES[spider]
    assert f"`{', '.join(row.columns())}`" in " ".join(PAGES[spider].split())


def test_every_reason_is_documented():
    reasons = [value for name, value in vars(Reason).items() if name.isupper()]
    assert [reason for reason in reasons if f"`{reason}`" not in PAGES["outcomes"]] == []


def test_the_changelog_begins_with_this_version():
    versions = re.findall(r"^## (\d.*)", (PROJECT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert versions[0] == __version__


def test_the_readme_and_the_site_list_every_page_and_no_link_is_broken():
    navigation = tomllib.loads((PROJECT / "zensical.toml").read_text())["project"]["nav"]
    assert sorted(re.findall(r"docs/(\w+)\.md", str(navigation))) == sorted(PAGES)
    assert set(re.findall(r"\(docs/(\w+)\.md\)", README)) == set(PAGES)
    for folder, text in [(PROJECT, README), *((DOCS, page) for page in PAGES.values())]:
        paths = re.findall(r"\]\((?!https?:)([^)#]+)", text)
        assert [path for path in paths if not (folder / path).exists()] == []


def test_the_spider_in_the_guide(serve, crawl, tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "titles.py").write_text(re.search(r"```python\n(.*?)```", PAGES["spiders"], re.S)[1])
    site = serve({"/": "<title>Home</title><a href=b>", "/b": "<title>B</title>"})
    options = ("-s", "SPIDER_MODULES=titles", "-a", f"urls={site.url}", "-a", "report=r.html")
    settings = {"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings"}
    env = {**settings, "PYTHONPATH": f"{own}:{PROJECT}"}
    result = crawl.program("scrapy", "crawl", "titles", *options, env=env)
    assert (result.status, result.lines) == (0, [f"{site.url}/ Home", f"{site.url}/b B"])
    alone = crawl.program(
        "scrapy", "runspider", "own/titles.py", "-a", f"urls={site.url}", env=settings
    )
    assert alone.lines == result.lines
