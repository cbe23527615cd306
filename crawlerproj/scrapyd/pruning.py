"""Makes jobs_to_keep hold for results too: they go once scrapyd has deleted their job's log."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from crawlerproj.errors import RunError
from crawlerproj.files import lock


def prune(results: Path, logs: Path) -> None:
    for folder in results.iterdir():
        if (logs / f"{folder.name}.log").exists():
            continue
        # scrapyd deletes the logs of running jobs as well. Those hold the lock.
        with suppress(RunError):
            held = lock(folder, "still running")
            shutil.rmtree(folder, ignore_errors=True)
            os.close(held)
