"""`make demo`: serves the sample site on a free loopback port and crawls it."""

import shlex
import subprocess
import sys
import threading
from pathlib import Path

from serve import SITE, make_server


def show(program: str, *arguments: str, expect: int) -> None:
    print(f"\n$ {shlex.join([program, *arguments])}", flush=True)
    command = [sys.executable, "-m", program, *arguments]
    status = subprocess.run(command, cwd=Path(__file__).parent.parent, check=False).returncode
    if status != expect:
        sys.exit(f"{program} exited with {status}, not {expect}")


def main() -> None:
    server = make_server(0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root = f"http://127.0.0.1:{server.server_port}/"
    print(f"Serving {SITE.relative_to(SITE.parent.parent)} at {root}")
    show("scrapy", "crawl", "rurls", "-a", f"root={root}", "-a", "depth=2", expect=0)
    show("crawlerproj", "linkcheck", "sample/site", expect=1)


if __name__ == "__main__":
    main()
