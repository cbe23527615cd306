"""The figures in docs/report.md: python -m benchmarks.report"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from playwright.sync_api import sync_playwright

from tests.reports.browser import launch
from tests.reports.large_site import write_large_site
from tests.support.running import Runner

REPEATS = 5
QUERIES = ("g", "gone missing", "777-7", "no such text", "")
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def seconds(action, *arguments):
    started = perf_counter()
    action(*arguments)
    return perf_counter() - started


def time_in_browser(browser, path):
    page = browser.new_page()

    def until_painted(action, *arguments):
        return seconds(action, *arguments) + seconds(page.evaluate, PAINTED)

    times = {"open": until_painted(page.goto, path.as_uri())}
    for query in QUERIES:
        times[f"filter {query!r}"] = until_painted(page.fill, "#filter", query)
    page.close()
    return times


def main(folder):
    write_large_site(folder / "site")
    for output in (("-O", "rows.jsonl"), ("--report", "r.html")):
        runs = [seconds(Runner(folder).plain, "linkcheck", "site", *output) for _ in range(REPEATS)]
        print(f"linkcheck {' '.join(output)}: {median(runs):.1f} s")
    print(f"size: {(folder / 'r.html').stat().st_size / 1024**2:.1f} MB")
    with sync_playwright() as playwright:
        browser = launch(playwright)
        runs = [time_in_browser(browser, folder / "r.html") for _ in range(REPEATS)]
    for name in runs[0]:
        print(f"{name}: {median(run[name] for run in runs) * 1000:.0f} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
