import shutil
import subprocess
import sys
import zipfile

from tests.support.running import PROJECT, environment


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

    site = serve({"/": "word"})
    done = subprocess.run(
        [sys.executable, "-m", "crawlerproj", "websearch", "word", site.url],
        cwd=tmp_path,
        env=environment(PYTHONPATH=installed),
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode() == f"{site.url}/: word\n"
