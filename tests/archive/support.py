import gzip
import signal
import subprocess
import sys

from crawlerproj.archive.warc_file import WarcFile
from tests.support.server import silence


def warc_files(folder):
    return sorted(folder.glob("*.warc.gz"))


def everything_in(folder):
    return b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for path in folder.iterdir()
    )


def assert_warcio_accepts(folder):
    check = "import sys; from warcio.cli import main; main(sys.argv[1:])"
    command = [sys.executable, "-c", check, "check", "-v", *warc_files(folder)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "digest pass" in done.stdout
    # warcio lets a record pass that is shorter than it claims.
    for path in warc_files(folder):
        (file := WarcFile(path)).scan()
        assert file.damage == []


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupted(crawl, site, *words):
    """Runs until /stalls is requested, which then works."""
    site.routes["/stalls"] = silence
    process = crawl.start(*words, "--archive=a", "--concurrency=1")
    site.wait_until_asked("/stalls")
    process.send_signal(signal.SIGINT)
    process.communicate()
    site.routes["/stalls"] = "word"
    site.asked.clear()
