"""Starts and stops the loopback servers."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_NGINX_CONF = """
daemon off; master_process off; pid {work}/nginx.pid; error_log stderr crit;
events {{ worker_connections 1024; }}
http {{
    types {{ text/html html; text/css css; text/plain txt; }}
    default_type application/octet-stream;
    access_log off; uninitialized_variable_warn off; sendfile on; keepalive_requests 1000000;
    client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
    uwsgi_temp_path {work}; scgi_temp_path {work};
    server {{ listen 127.0.0.1:{port}; root {root}; {rules} }}
}}
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def _running(command: Sequence[str], port: int) -> Iterator[str]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@contextmanager
def nginx(root: Path, work: Path, port: int = 0, rules: str = "") -> Iterator[str]:
    port = port or free_port()
    (conf := work / "nginx.conf").write_text(
        _NGINX_CONF.format(work=work, port=port, root=root, rules=rules)
    )
    with _running(["nginx", "-e", "stderr", "-c", str(conf)], port) as url:
        yield url


@contextmanager
def standard_library(root: Path) -> Iterator[str]:
    port = free_port()
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", str(root), str(port)]
    with _running(command, port) as url:
        yield url


@contextmanager
def scripted(root: Path, delay: float = 0) -> Iterator[str]:
    """Answers at every 127.x address; see `scripted_server`."""
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.scripted_server", str(port), str(root), str(delay)]
    with _running(command, port) as url:
        yield url
