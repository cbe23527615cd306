"""Names the kinds of URL that have used up a crawl's limit, and that are not its content."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from crawlerproj.rules.patterns import WELL_KNOWN
from crawlerproj.rules.urls import split_url
from crawlerproj.rules.variations import is_arrangement, is_id, is_pager, variation_of
from crawlerproj.store.queue import Queue

_SAMPLE = 5000
_FEWEST_URLS = 5
_LEAST_SHARE = 0.2
_MOST_PARAMETERS = 12
_PAIR = re.compile(r"[?&;](\w[\w.-]*)=([^&;]*)")
_VARYING = re.compile(r"(?<=/)[^/]*[0-9][^/]*")
_SPECIAL = re.compile(r"[.^$*+?()\[\]{}|\\]")


def advice_at_limit(urls: Queue[str], starts: Sequence[str], stripped: Sequence[str] | None) -> str:
    """A sentence about them, or nothing if no kind stands out.

    `stripped` is the run's `strip_params`, or None for a spider that has no use for it.
    """
    chance = Random(0)  # Taking every nth URL could miss a kind.
    sample = [url for url in urls if chance.random() * len(urls) < _SAMPLE]
    starts, remedies = [*starts, *islice(urls, 1)], {}
    in_starts = {name for url in starts for name, _ in _PAIR.findall(url)}
    if names := [name for name in _multiplying(sample) if name not in in_starts][:_MOST_PARAMETERS]:
        listed = " ".join([*(stripped or ()), *names]).replace(WELL_KNOWN, "default")
        other = f", or strip_params={listed.replace(' ', ',')} if that makes no other page"
        pattern = f"[?&;]({'|'.join(map(_escaped, names))})="
        remedies[pattern] = "" if stripped is None else other
    patterns = Counter(pattern for url in sample for pattern in _path_patterns(url))
    remedies |= {pattern: "" for pattern, _ in patterns.most_common(2)}
    parts = []
    for pattern, other in remedies.items():
        matches = re.compile(pattern).search
        count = sum(1 for url in urls if matches(url))
        if count >= max(_FEWEST_URLS, _LEAST_SHARE * len(urls)) and not any(map(matches, starts)):
            example = split_url(min(filter(matches, urls), key=len)).target
            parts.append(f"{count:,} like {example} (exclude='{pattern}'{other})")
    return f"the limit was used up by URLs of these kinds: {'; '.join(parts)}" if parts else ""


def _multiplying(urls: list[str]) -> list[str]:
    """The parameters that a page is served both with and without, the commonest first."""
    pairs = [dict(_PAIR.findall(url)) for url in urls]
    uses = Counter(name for each in pairs for name in each)
    distinct = {pair for each in pairs for pair in each.items()}
    arranging = {name for name, value in distinct if is_arrangement(f"{name}={value}")}
    values = Counter(name for name, _ in distinct if name not in arranging)
    # A parameter with a value of its own for most pages is an id, whatever its name.
    ids = {name for name, count in values.items() if count >= max(_FEWEST_URLS, uses[name] / 8)}
    ids.update(name for name in uses if is_id(f"{name}=") or is_pager(f"{name}="))
    pages: defaultdict[object, list[set[str]]] = defaultdict(list)
    for url, each in zip(urls, pairs, strict=True):
        page = re.split("[?;]", url)[0], *sorted(pair for pair in each.items() if pair[0] in ids)
        pages[page].append(set(each))
    optional = set(arranging)
    for spellings in pages.values():
        optional |= set.union(*spellings) - set.intersection(*spellings)
    return [name for name, _ in uses.most_common() if name in optional - ids]


def _path_patterns(url: str) -> Iterator[str]:
    """Regular expressions for a calendar and a growing path."""
    path = split_url(url).target.partition("?")[0]
    if variation_of(url.partition("?")[0]).is_dated:
        yield "[^/]*[0-9][^/]*".join(map(_escaped, _VARYING.split(path))) + "$"
    folders = Counter(filter(None, path.split("/")[1:-1]))
    if repeated := [_escaped(name) for name, count in folders.items() if count > 1]:
        yield f"/{repeated[0]}/(.*/)?{repeated[0]}/"


def _escaped(text: str) -> str:
    """It is shown in single quotes, for a shell."""
    return _SPECIAL.sub(r"\\\g<0>", text).replace("'", ".")
