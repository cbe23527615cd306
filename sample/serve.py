"""Serves the sample site on loopback: python sample/serve.py [PORT]"""

import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

SITE = Path(__file__).parent / "site"
DEFAULT_PORT = 8000
# rurls finds absolute URLs only, so some pages spell out this origin.
WRITTEN_ORIGIN = f"http://127.0.0.1:{DEFAULT_PORT}"


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args, directory=str(SITE))

    def send_head(self) -> BinaryIO | None:
        """Points the written origin at this server, on whichever port it runs."""
        path = Path(self.translate_path(self.path))
        if self.path.endswith("/"):
            path /= "index.html"
        if not path.is_file():
            return super().send_head()
        origin = f"http://127.0.0.1:{self.connection.getsockname()[1]}"
        body = path.read_bytes().replace(WRITTEN_ORIGIN.encode(), origin.encode())
        self.send_response(200)
        self.send_header("Content-Type", self.guess_type(path))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return BytesIO(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def make_server(port: int) -> ThreadingHTTPServer:
    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    server = make_server(int(sys.argv[1]) if sys.argv[1:] else DEFAULT_PORT)
    print(f"Serving the sample site at http://127.0.0.1:{server.server_port}/", flush=True)
    try:
        server.serve_forever()
    except KeyboardInterrupt:
        sys.exit(130)
