"""The media type that a static web server gives a file, for the kinds of file that hold links."""

MARKDOWN = "text/markdown"
NOTEBOOK = "application/x-ipynb+json"
SVG = "image/svg+xml"
MANIFEST = "application/manifest+json"
UNKNOWN = "application/octet-stream"
SOURCE_TYPES = (MARKDOWN, NOTEBOOK)
_BY_EXTENSION = {
    **dict.fromkeys(("html", "htm", "shtml"), "text/html"),
    "xhtml": "application/xhtml+xml",
    "css": "text/css",
    "svg": SVG,
    "webmanifest": MANIFEST,
    **dict.fromkeys(("md", "markdown", "mdown", "mkd", "mkdn", "mdx"), MARKDOWN),
    "ipynb": NOTEBOOK,
}
_FOR_SCRIPTS = {
    "js": "text/javascript",
    "mjs": "text/javascript",
    "json": "application/json",
    "wasm": "application/wasm",
}
_UNREAD_SOURCES = (".rst", ".adoc", ".asciidoc", ".org", ".textile", ".tex", ".qmd", ".rmd")


def type_by_name(name: str) -> str:
    if name.endswith("manifest.json"):
        return MANIFEST
    _, dot, extension = name.rpartition(".")
    return _BY_EXTENSION.get(extension.lower() if dot else "", UNKNOWN)


def served_type(name: str) -> str:
    """It also knows the types that a page's scripts need."""
    if (kind := type_by_name(name)) != UNKNOWN:
        return kind
    return _FOR_SCRIPTS.get(name.rpartition(".")[2].lower(), UNKNOWN)


def is_unread_source(name: str) -> bool:
    """Whether it is a document that must be built before its links can be checked."""
    return name.lower().endswith(_UNREAD_SOURCES)
