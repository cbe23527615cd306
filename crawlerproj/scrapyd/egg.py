"""Packs a checkout for scrapyd, and leaves nothing behind in it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from crawlerproj.errors import RunError


def find_checkout() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "setup.py").is_file() and (folder / "crawlerproj").is_dir():
            return folder
    raise RunError("there is no source to pack here; run this in a clone of crawlerproj")


def build_egg(checkout: Path) -> bytes:
    # A fresh build folder also keeps modules that were deleted since out of the egg.
    with tempfile.TemporaryDirectory() as scratch:
        steps = [
            *("egg_info", "--egg-base", scratch),
            *("build", "--build-base", f"{scratch}/build"),
            *("bdist_egg", "--dist-dir", scratch),
        ]
        done = subprocess.run(
            [sys.executable, "setup.py", "--quiet", *steps],
            cwd=checkout,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise RunError(f"cannot build the egg: {cause}")
        return next(Path(scratch).glob("*.egg")).read_bytes()
