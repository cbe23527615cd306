"""Opens an archive folder, or anyone's WARC file, without changing it."""

from collections.abc import Callable
from pathlib import Path

from crawlerproj.archive.catalog import Catalog
from crawlerproj.archive.folder import Folder
from crawlerproj.archive.warc_file import WarcFile
from crawlerproj.errors import RunError, describe


def open_for_replay(path: Path, warn: Callable[[str], None]) -> Catalog:
    catalog = Catalog(warn)
    if path.is_dir():
        for _, file in Folder.for_reading(path).files(repair=False):
            catalog.add(file)
        return catalog
    file = WarcFile(path, is_ours=False)
    try:
        file.scan()
    except OSError as error:
        raise RunError(f"cannot read {path}: {describe(error)}") from None
    if not file.listings:
        raise RunError(f"{path} is not a WARC file with a response in it")
    catalog.add(file)
    return catalog
