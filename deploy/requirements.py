"""Prints what a scrapyd node needs: requirements.py [EXTRA...]

The project itself is left out, because an installed copy would override every deployed egg.
"""

import sys
import tomllib
from pathlib import Path

# scrapyd imports pkg_resources, which later versions of setuptools drop.
SCRAPYD = ["scrapyd>=1.6,<2", "setuptools>=70.1,<81"]

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [line for name in sys.argv[1:] for line in project["optional-dependencies"][name]]
print(*SCRAPYD, *project["dependencies"], *extras, sep="\n")
