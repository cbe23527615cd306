"""Drops an archive's old crawls. The bodies that later 304s stand for are carried forward."""

import os
from collections.abc import Iterator
from pathlib import Path

from crawlerproj.archive.folder import CATALOG, Folder
from crawlerproj.archive.warc_file import Listing, WarcFile
from crawlerproj.errors import RunError, describe

Spot = tuple[str, int]
"""The name of a file, and the offset of a record in it."""


def prune(folder: Folder, keep: int, pinned: set[Spot]) -> bool:
    """`pinned` records are carried forward too. False if there was nothing to drop.

    Nothing is removed until its replacement is on the disk, so a kill at any point loses nothing.
    """
    first_kept = folder.manifest.crawl - keep + 1
    dropped = [path for crawl, path in folder.paths() if crawl < first_kept]
    if not dropped:
        return False
    try:
        needed = _bodies_needed(folder, first_kept)
        # Its number 000 puts it before the records that point to it.
        carrier = folder.path_for(first_kept, 0)
        chosen: list[tuple[WarcFile, list[Listing]]] = []
        for file in (folder.open(path, repair=False) for path in reversed(dropped)):
            wanted = [
                each for each in reversed(file.listings) if _takes(each, file, needed, pinned)
            ]
            chosen[:0] = [(file, wanted[::-1])] if wanted else []
        (folder.path / CATALOG).unlink(missing_ok=True)
        if chosen:
            earlier = [folder.open(carrier, repair=False)] if carrier.exists() else []
            _write(carrier, [*chosen, *((file, file.listings) for file in earlier)])
        for path in reversed(dropped):
            WarcFile(path).remove()
    except OSError as error:
        raise RunError(f"cannot prune {folder.path}: {describe(error)}") from None
    return True


def _bodies_needed(folder: Folder, first_kept: int) -> set[tuple[str, str]]:
    needed, present = set(), set()
    for crawl, path in folder.paths():
        for each in folder.open(path, repair=False).listings if crawl >= first_kept else ():
            if each.kind != "revisit":
                present.add((each.key, each.digest))
            elif (each.key, each.digest) not in present:
                needed.add((each.key, each.digest))
    return needed


def _takes(
    listing: Listing, file: WarcFile, needed: set[tuple[str, str]], pinned: set[Spot]
) -> bool:
    if listing.kind != "revisit" and (body := (listing.key, listing.digest)) in needed:
        needed.remove(body)
        return True
    return (file.path.name, listing.offset) in pinned


def _write(path: Path, chosen: list[tuple[WarcFile, list[Listing]]]) -> None:
    new, partial = WarcFile(path), path.with_name(".carried.part")
    try:
        with partial.open("wb") as output:
            for listing, record in (each for pair in chosen for each in _records(*pair)):
                new.listings.append(listing._replace(offset=output.tell()))
                output.write(record)
            output.flush()
            os.fsync(output.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    new.save_index()


def _records(file: WarcFile, listings: list[Listing]) -> Iterator[tuple[Listing, bytes]]:
    """Each record is a gzip member of its own, which can be copied as it is."""
    starts = sorted([each.offset for each in file.listings] + [each.offset for each in file.damage])
    ends = dict(zip(starts, [*starts[1:], file.path.stat().st_size], strict=True))
    with file.path.open("rb") as source:
        for listing in listings:
            source.seek(listing.offset)
            yield listing, source.read(ends[listing.offset] - listing.offset)
