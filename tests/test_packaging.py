import ast
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

from tests.support.running import PROJECT, environment

EXTRAS_FOR_USERS = ("text", "ui", "browser", "cluster", "deploy", "notify")


def normalized(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported_packages():
    for path in (*PROJECT.glob("crawlerproj/**/*.py"), *PROJECT.glob("spiders/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    extras = (project["optional-dependencies"][name] for name in EXTRAS_FOR_USERS)
    declared = {normalized(line) for lines in (project["dependencies"], *extras) for line in lines}
    # Python 3.14 has `compression`, and earlier ones get it from `backports`.
    providers = packages_distributions() | {"backports": ["backports.zstd"]}
    others = set(imported_packages()) - sys.stdlib_module_names - {"crawlerproj", "compression"}
    assert not {
        name for name in others if declared.isdisjoint(map(normalized, providers.get(name, [name])))
    }


def test_a_wheel_holds_every_file_and_hides_no_other_spiders_package(serve, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for name in ("crawlerproj", "spiders"):
        shutil.copytree(PROJECT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    files = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {name if name[0] == "c" else f"crawlerproj/{name}" for name in files}
    assert "crawlerproj/py.typed" in packed

    site = serve({"/": "word"})
    done = subprocess.run(
        [sys.executable, "-m", "crawlerproj", "websearch", "word", site.url],
        cwd=tmp_path,
        env=environment(PYTHONPATH=installed),
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode() == f"{site.url}/: word\n"
