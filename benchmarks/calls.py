"""How much of our code one page passes through in the main process."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Bench, require
from benchmarks.servers import standard_library

_FEW, _MANY = 20, 60
# A coroutine that resumes is not called again, and cProfile would count it so.
_COUNTING = """
import collections, dis, json, runpy, sys
output, counts, begins = sys.argv.pop(1), collections.Counter(), bytes([dis.opmap["RESUME"], 0])
def count(frame, event, _):
    code, module = frame.f_code, frame.f_globals.get("__name__", "")
    if event == "call" and module.startswith("crawlerproj."):
        counts[f"{module} {code.co_name}"] += code.co_code.startswith(begins, frame.f_lasti)
sys.setprofile(count)
try:
    runpy.run_module("crawlerproj", run_name="__main__")
finally:
    sys.setprofile(None)
    with open(output, "w") as file:
        json.dump(counts, file)
"""


def calls(bench: Bench) -> Iterator[str]:
    """The difference between two crawls leaves out the start and the end of a run."""
    few, many = (_profile(bench.work, pages) for pages in (_FEW, _MANY))
    per_page = {name: count / (_MANY - _FEW) for name, count in (many - few).items()}
    by_file: Counter[str] = Counter()
    for (file, _), count in per_page.items():
        by_file[file] += count
    files = [(file, count) for file, count in by_file.most_common() if count >= 0.5]
    yield f"a page with one broken link: {len(files)} files, {by_file.total():.0f} calls"
    for file, count in files:
        functions = (f"{name} {n:.0f}" for (each, name), n in per_page.items() if each == file)
        yield f"  {count:4.0f} {file}: {', '.join(functions)}"


def _profile(work: Path, pages: int) -> Counter[tuple[str, ...]]:
    (root := work / f"calls-{pages}").mkdir(exist_ok=True)
    (root / "index.html").write_text("".join(f"<a href={n}.html>page</a>" for n in range(pages)))
    for number in range(pages):
        (root / f"{number}.html").write_text(f"<a href=missing-{number}.html>gone</a>")
    output = work / "calls.json"
    with standard_library(root) as url:
        command = [sys.executable, "-c", _COUNTING, output, "linkcheck", url]
        done = subprocess.run(command, capture_output=True, cwd=work, check=False)
    require(done.stdout.count(b"missing-") == pages, "each page has one broken link")
    return Counter({tuple(name.split()): n for name, n in json.loads(output.read_text()).items()})
