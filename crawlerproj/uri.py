"""Helpers for URIs that are paths within one site, such as `/info/books.html`."""

__all__ = ["canonical", "directory_of", "is_directory", "is_relative", "referenced"]


def is_relative(uri: str) -> bool:
    """True unless the URI starts with `/`."""
    return not uri.startswith("/")


def is_directory(uri: str) -> bool:
    """True if the URI is empty or ends in `/`."""
    return not uri or uri.endswith("/")


def directory_of(uri: str) -> str:
    """The URI up to and including its last `/`; empty if it has none."""
    return uri[: uri.rfind("/") + 1]


def canonical(uri: str) -> str:
    """The URI without `.` and `..`, which never climbs above the top.

    A leading or trailing `/` is kept, and a URI that ends in `.` or `..` is a directory.
    """
    root = "" if is_relative(uri) else "/"
    segments = uri.removeprefix(root).split("/")
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != "." and (segment or kept or root):
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")
    return root + "/".join(kept)


def referenced(base: str, link: str) -> str:
    """The canonical URI that `link` names when it stands in the page at `base`."""
    if not link:
        return canonical(base)
    return canonical(directory_of(base) + link if is_relative(link) else link)
