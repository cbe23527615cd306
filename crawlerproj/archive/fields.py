"""What our records say beyond standard WARC. These names are part of the archive format."""

METHOD = "Crawlerproj-Method"
"""GET, HEAD, or DNS for a name lookup."""
TRANSFER = "Crawlerproj-Transfer"
"""JSON: the fields of MEASURED."""
OPENS_SESSION = "Crawlerproj-Opens-Session"
"""The reply set a cookie, which the record leaves out."""
ORIGINAL_ENCODING = b"X-Archive-Orig-Content-Encoding"
"""An HTTP header: bodies are stored decoded."""

MEASURED = ("status", "dns_ms", "connect_ms", "load_ms", "received")
HTTP = "application/http; msgtype=response"
JSON = "application/json"


def key(method: str, url: str) -> str:
    return f"{method} {url}"
