"""The images that a web app manifest names."""

import json
from typing import Any

from crawlerproj.rules.mentions import Mention


def manifest_mentions(text: str) -> list[Mention]:
    """Other tools write a manifest.json of their own, which has none of these keys."""
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError):
        return []
    images = _objects(manifest, "icons") + _objects(manifest, "screenshots")
    images += [icon for each in _objects(manifest, "shortcuts") for icon in _objects(each, "icons")]
    mentions = []
    for source in dict.fromkeys(each["src"] for each in images if type(each.get("src")) is str):
        start = text.find(spelled := f'"{source}"')
        mentions.append(Mention(source, start, start + len(spelled)))
    return mentions


def _objects(parent: Any, key: str) -> list[dict[str, Any]]:
    listed = parent.get(key) if isinstance(parent, dict) else None
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
