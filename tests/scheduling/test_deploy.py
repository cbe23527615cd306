import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.support.running import PROJECT
from tests.support.server import closed_port


def source_files(clone):
    paths = (path.relative_to(clone) for path in clone.rglob("*"))
    return {path for path in paths if not {"var", "__pycache__"} & set(path.parts)}


def test_a_failed_upload_fails_and_leaves_the_last_good_egg_in_use(empty_node):
    node = empty_node
    assert node.get("listprojects")["projects"] == []
    early = node.schedule("probe", "urls.txt")
    assert early.status == 2
    assert early.stderr.endswith("has no project crawlerproj; run 'make deploy'\n")

    before = source_files(node.clone)
    partly = node.deploy(f"http://127.0.0.1:{closed_port()}/", "test")
    assert partly.status == 2
    assert "cannot reach scrapyd" in partly.stderr
    assert partly.stdout.endswith("with 7 spiders\n")
    assert source_files(node.clone) == before
    good = node.get("listversions", project="crawlerproj")["versions"]

    (node.clone / "spiders/rurls.py").write_text("import a_missing_dependency\n")
    broken = node.deploy("test")
    assert broken.status == 2
    (line,) = broken.stderr.splitlines()
    assert "No module named 'a_missing_dependency'" in line
    assert node.get("listversions", project="crawlerproj")["versions"] == good
    assert len(node.get("listspiders", project="crawlerproj")["spiders"]) == 7


def test_an_egg_that_jobs_would_not_run_from_is_not_sent(empty_node):
    eggs = empty_node.folder / "eggs/crawlerproj"
    eggs.mkdir(parents=True)
    (eggs / "r12-main.egg").touch()
    result = empty_node.deploy("test")
    assert result.status == 2
    assert "would go on running version r12-main" in result.stderr


@pytest.mark.parametrize(("is_our_version", "suffix"), [(True, ".pyc"), (False, ".py")])
def test_the_eggs_bytecode_is_used_by_its_own_python_version_only(
    node, tmp_path, is_our_version, suffix
):
    (deployed,) = (node.folder / "eggs/crawlerproj").iterdir()
    with ZipFile(deployed) as original, ZipFile(egg := tmp_path / "a.egg", "w") as copy:
        for name in original.namelist():
            data = original.read(name)
            is_changed = name.endswith(".pyc") and not is_our_version
            copy.writestr(name, b"\0\0" + data[2:] if is_changed else data)  # The magic number.
    code = "from crawlerproj import errors; print(errors.__file__)"
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(egg)}, "text": True}
    imported = subprocess.check_output([sys.executable, "-S", "-c", code], **options)
    assert imported == f"{egg}/crawlerproj/errors{suffix}\n"


def test_a_node_installs_the_dependencies_but_not_the_project():
    script = [sys.executable, PROJECT / "deploy/requirements.py", "browser"]
    lines = subprocess.run(script, capture_output=True, text=True, check=True).stdout.splitlines()
    names = {line.partition(">")[0] for line in lines}
    assert {"scrapyd", "scrapy", "selectolax", "scrapy-playwright"} <= names
    assert not any("crawlerproj" in name for name in names)
