"""Tells from a built site's files which host will serve it."""

import re
from contextlib import suppress
from pathlib import Path

from crawlerproj.repository import repository_of
from crawlerproj.sites.directory import Directory

CLOUDFLARE, NETLIFY, GITHUB = "Cloudflare Pages", "Netlify", "GitHub Pages"
_CONFIGS = ("netlify.toml", "wrangler.toml", "wrangler.json", "wrangler.jsonc")
_DOMAINS = {".pages.dev": CLOUDFLARE, ".netlify.app": NETLIFY, ".github.io": GITHUB}
# Cloudflare reads Netlify's two files as well, so its own come first.
_FILES = {"_routes.json": CLOUDFLARE, "_worker.js": CLOUDFLARE, "_redirects": NETLIFY}
_FILES |= {"_headers": NETLIFY, "CNAME": GITHUB, ".nojekyll": GITHUB}
_PUBLISHED = {NETLIFY: "publish", CLOUDFLARE: "(?:output_dir|directory)"}
_JEKYLL = re.compile(rb"""<meta[^<>]{1,40}content=["']?Jekyll\b""")


def host_of(directory: Directory) -> tuple[str, str]:
    """The host and the evidence for it. Both are empty for a plain server."""
    folder, mount = directory.root.resolve(), directory.mount
    top = repository_of(folder) or (Path.cwd() if Path.cwd() in folder.parents else folder.parent)
    above = [each for each in (folder, *folder.parents) if each.is_relative_to(top)]
    for path in (each / name for each in above for name in _CONFIGS):
        host = NETLIFY if path.stem == "netlify" else CLOUDFLARE
        with suppress(OSError):
            text = path.read_text("utf-8", "replace") if path.is_file() else ""
            found = re.findall(rf"""{_PUBLISHED[host]}"?\s*[=:]\s*["']([^"'\n]*)""", text)
            names = {Path(each).name or path.parent.name for each in found}
            # A repository may hold several sites, or a Worker that serves no files.
            if folder.name in names or (text and not names and host == NETLIFY):
                return host, path.name
    for domain, host in _DOMAINS.items():
        if mount.public_origin.endswith(domain):
            return host, "site_url"
    for name, host in _FILES.items():
        # mdBook writes a .nojekyll into every book, wherever it is going.
        is_mdbooks = b"mdBook's" in directory.start_of(mount.root + name, 100)
        if directory.has_file(f"/{name}") and not is_mdbooks:
            return host, name
    is_jekylls = folder.name == "_site" and any(folder.parent.glob("_config.y*ml"))
    if is_jekylls or _JEKYLL.search(directory.start_of(mount.root, 65536)):
        return GITHUB, "Jekyll"
    return "", ""
