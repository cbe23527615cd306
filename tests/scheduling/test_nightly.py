"""deploy/nightly, through the nights that docs/operations.md describes."""

import subprocess
import sys
from pathlib import Path

from tests.support.running import TIMEOUT, environment
from tests.support.server import page


def test_only_a_link_that_broke_since_the_baseline_fails_the_night(node, serve):
    site = serve({"/": page("/long-gone", "/fine"), "/fine": "here"})
    (node.clone / ".venv").symlink_to(Path(sys.executable).parents[1])
    (node.clone / "var/nightly.env").write_text(f"SITE={site.url}/\nTARGET=test\n")

    def night(*options):
        return subprocess.run(
            [node.clone / "deploy/nightly", *options],
            env=environment(HOME=node.home),
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )

    too_early = night()
    assert too_early.returncode == 2
    assert "update_baseline" in too_early.stderr
    assert night("--update-baseline").returncode == 1
    assert night().returncode == 0

    del site.routes["/fine"]
    assert night().returncode == 1
    assert "/fine" in (node.folder / "nightly/report.html").read_text()
    assert list((node.folder / "nightly/archive").glob("*.warc*"))
