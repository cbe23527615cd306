"""Makes an egg the one that a node's jobs run from, or leaves the node as it was."""

from crawlerproj.errors import RunError
from crawlerproj.scrapyd.node import Node, RefusedError


def release(node: Node, egg: bytes, built: int) -> tuple[str, int]:
    """Returns the egg's version, and the number of spiders that the node found in it."""
    version = _next_version(node, built)
    try:
        return version, node.upload(egg, version)
    except RefusedError:
        # scrapyd keeps an egg that it could not load, and would start every job from it.
        node.withdraw(version)
        raise


def _next_version(node: Node, built: int) -> str:
    """A Unix time, as scrapyd-deploy's versions are. Jobs run from the one that sorts last."""
    current = ["0", *node.versions()][-1]
    if current.isdecimal():
        return str(max(built, int(current) + 1))
    if current < str(built):
        return str(built)
    raise RunError(
        f"{node.url} would go on running version {current}, which sorts after {built}; "
        "remove it with delversion.json"
    )
