"""Where a job's files lie under scrapyd's logs_dir, which is the one folder that it serves."""

from pathlib import PurePath
from typing import TypeVar

FEED = "feed.jsonl"
SUMMARY = "summary.json"
REPORT = "report.html"
OUTPUT = "output.txt"

P = TypeVar("P", bound=PurePath)


def results_folder(log: P) -> P:
    """SPIDER/JOB.log has its results in SPIDER.results/JOB/.

    Not beside the log: jobs_to_keep counts every file there as a job, and deletes the rest.
    """
    return log.parent.with_name(f"{log.parent.name}.results") / log.stem
